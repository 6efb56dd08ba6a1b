"""A clip's frames through the pipeline: what is refreshed when, and what is carried over."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice, starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from roadlens.inference import Models
from roadlens.media.background import ahead, in_pairs
from roadlens.media.photo import Picture
from roadlens.results import Heatmap, Road, Scene, Weather
from roadlens.video.refresh import RefreshPolicy
from roadlens.video.tracking import Tracker

if TYPE_CHECKING:
    from roadlens.media.video import Clip

WEATHER_SMOOTHING = 0.35  # the share of each new reading
SIGN_HEAT_SECONDS = 0.5
Found = Iterator[tuple[Scene, float, bool]]  # fresh scenes, with their times and which are cuts


class ClipAnalysis:
    """The state of one clip. It holds no frames, so memory does not grow with the clip."""

    def __init__(self, lens: Models, heatmaps: bool = False) -> None:
        self.lens, self.heatmaps = lens, heatmaps
        self.refresh = RefreshPolicy(always=lens.runtime.device.type != "cpu")
        self.tracker = Tracker()
        self.timeline: list[tuple[float, Weather]] = []
        self.frames = 0
        self._road: Road | None = None
        self._road_sum = 0.0
        self._weather_sum: Weather | None = None
        self._weather_heat: dict[str, Heatmap] = {}
        self._sign_heat: dict[int | None, tuple[float, np.ndarray]] = {}

    def scenes(self, clip: "Clip", source: str) -> Generator[Scene, None, None]:
        paired = self.lens.runtime.overlaps and clip.queued > 1  # at 4K, memory comes first
        with closing(ahead(clip.frames(), clip.queued)) as frames:
            for scene in self.follow(frames, paired):
                yield replace(scene, source=source)

    def follow(
        self, frames: Iterator[tuple[float, Picture]], paired: bool = False
    ) -> Iterator[Scene]:
        """A scene for each (time, picture). If `paired`, the models work on two frames at once."""
        jobs = self._jobs(frames)
        for found in in_pairs(jobs) if paired else (job() for job in jobs):
            yield from starmap(self._carry_over, found)

    def _jobs(self, frames: Iterator[tuple[float, Picture]]) -> Iterator[Callable[[], Found]]:
        for first in frames:
            batch = [first, *islice(frames, self.lens.frames_at_once(first[1]) - 1)]
            times, pictures = zip(*batch, strict=True)
            needs = list(map(self.refresh.decide, pictures, times))
            yield partial(self._analyze, times, pictures, needs)

    def _analyze(
        self,
        times: Sequence[float],
        pictures: Sequence[Picture],
        needs: list[tuple[bool, bool, bool]],
    ) -> Found:
        cuts, road, weather = zip(*needs, strict=True)
        return zip(self.lens.analyze_frames(pictures, road, weather), times, cuts, strict=True)

    def _carry_over(self, fresh: Scene, time: float, cut: bool) -> Scene:
        self.frames += 1
        if self._road and fresh.road:
            self.refresh.compare(self._road, fresh.road)
        self._road = fresh.road or self._road
        if fresh.weather:
            earlier = fresh.weather if cut else self.timeline[-1][1]
            self.timeline.append((time, earlier.blend(fresh.weather, WEATHER_SMOOTHING)))
        weather = self.timeline[-1][1] if self.timeline else None
        if weather:
            self._weather_sum = (self._weather_sum or weather).blend(weather, 1 / self.frames)
        self._road_sum += self._road.fraction if self._road else 0
        signs = self.tracker.update(fresh, time, cut)
        scene = Scene(fresh.picture, signs, self._road, weather, time=time)
        return self._explained(scene, time, fresh.weather is not None) if self.heatmaps else scene

    def _explained(self, scene: Scene, time: float, new_weather: bool) -> Scene:
        """Weather heatmaps follow the weather's readings. A sign's map rides along with its box."""
        from roadlens.explain.heatmaps import sign_heatmap, sign_window, weather_heatmaps

        detector = self.lens.detector
        if new_weather:
            self._weather_heat = weather_heatmaps(self.lens.weather, scene)
        if not detector:
            return replace(scene, heatmaps=self._weather_heat)
        known = {k: v for k, v in self._sign_heat.items() if time - v[0] < SIGN_HEAT_SECONDS}
        if stale := [sign for sign in scene.signs if sign.track not in known]:
            patches = sign_heatmap(detector, replace(scene, signs=stale))["signs"].patches
            known |= {
                s.track: (time, values) for s, (_, values) in zip(stale, patches, strict=True)
            }
        self._sign_heat = known
        patches = [(sign_window(detector, s.box), known[s.track][1]) for s in scene.signs]
        signs = Heatmap(patches, scene.width, scene.height)
        return replace(scene, heatmaps=self._weather_heat | {"signs": signs})

    def summary(self) -> dict[str, Any]:
        """The clip's part of its record."""
        timeline = [{"time": round(time, 3), **now.to_dict()} for time, now in self.timeline]
        return {
            "frames": self.frames,
            "signs": [track.to_dict() for track in self.tracker.tracks()],
            "road": self._road and {"fraction": round(self._road_sum / self.frames, 4)},
            "weather": self._weather_sum and self._weather_sum.to_dict() | {"timeline": timeline},
        }
