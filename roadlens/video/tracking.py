"""Following each physical sign through a clip.

A small, fast sign does not overlap itself from one frame to the next, so matching is by distance
from where the sign is expected, not by IoU.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from roadlens.drawing.crops import sign_crop
from roadlens.media.frame import Pixels
from roadlens.media.photo import Picture
from roadlens.predictions import Predictions, Sign
from roadlens.signs import UNKNOWN, family

LOST_SECONDS = 1.0
RETURN_SECONDS = 30.0  # a sign that is seen again just where it was had only been hidden
CONFIRMED_FRAMES = 3
SETTLING_SECONDS = 0.15  # of sure readings, over CONFIRMED_FRAMES at least, that settle a name
STEADY_SECONDS = 2.0  # for which a name that is not settled must have led, to be shown
LEGIBLE = 36  # px; a smaller sign may still be read otherwise as it comes nearer
TOO_FAR = 1.0


def _centre(sign: Sign) -> tuple[float, float]:
    return (sign.box[0] + sign.box[2]) / 2, (sign.box[1] + sign.box[3]) / 2


def _sure(sign: Sign) -> bool:
    return sign.score >= 0.85 and sign.size >= 20 and sign.code not in UNKNOWN


def _clearness(sign: Sign) -> float:
    """An unknown sign scores 0.7 at most, so its vote is half of a sure name's."""
    return sign.score**2 * min(sign.size, 64) ** 2


@dataclass(eq=False)
class Track:
    number: int
    latest: Sign
    first: float
    last: float
    doubted: bool = False  # it began in the place of a settled sign, and may be a misreading of it
    frames: int = 0
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))  # px a second
    code: str = ""  # the class voted so far
    voted_since: float = 0.0
    votes: Counter[str] = field(default_factory=Counter)
    best: dict[str, tuple[Sign, float, Picture]] = field(default_factory=dict)  # by code
    sure: Counter[str] = field(default_factory=Counter)  # the sure readings of each code
    first_sure: dict[str, tuple[float, int]] = field(default_factory=dict)  # their time and size
    settled: set[str] = field(default_factory=set)
    unmistakable: bool = False

    @property
    def crop(self) -> Picture:
        return self.best[self.code][2]

    @property
    def sign(self) -> Sign:
        """The clearest sighting of the voted class."""
        return self.best[self.code][0]

    @property
    def fixed(self) -> bool:
        """Whether a sure reading of another class is another sign, not a better look at this one."""
        if self.code not in self.settled:
            return False
        nearer = self.latest.size > 1.2 * self.first_sure[self.code][1]
        return self.latest.size >= LEGIBLE or not nearer

    def see(self, sign: Sign, picture: Pixels, time: float) -> None:
        if time > self.last:
            speed = np.subtract(_centre(sign), _centre(self.latest)) / (time - self.last)
            self.velocity = speed if self.frames == 1 else 0.6 * speed + 0.4 * self.velocity
        self.latest, self.last, self.frames = sign, time, self.frames + 1
        if sign.code not in self.best or _clearness(sign) > _clearness(self.best[sign.code][0]):
            self.best[sign.code] = sign, time, sign_crop(picture, sign.box)
        self.votes[sign.code] += _clearness(sign)  # type: ignore[assignment]
        if (leader := self.votes.most_common(1)[0][0]) != self.code:
            self.code, self.voted_since = leader, time
        self.unmistakable |= sign.score >= 0.9 and sign.code not in UNKNOWN
        if _sure(sign):
            self.sure[sign.code] += 1
            since, _ = self.first_sure.setdefault(sign.code, (time, sign.size))
            if self.sure[sign.code] >= CONFIRMED_FRAMES and time - since >= SETTLING_SECONDS:
                self.settled.add(sign.code)

    def name_holds(self, time: float) -> bool:
        """Whether the voted class is unlikely to change any more."""
        gone = time - self.last > LOST_SECONDS
        return gone or self.code in self.settled or time - self.voted_since >= STEADY_SECONDS

    def to_dict(self) -> dict[str, Any]:
        times = {"first": self.first, "last": self.last, "time": self.best[self.code][1]}
        rounded = {name: round(seconds, 3) for name, seconds in times.items()}
        return self.sign.to_dict() | rounded | {"track": self.number, "frames": self.frames}


