"""Painting a sign's face, a little differently each time. Training and the examples use it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

SIDE = 96
PAINTS = {
    "red": (200, 30, 35),
    "white": (238, 238, 235),
    "black": (24, 24, 28),
    "blue": (20, 70, 175),
    "yellow": (245, 195, 25),
    "orange": (240, 125, 25),
    "green": (15, 115, 75),
    "lime": (205, 230, 50),
    "grey": (115, 115, 120),
}


def _regular(sides: int, turn: float = 0.0) -> np.ndarray:
    angles = (np.arange(sides) + turn) * 2 * np.pi / sides
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return (points - points.min(0)) / np.ptp(points, axis=0)


_TRIANGLE = np.array([(0.45, 0), (0.55, 0), (1, 0.9), (0.96, 1), (0.04, 1), (0, 0.9)])
OUTLINES = {  # in a unit square
    "circle": _regular(32),
    "octagon": _regular(8, 0.5),
    "diamond": np.array(
        [(0.47, 0), (0.53, 0), (1, 0.47), (1, 0.53), (0.53, 1), (0.47, 1), (0, 0.53), (0, 0.47)]
    ),
    "triangle": _TRIANGLE,
    "inverted": 1 - _TRIANGLE,
    "square": _regular(4, 0.5),
    "pentagon": np.array([(0.5, 0), (1, 0.5), (1, 1), (0, 1), (0, 0.5)]),
}


def shrunk_outline(shape: str, scale: float) -> np.ndarray:
    """An outline scaled about the point that is equally far from all its sides."""
    centre = np.array([0.5, {"triangle": 0.64, "inverted": 0.36, "pentagon": 0.58}.get(shape, 0.5)])
    return centre + (OUTLINES[shape] - centre) * scale


@lru_cache(maxsize=4096)
def lettering(text: str, font: str) -> np.ndarray:
    image = Image.new("L", (72 * len(text) + 40, 200))
    face = ImageFont.truetype(font, 64)
    ImageDraw.Draw(image).multiline_text((10, 10), text, 255, face, align="center")
    return np.array(image.crop(image.getbbox()))


class Face:
    """One sign being painted, in coordinates from 0 to 1."""

    def __init__(self, rng: Generator, font: str, side: int = SIDE) -> None:
        self.rng, self.font, self.side = rng, font, side
        self.pixels = np.zeros((side, side, 3), np.uint8)
        self.shape, self.aspect = "circle", 1.0
        shades = np.array(list(PAINTS.values())) + rng.normal(0, 12, (len(PAINTS), 3))
        shades[3, 1] += rng.uniform(-15, 55)  # blues run from navy to sky
        self.paint = dict(zip(PAINTS, shades.clip(0, 255).tolist(), strict=True))

    def any_of(self, options: Sequence[Any]) -> Any:
        return options[int(self.rng.integers(len(options)))]

    def plate(self, shape: str, *layers: tuple[str, float]) -> None:
        """Nested copies of an outline, as (paint, scale) from the outside in."""
        self.shape = shape
        self.aspect = 1.12 if shape in ("triangle", "inverted") else 1.0
        self.pixels[:] = self.paint[layers[0][0]]
        for paint, scale in layers[1:]:
            self.polygon(shrunk_outline(shape, scale), paint)

    def rimmed(self, shape: str, border: str, inside: str, inner: float) -> None:
        rim = "white" if self.rng.random() < 0.5 else border
        self.plate(shape, (rim, 1), (border, self.rng.uniform(0.92, 0.98)), (inside, inner))

    def polygon(self, points: Any, paint: str) -> None:
        fixed = ((np.asarray(points) * self.side - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(self.pixels, [fixed], self.paint[paint], cv2.LINE_AA, 4)

    def bar(self, angle: float, length: float, width: float, paint: str, aside: float = 0) -> None:
        along = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        across = along[::-1] * (-1, 1)
        corners = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        points = [along * a * length / 2 + across * (b * width / 2 + aside) for a, b in corners]
        self.polygon(np.array(points) + 0.5, paint)

    def disc(self, x: float, y: float, radius: float, paint: str) -> None:
        self.polygon((OUTLINES["circle"] - 0.5) * 2 * radius + (x, y), paint)

    def stamp(
        self, mask: np.ndarray, x: float, y: float, w: float, h: float, paint: str | np.ndarray
    ) -> None:
        """Paint a colour, or a picture as large as the mask, through a mask of w x h at (x, y)."""
        x, y = np.array([x, y]) + self.rng.normal(0, 0.008, 2)
        x1, y1 = max(0, round((x - w / 2) * self.side)), max(0, round((y - h / 2) * self.side))
        part = self.pixels[
            y1 : y1 + max(2, round(h * self.side)), x1 : x1 + max(2, round(w * self.side))
        ]
        size = part.shape[1::-1]
        alpha = cv2.resize(mask, size, interpolation=cv2.INTER_AREA)[:, :, None] / np.float32(255)
        colour = self.paint[paint] if isinstance(paint, str) else cv2.resize(paint, size)
        part[:] = part + (np.asarray(colour, np.float32) - part) * alpha

    def write(self, text: str, x: float, y: float, widest: float, h: float, paint: str) -> None:
        mask = lettering(text, self.font)
        if (weight := self.any_of([0, 0, 2, 3, 5])) > 0:
            mask = cv2.dilate(np.pad(mask, 2), np.ones((weight, weight), np.uint8))
        h *= self.rng.uniform(0.86, 1.12)
        w = h * mask.shape[1] / mask.shape[0] * self.rng.uniform(0.8, 1.15) / self.aspect
        self.stamp(mask, x, y, min(w, widest * self.rng.uniform(0.9, 1.04)), h, paint)

    def write_lines(
        self, lines: Sequence[str], top: float, bottom: float, widest: float, paint: str
    ) -> None:
        pitch = (bottom - top) / len(lines)
        for row, line in enumerate(lines):
            self.write(line, 0.5, top + (row + 0.5) * pitch, widest, 0.72 * pitch, paint)
