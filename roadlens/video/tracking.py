"""Following each physical sign through a clip.

A small, fast sign does not overlap itself from one frame to the next, so matching is by distance
from where the sign is expected, not by IoU.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from roadlens.drawing.crops import sign_crop
from roadlens.media.photo import Picture
from roadlens.results import Scene, Sign
from roadlens.signs import UNKNOWN, family

LOST_SECONDS = 1.0
RETURN_SECONDS = 30.0  # a sign that is seen again just where it was had only been hidden
CONFIRMED_FRAMES = 3
TOO_FAR = 1.0


def _centre(sign: Sign) -> np.ndarray:
    return np.add(sign.box[:2], sign.box[2:]) / 2


def _size(sign: Sign) -> int:
    return max(sign.box[2] - sign.box[0], sign.box[3] - sign.box[1])


@dataclass(eq=False)
class Track:
    number: int
    latest: Sign
    first: float
    last: float
    frames: int = 0
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))  # px a second
    votes: Counter[str] = field(default_factory=Counter)
    best: dict[str, tuple[Sign, float, Picture]] = field(default_factory=dict)  # by code

    @property
    def code(self) -> str:
        return self.votes.most_common(1)[0][0]

    @property
    def crop(self) -> Picture:
        return self.best[self.code][2]

    @property
    def sign(self) -> Sign:
        """The clearest sighting of the voted class."""
        return self.best[self.code][0]

    def see(self, sign: Sign, picture: Picture, time: float) -> None:
        if time > self.last:
            speed = (_centre(sign) - _centre(self.latest)) / (time - self.last)
            self.velocity = speed if self.frames == 1 else 0.6 * speed + 0.4 * self.velocity
        self.latest, self.last, self.frames = sign, time, self.frames + 1
        self.votes[sign.code] += _clearness(sign)  # type: ignore[assignment]
        if sign.code not in self.best or _clearness(sign) > _clearness(self.best[sign.code][0]):
            self.best[sign.code] = sign, time, sign_crop(picture, sign.box)

    def cost(self, sign: Sign, time: float, picture_side: int) -> float:
        """Below TOO_FAR if the sign can be this one."""
        gap, size = time - self.last, (_size(sign) + _size(self.latest)) / 2
        growth = abs(np.log(_size(sign) / _size(self.latest)))
        same = sign.code in (self.code, self.latest.code)
        if gap > LOST_SECONDS:
            moved = np.linalg.norm(_centre(sign) - _centre(self.latest)) / size
            still = np.linalg.norm(self.velocity) < 3 * size
            return 0.9 if same and still and moved < 0.3 and growth < 0.2 else TOO_FAR
        off = np.linalg.norm(_centre(sign) - _centre(self.latest) - self.velocity * gap)
        reach = 1.5 * size + np.linalg.norm(self.velocity) * gap
        if self.frames == 1 and same:  # its speed is not known yet
            reach = max(5 * size, min(gap, 0.2) * picture_side)
        kin = family(sign.code) is not None and family(sign.code) == family(self.code)
        return float(0.9 * off / reach + 0.6 * growth + (0 if same else 0.45 if kin else 0.75))

    def to_dict(self) -> dict[str, Any]:
        times = {"first": self.first, "last": self.last, "time": self.best[self.code][1]}
        rounded = {name: round(seconds, 3) for name, seconds in times.items()}
        return self.sign.to_dict() | rounded | {"track": self.number, "frames": self.frames}


def _clearness(sign: Sign) -> float:
    """An unknown sign scores 0.7 at most, so its vote is half of a sure name's."""
    return sign.score**2 * min(_size(sign), 64) ** 2


class Tracker:
    def __init__(self) -> None:
        self._open: list[Track] = []
        self._closed: list[Track] = []
        self._count = self._frames = 0

    def update(self, scene: Scene, time: float, cut: bool) -> list[Sign]:
        """The frame's signs, each with its track and the class voted so far."""
        self._frames += 1
        self._close([t for t in self._open if cut or time - t.last > self._patience(t)])
        side = max(scene.width, scene.height)
        costs = np.array([[t.cost(s, time, side) for t in self._open] for s in scene.signs])
        costs = costs.reshape(len(scene.signs), len(self._open)).clip(max=TOO_FAR)
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        matched = {s: self._open[t] for s, t in pairs if costs[s, t] < TOO_FAR}
        signs = []
        for index, sign in enumerate(scene.signs):
            if index not in matched:
                self._count += 1
                matched[index] = Track(self._count, sign, time, time)
                self._open.append(matched[index])
            track = matched[index]
            track.see(sign, scene.picture, time)
            signs.append(replace(sign, code=track.code, track=track.number))
        return signs

    @staticmethod
    def _patience(track: Track) -> float:
        return RETURN_SECONDS if track.frames >= CONFIRMED_FRAMES else LOST_SECONDS

    def _close(self, tracks: list[Track]) -> None:
        self._open = [track for track in self._open if track not in tracks]
        self._closed += [track for track in tracks if self._real(track)]

    def _real(self, track: Track) -> bool:
        """Seen in several frames, or once and unmistakably: in a time-lapse, once is all there is."""
        clear = track.sign.score >= 0.9 and track.code not in UNKNOWN
        return clear or track.frames >= min(CONFIRMED_FRAMES, self._frames)

    def tracks(self) -> list[Track]:
        """The physical signs so far, in the order in which they were passed."""
        tracks = self._closed + [track for track in self._open if self._real(track)]
        return sorted(tracks, key=lambda track: (track.last, track.number))