def _costs(
    signs: Sequence[Sign], tracks: Sequence[Track], time: float, picture_side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Signs x tracks: the cost of each match, and whether the sign has taken a fixed track's place."""

    def equal(of_signs: list[Any], of_tracks: list[Any]) -> np.ndarray:
        return np.array(of_signs)[:, None] == np.array(of_tracks)

    codes, centres = [s.code for s in signs], [_centre(s) for s in signs]
    same = equal(codes, [t.code for t in tracks]) | equal(codes, [t.latest.code for t in tracks])
    kin = equal([family(c) or c for c in codes], [family(t.code) or t.code for t in tracks])
    now, before = np.array([[s.size] for s in signs]), np.array([t.latest.size for t in tracks])
    size, growth = (now + before) / 2, abs(np.log(now / before))
    gap, velocity = (
        time - np.array([t.last for t in tracks]),
        np.array([t.velocity for t in tracks]),
    )
    speed, last_seen = np.hypot(*velocity.T), np.array([_centre(t.latest) for t in tracks])

    reach = 1.5 * size + speed * gap
    speed_unknown = same & [t.frames == 1 for t in tracks]
    reach = np.where(speed_unknown, np.maximum(5 * size, gap.clip(max=0.2) * picture_side), reach)
    apart = 0.9 * cdist(centres, last_seen + velocity * gap[:, None]) / reach + 0.6 * growth
    costs = apart + np.where(same, 0, np.where(kin, 0.45, 0.75))

    lost = gap > LOST_SECONDS
    back = same & (speed < 3 * size) & (cdist(centres, last_seen) < 0.3 * size) & (growth < 0.2)
    costs = np.where(lost, np.where(back, 0.9, TOO_FAR), costs)
    other = ~same & np.array([[_sure(s)] for s in signs]) & [t.fixed for t in tracks]
    return np.where(other, TOO_FAR, costs.clip(max=TOO_FAR)), other & ~lost & (apart < 0.5)


class Tracker:
    def __init__(self) -> None:
        self._open: list[Track] = []
        self._by_number: dict[int | None, Track] = {}  # the open, and the closed that were real
        self._count = self._frames = 0
        self._time = 0.0

    def update(self, scene: Predictions, time: float, cut: bool) -> list[Sign]:
        """The frame's signs, each with its track and the class voted so far."""
        step = time - self._time if self._frames else 0
        self._frames, self._time = self._frames + 1, time
        self._close(step, cut and step <= LOST_SECONDS)  # in a time-lapse, every frame is a cut
        matched, doubted = self._match(scene)
        signs = []
        for index, sign in enumerate(scene.signs):
            track = matched.get(index) or Track(self._count + 1, sign, time, time, index in doubted)
            track.see(sign, scene.picture, time)
            if index not in matched:
                self._count, self._by_number[track.number] = track.number, track
                self._open.append(track)
            signs.append(replace(sign, code=track.code, track=track.number))
        return signs

    def _match(self, scene: Predictions) -> tuple[dict[int, Track], set[int]]:
        """The track of each sign that has one, and the signs that stand in a missed track's place."""
        if not scene.signs or not self._open:
            return {}, set()
        side = max(scene.width, scene.height)
        costs, replaces = _costs(scene.signs, self._open, self._time, side)
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        matched = {s: t for s, t in pairs if costs[s, t] < TOO_FAR}
        replaces[:, list(matched.values())] = False
        return {s: self._open[t] for s, t in matched.items()}, set(np.flatnonzero(replaces.any(1)))

    def _close(self, step: float, cut: bool) -> None:
        """However slow the frame rate, a track outlasts a frame or two without its sign."""
        staying = []
        for track in self._open:
            patience = RETURN_SECONDS if track.frames >= CONFIRMED_FRAMES else LOST_SECONDS
            if not cut and self._time - track.last <= max(patience, 3.5 * step):
                staying.append(track)
            elif not self._real(track):
                del self._by_number[track.number]
        self._open = staying

    def _real(self, track: Track) -> bool:
        """Seen in several frames, or once and unmistakably: in a time-lapse, once is all there is."""
        if track.doubted:
            return bool(track.settled)
        return track.unmistakable or track.frames >= min(CONFIRMED_FRAMES, self._frames)

    def tracks(self) -> list[Track]:
        """The physical signs so far, in the order in which they were passed."""
        tracks = filter(self._real, list(self._by_number.values()))
        return sorted(tracks, key=lambda track: (track.last, track.number))

    def review(self, signs: Sequence[Sign]) -> list[Sign]:
        """An earlier frame's signs as they are known now: the real ones, under their voted class."""
        known = ((sign, self._by_number.get(sign.track)) for sign in signs)
        return [replace(s, code=track.code) for s, track in known if track and self._real(track)]

    def undecided(self, signs: Sequence[Sign]) -> set[int | None]:
        """The tracks of these reviewed signs whose names may yet change."""
        return {s.track for s in signs if not self._by_number[s.track].name_holds(self._time)}
