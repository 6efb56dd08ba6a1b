"""What the readers of the box formats share."""

import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadlens.errors import DataError


@dataclass(frozen=True)
class Label:
    name: str
    box: list[float]  # x1, y1, x2, y2 in pixels
    ignored: bool = False  # VOC's "difficult" or COCO's "iscrowd"


@dataclass(frozen=True)
class Entry:
    """What one label file says of one picture."""

    format: str
    file: Path
    picture: Path
    labels: list[Label]


def checked_label(
    name: Any, corners: Callable[[], list[float]], where: str, ignored: bool = False
) -> Label:
    try:
        box = corners()
    except (KeyError, TypeError, ValueError):
        raise DataError(f"{where}: the box is not four numbers.") from None
    if not all(map(math.isfinite, box)) or box[2] <= box[0] or box[3] <= box[1]:
        raise DataError(f"{where}: the box has no width or no height.")
    if name is None or not str(name).strip():
        raise DataError(f"{where}: the box has no known class.")
    return Label(unicodedata.normalize("NFC", str(name).strip()), box, ignored)


def named_corners(table: Any, keys: str = "xmin ymin xmax ymax") -> list[float]:
    return [float(table[key]) for key in keys.split()]


def around(xs: list[float], ys: list[float]) -> list[float]:
    """The box around a polygon."""
    if not all(map(math.isfinite, xs + ys)):
        raise ValueError
    return [min(xs), min(ys), max(xs), max(ys)]
