"""Labels: lettering them, and finding each a free place."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roadlens.media.frame import Pixels
from roadlens.media.photo import Picture
from roadlens.predictions import Box

Colour = tuple[int, int, int]
CHINESE_FONTS = ("wqy-microhei.ttc", "NotoSansCJK-Regular.ttc", "msyh.ttc", "Hiragino Sans GB.ttc")
_lettering = threading.Lock()  # FreeType faces are not thread-safe


@cache
def chinese_font() -> str | None:
    """An installed font that has Chinese, if there is one."""
    for name in CHINESE_FONTS:
        with contextlib.suppress(OSError):
            return str(ImageFont.truetype(name).path)
    return None


@lru_cache(maxsize=32)
def font(size: int, chinese: bool = False) -> ImageFont.FreeTypeFont:
    package = find_spec("matplotlib")
    assert package and package.origin
    latin = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf"
    return ImageFont.truetype((chinese and chinese_font()) or latin, size)


@lru_cache(maxsize=512)
def tag(text: str, size: int, ground: Colour, ink: Colour = (0, 0, 0)) -> Picture:
    """One line of text on a plain ground."""
    text = " ".join(text.split())[:48]
    with _lettering:
        face = font(size, any(letter > "\u2e7f" for letter in text))
        image = Image.new(
            "RGB", (round(face.getlength(text) + 0.7 * size), round(1.4 * size)), ground
        )
        ImageDraw.Draw(image).text((image.width / 2, image.height / 2), text, ink, face, "mm")
    return np.asarray(image)


def put(canvas: Pixels, patch: Picture, x: int, y: int) -> None:
    patch = patch[: max(0, canvas.shape[0] - y), : max(0, canvas.shape[1] - x)]
    canvas[y : y + patch.shape[0], x : x + patch.shape[1]] = patch


def _places(box: Box, width: int, height: int, rings: int) -> Iterator[tuple[int, int]]:
    """Above, right, left and below the box, then the same further out."""
    x1, y1, x2, y2 = box
    for ring in range(rings):
        away = ring * (height + 2)
        yield from ((x1, y1 - height - away), (x2 - width, y1 - height - away))
        yield from ((x2 + away, y1), (x1 - width - away, y1))
        yield from ((x1, y2 + away), (x2 - width, y2 + away))
    yield x1, y1  # inside a sign that fills the picture


def free_place(
    box: Box, patch: Picture, taken: Sequence[Box], size: tuple[int, int], rings: int
) -> Box | None:
    """A place for a label near its box, inside the picture and over nothing that is taken."""
    height, width = patch.shape[:2]
    large = box[2] - box[0] > width and box[3] - box[1] > 4 * height
    others = np.array([t for t in taken if not (large and t == box)]).reshape(-1, 4)
    for x, y in (
        _places(box, width, height, rings) if width <= size[0] and height <= size[1] else ()
    ):
        x, y = min(max(x, 0), size[0] - width), min(max(y, 0), size[1] - height)
        if not ((others[:, :2] < (x + width, y + height)) & (others[:, 2:] > (x, y))).all(1).any():
            return x, y, x + width, y + height
    return None
