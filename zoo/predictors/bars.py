"""Finding the picture inside plain bars, as in a phone's screenshot or a letterboxed clip."""

import cv2
import numpy as np
from torch import Tensor

LINES = 400  # at most this many rows are looked at,
POINTS = 96  # each at this many points
FLAT = 4  # grey levels; compression leaves a bar this uneven
SMALLEST = 0.15  # of a side: anything narrower is a line of text or a lamp, not a picture


def between_bars(frame: Tensor) -> tuple[int, int, int, int]:
    """(x1, y1, x2, y2) of an H x W x 3 frame without its bars. It is the whole frame if it has none."""
    y1, y2 = _between_rows(frame)
    x1, x2 = _between_rows(frame[y1:y2].transpose(0, 1))
    return x1, y1, x2, y2


def _between_rows(frame: Tensor) -> tuple[int, int]:
    """The longest run of rows that are not plain in the top edge's colour, if it has such on both sides.

    So a phone's clock and buttons are left out too, and a plain sky, which is on one side, is kept.
    """
    height, width = frame.shape[:2]
    step = -(-height // LINES)
    rows = frame[::step, :: -(-width // POINTS)].cpu().contiguous().numpy()
    colour = np.median(rows[0], axis=0).round()
    flat = np.flatnonzero(cv2.inRange(rows, colour - FLAT, colour + FLAT).all(1))
    gaps = np.diff(flat, prepend=-1, append=len(rows))
    longest = int(gaps.argmax())
    if longest in (0, len(flat)) or gaps[longest] < max(SMALLEST * len(rows), 2):
        return 0, height
    above, below = flat[longest - 1], flat[longest]
    return int(above + 1) * step, int(below - 1) * step + 1
