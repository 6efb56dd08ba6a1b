"""The signs of the frames between two that were searched whole.

A sign that both ends show plainly is carried across by matching its pixels. Any other is followed
inward from its end, by searching a small window around where it last was. So a new sign is boxed
from its first frame on, although the search that finds it comes a few frames later.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from roadlens.media.frame import Pixels
from roadlens.media.photo import Picture
from roadlens.predictions import Box, Sign

Search = Callable[[Picture], list[Sign]]
FAINT = 0.3  # a sign with this score is followed too, since it may pass the threshold in between
PLAIN = 0.1  # above the threshold at both ends, for a sign to be carried without the detector
ALIKE = 0.8  # the correlation at which a sign's pixels are found again
PATCH = 24  # px; the side at which signs are compared
SURE = 0.9  # a sign this sure that is then missed has gone; a less sure one may only flicker
GRID = 64  # px
SEAM = 3  # px; a box this close to a window's edge is probably cut by it


def _moved(box: Box, x: int, y: int) -> Box:
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _inside(a: Box, b: Box) -> bool:
    return b[0] <= a[0] and b[1] <= a[1] and a[2] <= b[2] and a[3] <= b[3]


def _centre(sign: Sign) -> Box:
    x, y = (sign.box[0] + sign.box[2]) // 2, (sign.box[1] + sign.box[3]) // 2
    return x, y, x, y


def _distance(a: Sign, b: Sign) -> int:
    return max(abs(first - second) for first, second in zip(a.box, b.box, strict=True))


def _same(a: Sign, b: Sign) -> bool:
    return _inside(_centre(a), b.box) or _inside(_centre(b), a.box)


class Stretch:
    """Consecutive (time, picture) frames, of which the first and the last have their signs."""

    def __init__(
        self, frames: Sequence[tuple[float, Pixels]], search: Search, least: float
    ) -> None:
        """`search` gives faint signs too. `least` is the score from which a sign counts."""
        self.times, self.pictures = zip(*frames, strict=True)
        self.height, self.width = self.pictures[0].shape[:2]
        self._search, self._least = search, least
        self._inner = range(1, len(frames) - 1)
        self._found: dict[int, list[Sign]] = {index: [] for index in self._inner}
        self._searched: dict[int, list[Box]] = {index: [] for index in self._inner}

    def fill(self, first: list[Sign], last: list[Sign]) -> list[list[Sign]]:
        """The signs of each inner frame, best first."""
        first, last = list(first), list(last)
        for start, end in self._pairs(first, last):
            if carried := self._carry(start, end):
                first.remove(start)
                last.remove(end)
                for index, sign in zip(self._inner, carried, strict=True):
                    self._found[index].append(sign)
        self._follow(first, self._inner)
        self._follow(last, reversed(self._inner))
        return [sorted(signs, key=lambda sign: -sign.score) for signs in self._found.values()]

    def _pairs(self, first: list[Sign], last: list[Sign]) -> list[tuple[Sign, Sign]]:
        """The plain signs of both ends that are each other's nearest."""
        if not first or not last:
            return []
        boxes = (np.array([sign.box for sign in signs]) for signs in (first, last))
        apart = abs(next(boxes)[:, None] - next(boxes)).max(2)
        back = apart.argmin(0)
        pairs = [(first[i], last[j]) for i, j in enumerate(apart.argmin(1)) if back[j] == i]
        plain = self._least + PLAIN
        return [(a, b) for a, b in pairs if min(a.score, b.score) >= plain]

    def _carry(self, start: Sign, end: Sign) -> list[Sign] | None:
        """The sign in every inner frame, or None unless its pixels are found in each."""
        patches = self._patch(0, start.box, 0), self._patch(-1, end.box, 0)
        carried = []
        for index in self._inner:
            share = (self.times[index] - self.times[0]) / (self.times[-1] - self.times[0])
            # By perspective, a sign that comes nearer covers more of its way late than early.
            way = share * start.size / (share * start.size + (1 - share) * end.size)
            box = np.add(start.box, way * np.subtract(end.box, start.box))
            patch, around = patches[share > 0.5], self._patch(index, box, 0.5)
            if patch is None or around is None:
                return None
            _, alike, _, at = cv2.minMaxLoc(cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED))
            if alike < ALIKE:
                return None
            box += np.tile((np.divide(at, PATCH) - 0.5) * (box[2:] - box[:2]), 2)
            x1, y1, x2, y2 = box.round().astype(int).tolist()
            carried.append(
                Sign((start, end)[share > 0.5].code, min(start.score, end.score), (x1, y1, x2, y2))
            )
        return carried

    def _patch(self, index: int, box: Any, margin: float) -> np.ndarray | None:
        """A box in grey, with a margin in box sides. None if that reaches past the picture."""
        reach = margin * np.subtract(box[2:], box[:2])
        x1, y1, x2, y2 = np.add(box, [*-reach, *reach]).round().astype(int).tolist()
        if not _inside((x1, y1, x2, y2), (0, 0, self.width, self.height)):
            return None
        side = round(PATCH * (1 + 2 * margin))
        grey = cv2.cvtColor(self.pictures[index][y1:y2, x1:x2], cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)

    def _follow(self, signs: list[Sign], order: Iterable[int]) -> None:
        step = (self.times[-1] - self.times[0]) / (len(self.times) - 1)
        followed = dict.fromkeys(signs, 0)  # each with the frames since it was last seen
        for index in order:
            reach = {sign: self._reach(sign, step * (1 + age)) for sign, age in followed.items()}
            searched = self._searched[index]
            new = [box for box in reach.values() if not any(_inside(box, old) for old in searched)]
            seen = self._look(index, self._windows(new)) if new else []
            missed = (
                sign for sign in followed if not any(_distance(sign, s) < sign.size for s in seen)
            )
            older = {sign: followed[sign] + 1 for sign in missed if sign.score < SURE}
            followed = older | dict.fromkeys(seen, 0)

    def _reach(self, sign: Sign, seconds: float) -> Box:
        """Where a sign can be after this time: near ones move faster, and so do all in a turn."""
        speed = 15 * sign.size + 0.75 * max(self.width, self.height)
        margin = round(sign.size / 2 + seconds * speed)
        x1, y1, x2, y2 = sign.box
        right, bottom = min(self.width, x2 + margin), min(self.height, y2 + margin)
        return max(0, x1 - margin), max(0, y1 - margin), right, bottom

    def _windows(self, boxes: list[Box]) -> list[Box]:
        """Windows that cover the boxes and do not overlap, or the whole frame if that is cheaper."""
        windows: list[Box] = []
        for x1, y1, x2, y2 in boxes:
            while near := [other for other in windows if _overlap((x1, y1, x2, y2), other)]:
                windows = [other for other in windows if other not in near]
                lefts, tops, rights, bottoms = zip((x1, y1, x2, y2), *near, strict=True)
                x1, y1, x2, y2 = min(lefts), min(tops), max(rights), max(bottoms)
            # A corner on the detector's grid gives it the cells that it has in the whole frame.
            windows.append((x1 - x1 % 16, y1 - y1 % 16, x2, y2))
        area = sum(w[2] - w[0] for w in windows) * max(w[3] - w[1] for w in windows)
        return (
            windows if area < 0.6 * self.width * self.height else [(0, 0, self.width, self.height)]
        )

    def _look(self, index: int, windows: list[Box]) -> list[Sign]:
        """Search the windows of one frame side by side, in one call, and note what is new there."""
        lefts = np.cumsum([0, *(_whole_cells(x2 - x1) for x1, _, x2, _ in windows)]).tolist()
        height = _whole_cells(max(y2 - y1 for _, y1, _, y2 in windows))
        strip = np.full((height, lefts[-1], 3), 114, np.uint8)
        for (x1, y1, x2, y2), left in zip(windows, lefts, strict=False):
            strip[: y2 - y1, left : left + x2 - x1] = self.pictures[index][y1:y2, x1:x2]
        seen = []
        for sign in self._search(strip):
            own = np.searchsorted(lefts, _centre(sign)[0], "right") - 1
            window = windows[own]
            x1, y1, x2, y2 = _moved(sign.box, window[0] - lefts[own], window[1])
            around = x1 - SEAM, y1 - SEAM, x2 + SEAM, y2 + SEAM
            moved = replace(sign, box=self._clipped((x1, y1, x2, y2)))
            if _inside(self._clipped(around), window) and _inside(_centre(moved), window):
                seen.append(moved)
        self._searched[index] += windows
        seen = [sign for sign in seen if not any(_same(sign, old) for old in self._found[index])]
        self._found[index] += seen
        return seen

    def _clipped(self, box: Box) -> Box:
        return max(0, box[0]), max(0, box[1]), min(self.width, box[2]), min(self.height, box[3])


def _whole_cells(length: int) -> int:
    """Strips come in few sizes, since the compiled detector takes time to adapt to a new one."""
    return length + -length % GRID
