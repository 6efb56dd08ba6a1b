"""A sign cut from its surroundings, and pasting it somewhere else."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.drawing.sign_art import OUTLINES
from roadlens.media.photo import Picture
from roadlens.signs import family

_SHAPES = {"ps": "octagon", "pg": "inverted", "ip": "square", "priority-road": "diamond"}


def shape_of(code: str) -> str:
    by_family = {None: "square", "wo": "triangle"}.get(family(code), "circle")
    return _SHAPES.get(code, by_family)


@dataclass(frozen=True)
class Cutout:
    picture: Picture  # cut tight
    code: str
    shape: str
    aspect: float  # width over height, as it is to be pasted
    drawn: bool = False


@cache
def _stencil(shape: str, width: int, height: int) -> np.ndarray:
    large = np.zeros((128, 128), np.uint8)
    cv2.fillPoly(large, [(OUTLINES[shape] * 128 - 0.5).round().astype(np.int32)], (255,))
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)


@dataclass(frozen=True)
class Pose:
    """Where a cutout's unit square lands, as a homography."""

    matrix: np.ndarray
    shape: str

    @property
    def box(self) -> np.ndarray:
        points = cv2.perspectiveTransform(OUTLINES[self.shape][None], self.matrix)[0]
        return np.concatenate([points.min(0), points.max(0)])

    def moved(self, x: float, y: float) -> "Pose":
        return Pose(np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ self.matrix, self.shape)


def random_pose(cutout: Cutout, size: float, rng: Generator) -> Pose:
    """Centred on the origin, `size` px tall, at times tilted or seen from the side."""
    bold = rng.random() < (0.3 if cutout.drawn else 0.15)
    tilt, shear, lean, nod = rng.normal(0, (0.18, 0.12, 0.15, 0.12) if bold else 0.03, 4)
    width = cutout.aspect * (rng.uniform(0.5, 1.15) if bold else rng.uniform(0.88, 1.06))
    cos, sin = np.cos(tilt) * size, np.sin(tilt) * size
    centred = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    seen = np.array([[width, 0, 0], [shear, 1, 0], [lean, nod, 1]])
    return Pose(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ seen @ centred, cutout.shape)


def paste(canvas: Picture, picture: Picture, pose: Pose, outline: str | None) -> None:
    """Paste in place inside an outline. Without one, the picture's edge fills the canvas."""
    box = pose.box
    reach = (box[3] - box[1]) * 0.3
    x1, y1 = np.maximum(box[:2] - reach, 0).astype(int) if outline else (0, 0)
    x2, y2 = canvas.shape[1::-1]
    if outline:
        x2, y2 = min(x2, int(box[2] + reach) + 2), min(y2, int(box[3] + reach) + 2)
    if x2 <= x1 or y2 <= y1:
        return
    height, width = picture.shape[:2]
    wanted = np.ceil((box[2:] - box[:2]) * 1.3).astype(int)
    if wanted[0] < width and wanted[1] < height:  # warping alone would alias
        width, height = wanted.tolist()
        picture = np.asarray(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA))
    from_pixels = np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
    matrix = pose.moved(-x1 - 0.5, -y1 - 0.5).matrix @ from_pixels
    size = int(x2 - x1), int(y2 - y1)
    warped = cv2.warpPerspective(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    if outline:
        alpha = cv2.warpPerspective(_stencil(outline, width, height), matrix, size)
        warped = cv2.blendLinear(warped, canvas[y1:y2, x1:x2], alpha, 1 - alpha)
    canvas[y1:y2, x1:x2] = warped
