"""Clean drawings of signs, read from files, and the symbols that they bear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from roadlens.drawing.sign_art import SIDE, shrunk_outline
from roadlens.media.photo import Picture
from roadlens.signs import as_code, meaning
from roadlens.training.synthesis.cutouts import BOARD, Cutout


@dataclass(frozen=True)
class Symbol:
    """What is on a sign's plate, so that it can be put on another country's plate."""

    colours: Picture
    mask: np.ndarray
    plate: str  # where it came from: "warning", "ring", "blue circle" or "blue square"

    def has_red(self) -> bool:
        red, green = self.colours[self.mask > 200, :2].astype(int).T
        return bool((red - green > 100).sum() > 20)


@dataclass(frozen=True)
class Design:
    cutout: Cutout
    symbol: Symbol | None


def read_designs(paths: Sequence[Path], skipped: Sequence[str]) -> Iterator[Design]:
    """RGBA drawings, named by a code or by Mapillary's name.

    One whose meaning we lack is an unknown sign of the family that it looks like, or else a board.
    Of those, the names that match a pattern in `skipped` are left out.
    """
    for path in paths:
        code = as_code(path.stem)
        if not meaning(code) and any(fnmatch(path.stem, pattern) for pattern in skipped):
            continue
        with Image.open(path) as image:
            solid = image.convert("RGBA").getchannel("A").point(lambda alpha: 255 * (alpha > 128))
            tight = image.convert("RGBA").crop(solid.getbbox())
        square = tight.resize((SIDE, SIDE))
        alpha = np.array(square.getchannel("A"))
        grey = Image.new("RGBA", square.size, "grey")
        picture = np.array(Image.alpha_composite(grey, square).convert("RGB"))
        shape = _shape(alpha)
        if not meaning(code):
            code = _unknown_code(path.stem, picture, shape)
        hull = cv2.convexHull(cv2.findNonZero((alpha > 128).astype(np.uint8)))
        outline = cv2.approxPolyDP(hull, 0.7, closed=True)[:, 0] / (SIDE - 1)
        cutout = Cutout(picture, code, alpha, outline, tight.width / tight.height, drawn=True)
        usual = 0.6 < cutout.aspect < 1.6
        yield Design(cutout, _symbol(picture, shape, cutout.aspect) if usual else None)


def _shape(alpha: np.ndarray) -> str:
    filled = alpha.mean() / 255
    lower_share = alpha[SIDE // 2 :].sum() / alpha.sum()
    if filled > 0.9:
        return "square"
    if abs(lower_share - 0.5) < 0.03:
        return "circle" if filled > 0.7 else "diamond"
    return "triangle" if lower_share > 0.65 and filled < 0.7 else "other"


def _is_blue(picture: Picture) -> np.ndarray:
    return picture[:, :, 2].astype(int) - picture[:, :, 0] > 60


def _unknown_code(name: str, picture: Picture, shape: str) -> str:
    if name.startswith("warning") or shape == "triangle":
        return "wo"
    if shape == "circle":
        return "io" if _is_blue(picture).mean() > 0.25 else "po"
    return BOARD


def _symbol(picture: Picture, shape: str, aspect: float) -> Symbol | None:
    """Whatever differs from the plate's ground inside its border. None if the plate is unusual."""
    if shape == "other":
        return None
    inside = np.zeros((SIDE, SIDE), np.uint8)
    scale = 0.78 if shape == "triangle" else 0.85
    cv2.fillPoly(inside, [(shrunk_outline(shape, scale) * SIDE).astype(np.int32)], (1,))
    light, blue = (picture[:, :, :2].min(2) > 120) & (inside > 0), _is_blue(picture) & (inside > 0)
    rim = picture[SIDE // 2, SIDE // 16].astype(int)
    if shape in ("circle", "square") and blue.sum() > 0.45 * inside.sum() and rim[0] < rim[2]:
        plate, ground = f"blue {shape}", blue
    elif shape in ("triangle", "diamond"):
        plate, ground = "warning", light
    elif shape == "circle" and rim[0] - rim[1] > 80:
        plate, ground = "ring", light
    else:
        return None
    if ground.sum() < 0.25 * inside.sum():
        return None
    field = np.zeros_like(inside)
    cv2.fillPoly(field, [cv2.convexHull(cv2.findNonZero(ground.astype(np.uint8)))], (1,))
    distance = np.abs(picture - np.median(picture[ground], axis=0)).max(2)
    ink = ((distance - 45) / 100).clip(0, 1) * cv2.erode(field, np.ones((3, 3), np.uint8))
    x, y, w, h = cv2.boundingRect((ink > 0.7).astype(np.uint8))
    if min(w, h) < 6:
        return None
    size = round(w * aspect), h
    mask = cv2.resize((ink[y : y + h, x : x + w] * 255).astype(np.uint8), size)
    return Symbol(np.asarray(cv2.resize(picture[y : y + h, x : x + w], size)), mask, plate)
