"""One steady clock for a file whose timestamps jump, as they do where recordings were joined."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

JUMP = 10.0  # seconds; a longer gap between timestamps may be a join, not a pause
SLACK = 1.0  # seconds by which the sound of a part may start before its picture, or end after it


@dataclass
class Part:
    """One unbroken recording in a file, by its own timestamps."""

    start: float
    end: float

    def holds(self, stamp: float) -> bool:
        return self.start - SLACK <= stamp <= self.end + SLACK


def find_parts(packets: Iterable[tuple[float, float, float]]) -> list[Part]:
    """From each video packet's decoding time, showing time and length."""
    parts: list[Part] = []
    last = 0.0
    for decoded, shown, length in packets:
        if not parts or not 0 <= decoded - last < JUMP + length:
            parts.append(Part(shown, shown))
        part, last = parts[-1], decoded
        part.start, part.end = min(part.start, shown), max(part.end, shown + length)
    return parts


class Clock:
    """Places the frames of one stream, picture or sound, so that each part follows the last.

    Times are those of the first part's own clock.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts, self._part = parts, 0
        self._shifts = [0.0]
        for before, after in pairwise(parts):
            self._shifts.append(self._shifts[-1] + before.end - after.start)
        self._shift = 0.0
        self._last: float | None = None
        self._next = parts[0].start

    def place(self, stamp: float | None, length: float) -> float:
        """A frame without a timestamp, or with one that fits no part, follows the one before it."""
        if stamp is not None:
            if self._last is None or not -0.1 < stamp - self._last < JUMP:
                self._find(stamp)
            self._last, self._next = stamp, stamp + self._shift
        self._next += length
        return self._next - length

    def _find(self, stamp: float) -> None:
        went_back = self._last is not None and stamp < self._last
        for number in range(self._part + went_back, len(self._parts)):
            if self._parts[number].holds(stamp):
                self._part, self._shift = number, self._shifts[number]
                return
        if self._last is not None or abs(stamp - self._next) > JUMP:
            self._shift = self._next - stamp
