"""A sign cut from its surroundings, and pasting it somewhere else."""

import math
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.drawing.sign_art import OUTLINES, SIDE
from roadlens.media.photo import Picture

# Besides a sign's code, a cutout or a box can carry several codes with spaces between, of which
# one is true, or one of these.
NOT_A_SIGN = ""
SOME_SIGN = "?"  # too small or dark to read
BOARD = "(board)"  # a direction board or text plate: the finder may mark it, the reader rejects it


@cache
def stencil(shape: str) -> np.ndarray:
    """255 inside an outline and 0 outside."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    points = ((OUTLINES[shape] * SIDE - 0.5) * 16).astype(np.int32)
    return np.asarray(cv2.fillPoly(mask, [points], (255,), cv2.LINE_AA, 4))


@dataclass(frozen=True)
class Cutout:
    picture: Picture
    code: str
    alpha: np.ndarray  # its opacity, of any size
    outline: np.ndarray  # of what a box would enclose, in fractions of the picture
    aspect: float  # that box's width over its height, as it is to be pasted
    drawn: bool = False

    @classmethod
    def shaped(
        cls, picture: Picture, code: str, shape: str, aspect: float, drawn: bool = False
    ) -> "Cutout":
        """A picture cut tight around one of the usual outlines."""
        return cls(picture, code, stencil(shape), OUTLINES[shape], aspect, drawn)

    def mirrored(self, code: str) -> "Cutout":
        return replace(
            self,
            picture=np.asarray(cv2.flip(self.picture, 1)),
            code=code,
            alpha=cv2.flip(self.alpha, 1),
            outline=self.outline * (-1, 1) + (1, 0),
        )


@dataclass(frozen=True)
class Pose:
    """Where a cutout lands."""

    matrix: np.ndarray  # a homography from fractions of its picture to pixels
    box: np.ndarray

    def moved(self, x: float, y: float) -> "Pose":
        shift = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
        return Pose(shift @ self.matrix, self.box + np.array([x, y, x, y]))


def _bounds(points: np.ndarray) -> list[float]:
    xs, ys = points.T.tolist()  # for so few points, Python is quicker than NumPy
    return [min(xs), min(ys), max(xs), max(ys)]


def _project(points: np.ndarray, matrix: np.ndarray) -> list[float]:
    return _bounds(cv2.perspectiveTransform(points[None], matrix)[0])


def random_pose(cutout: Cutout, size: float, rng: Generator) -> Pose:
    """Centred on the origin, `size` px tall (less if it is wide), at times tilted or askew."""
    bold = rng.random() < (0.3 if cutout.drawn else 0.15)
    spread = (0.16, 0.12, 0.15, 0.12) if bold else 0.03
    tilt, shear, lean, nod = (rng.standard_normal(4).clip(-2.5, 2.5) * spread).tolist()
    width = cutout.aspect * (rng.uniform(0.5, 1.2) if bold else rng.uniform(0.88, 1.08))
    size /= max(1, cutout.aspect) ** 0.5
    cos, sin = math.cos(tilt) * size, math.sin(tilt) * size
    x1, y1, x2, y2 = _bounds(cutout.outline)
    w, h = x2 - x1, y2 - y1
    centred = np.array([[1 / w, 0, -0.5 - x1 / w], [0, 1 / h, -0.5 - y1 / h], [0, 0, 1]])
    # The perspective is that of the whole picture, which may be far larger than the outline.
    seen = np.array([[width, 0, 0], [shear, 1, 0], [lean * w, nod * h, 1]])
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ seen @ centred
    return Pose(matrix, np.array(_project(cutout.outline, matrix)))


def paste(canvas: Picture, picture: Picture, matrix: np.ndarray, alpha: np.ndarray | None) -> None:
    """Paste in place. Without an opacity, the picture's edge fills the rest of the canvas."""
    left, top, right, bottom = _project(OUTLINES["square"], matrix)
    x1, y1, (y2, x2) = 0, 0, canvas.shape[:2]
    if alpha is not None:
        x1, y1 = max(0, int(left) - 1), max(0, int(top) - 1)
        x2, y2 = min(x2, int(right) + 2), min(y2, int(bottom) + 2)
    if x2 <= x1 or y2 <= y1:
        return
    height, width = picture.shape[:2]
    while width > 1.7 * (right - left) + 2 and height > 1.7 * (bottom - top) + 2:
        width, height = width // 2, height // 2  # warping alone would alias
        picture = np.asarray(cv2.resize(picture, (width, height)))
    from_pixels = np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
    matrix = np.array([[1, 0, -x1 - 0.5], [0, 1, -y1 - 0.5], [0, 0, 1]]) @ matrix @ from_pixels
    size = x2 - x1, y2 - y1
    warped = cv2.warpPerspective(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    if alpha is not None:
        weight = cv2.resize(alpha, (width, height)) * np.float32(1 / 255)
        weight = np.asarray(cv2.warpPerspective(weight, matrix, size))
        warped = cv2.blendLinear(warped, canvas[y1:y2, x1:x2], weight, 1 - weight)
    canvas[y1:y2, x1:x2] = warped
