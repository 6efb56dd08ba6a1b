"""A clip's frames through the models: which are searched, and what is carried over to the rest."""

import copy
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from roadlens.inference import Models
from roadlens.media.background import ahead, in_pairs
from roadlens.media.frame import Pixels
from roadlens.media.photo import Picture
from roadlens.media.video import Clip
from roadlens.predictions import Predictions, Road, Sign, Weather
from roadlens.results import Scene
from roadlens.video.between import FAINT, Stretch
from roadlens.video.refresh import Needs, RefreshPolicy
from roadlens.video.tracking import CONFIRMED_FRAMES, Tracker

WEATHER_SMOOTHING = 0.35  # the share of each new reading
HINDSIGHT_SECONDS = 2.0  # how long a frame waits to be drawn, so that its signs are known better
HINDSIGHT_BYTES = 200e6
QUEUED = 4  # frames between two threads
Timed = tuple[float, Pixels]


@dataclass
class Group:
    """The frames since the last that was searched whole. Its own last frame is searched too."""

    frames: list[Timed]
    needs: Needs
    found: Predictions | None = None  # in that last frame


class ClipAnalysis:
    """The state of one clip. It keeps only the latest frames, so memory does not grow with it.

    With `every_frame`, signs are searched everywhere in every frame. That is always so on a GPU,
    and for a detector whose answer depends on the whole picture.
    """

    def __init__(self, lens: Models, heatmaps: bool = False, every_frame: bool = False) -> None:
        on_cpu = lens.runtime.device.type == "cpu"
        local = not lens.detector or lens.detector.local
        self.lens, self.every_frame = lens, every_frame or not (on_cpu and local)
        self.refresh = RefreshPolicy(always=not on_cpu)
        self.tracker = Tracker()
        self.timeline: list[tuple[float, Weather]] = []
        self.frames = 0
        self._models = lens
        if not self.every_frame:
            self._models = copy.copy(lens)
            self._models.min_score = min(lens.min_score, FAINT)
        self._searched: tuple[Timed, list[Sign]] | None = None
        self._road: Road | None = None
        self._road_sum = 0.0
        self._weather_sum: Weather | None = None
        self._heatmaps = None
        if heatmaps:
            from roadlens.video.heat import ClipHeatmaps  # Grad-CAM takes a second to import

            self._heatmaps = ClipHeatmaps(lens)

    def follow(self, frames: Iterable[Timed]) -> Iterator[Scene]:
        """A scene for each (time, picture), without waiting for later frames: for a live source."""
        return map(self._scene, self.predict(frames, live=True))

    def scenes(self, clip: Clip, source: str, fps: float = 0) -> Generator[Scene, None, None]:
        """A scene for each frame of a clip or, with `fps`, for at most that many a second."""
        with closing(ahead(clip.decoded(1 / fps if fps else 0), QUEUED)) as frames:
            for found in self.predict(frames):
                yield replace(self._scene(found), source=source)

    def run(self, clip: Clip) -> Generator[float, None, None]:
        """Only the tracks and the weather's timeline. It yields the seconds reached."""
        with closing(ahead(clip.decoded(), QUEUED)) as frames:
            yield from (found.time or 0 for found in self.predict(frames, roads=False))

    def reviewed(self, clip: Clip) -> Generator[tuple[Predictions, set[int | None]], None, None]:
        """Each frame with the signs of the clip's list, and the tracks whose names may yet change.

        Frames are held back a little, so that they are drawn with what later frames have shown.
        """
        held: deque[Predictions] = deque()
        with closing(ahead(clip.decoded(), QUEUED)) as frames:
            for found in self.predict(frames):
                held.append(found)
                late = (found.time or 0) - (held[0].time or 0) > HINDSIGHT_SECONDS
                full = len(held) * found.picture.nbytes > HINDSIGHT_BYTES
                if len(held) > CONFIRMED_FRAMES and (late or full):
                    oldest = self._review(held.popleft())
                    yield oldest, self.tracker.undecided(oldest.signs)
        while held:
            yield self._review(held.popleft()), set()

    def _review(self, found: Predictions) -> Predictions:
        found = replace(found, signs=self.tracker.review(found.signs))
        return self._scene(found) if self._heatmaps else found

    def _scene(self, found: Predictions) -> Scene:
        picture = np.asarray(found.picture)
        scene = Scene(picture, found.signs, found.road, found.weather, time=found.time)
        return self._heatmaps.explain(scene) if self._heatmaps else scene

    def predict(
        self, frames: Iterable[Timed], live: bool = False, roads: bool = True
    ) -> Iterator[Predictions]:
        """Without `roads`, the road is segmented only where the weather model needs it."""
        jobs = self._jobs(self._groups(frames, live or self.every_frame), roads)
        paired = self.lens.runtime.overlaps and not live
        for groups in in_pairs(jobs) if paired else (job() for job in jobs):
            for group in groups:
                yield from self._fill(group)

    def _groups(self, frames: Iterable[Timed], every_frame: bool) -> Iterator[Group]:
        waiting: list[Timed] = []
        for time, picture in frames:
            waiting.append((time, picture))
            if (needs := self.refresh.decide(picture, time, every_frame)).search:
                yield Group(waiting, needs)
                waiting = []
        if waiting:
            yield Group(waiting, Needs(search=True))

    def _jobs(self, groups: Iterator[Group], roads: bool) -> Iterator[Callable[[], list[Group]]]:
        for first in groups:
            more = self.lens.frames_at_once(first.frames[-1][1]) - 1
            yield partial(self._search, [first, *islice(groups, more)], roads)

    def _search(self, groups: list[Group], roads: bool) -> list[Group]:
        pictures = [group.frames[-1][1] for group in groups]
        scenes = self._models.analyze_frames(
            [np.asarray(picture) for picture in pictures],
            [roads and group.needs.road for group in groups],
            [group.needs.weather for group in groups],
        )
        for group, picture, scene in zip(groups, pictures, scenes, strict=True):
            group.found = Predictions(picture, scene.signs, scene.road, scene.weather)
        return groups

    def _signs_in(self, picture: Picture) -> list[Sign]:
        return self._models.analyze_frames([picture], [False])[0].signs

    def _fill(self, group: Group) -> Iterator[Predictions]:
        """Each frame of the group. One that was not searched takes the nearer road mask."""
        assert group.found
        (*between, (time, _)), found, cut = group.frames, group.found, group.needs.cut
        if between and self._searched:
            start, before = self._searched
            stretch = Stretch([start, *group.frames], self._signs_in, self.lens.min_score)
            for index, signs in enumerate(stretch.fill(before, [] if cut else found.signs)):
                (then, picture), near = between[index], 2 * index >= len(between) and not cut
                fresh = Predictions(picture, signs, found.road if near else None, None)
                yield self._carry_over(fresh, then, False)
        self._searched = group.frames[-1], found.signs
        yield self._carry_over(found, time, cut)

    def _carry_over(self, fresh: Predictions, time: float, cut: bool) -> Predictions:
        self.frames += 1
        if self._road and fresh.road and fresh.road is not self._road:
            self.refresh.compare(self._road, fresh.road)
        self._road = fresh.road or self._road
        if fresh.weather:
            earlier = fresh.weather if cut else self.timeline[-1][1]
            self.timeline.append((time, earlier.blend(fresh.weather, WEATHER_SMOOTHING)))
        weather = self.timeline[-1][1] if self.timeline else None
        if weather:
            self._weather_sum = (self._weather_sum or weather).blend(weather, 1 / self.frames)
        self._road_sum += self._road.fraction if self._road else 0
        counted = [sign for sign in fresh.signs if sign.score >= self.lens.min_score]
        signs = self.tracker.update(replace(fresh, signs=counted), time, cut)
        return Predictions(fresh.picture, signs, self._road, weather, time=time)

    def summary(self) -> dict[str, Any]:
        """The clip's part of its record."""
        timeline = [{"time": round(time, 3), **now.to_dict()} for time, now in self.timeline]
        return {
            "frames": self.frames,
            "signs": [track.to_dict() for track in self.tracker.tracks()],
            "road": self._road and {"fraction": round(self._road_sum / self.frames, 4)},
            "weather": self._weather_sum and self._weather_sum.to_dict() | {"timeline": timeline},
        }
