"""Large signs in front of a scene, since a close-up is the commonest photo that visitors bring."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from roadlens.datasets.files import files_in, unpacked
from roadlens.drawing import effects
from roadlens.media.photo import Picture
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.road_scenes import Masked


def read_drawings(name: str | None, data: Path, cache: Path) -> list[np.ndarray]:
    """The RGBA drawings in a folder or archive."""
    paths = files_in(unpacked(data / name, cache)) if name else []
    return [np.array(Image.open(path).convert("RGBA")) for path in paths]


def with_sign(
    picture: Picture, mask: np.ndarray, drawings: Sequence[np.ndarray], rng: Generator
) -> Masked:
    """A sign on a pole, at times so near that the scene behind it is out of focus."""
    height, width = mask.shape
    drawing, tall = (
        drawings[int(rng.integers(len(drawings)))],
        int(height * rng.uniform(0.15, 0.75)) + 1,
    )
    wide = int(
        np.clip(tall * drawing.shape[1] / drawing.shape[0] * rng.uniform(0.6, 1.3), 2, width)
    )
    x, y = int(rng.integers(width - wide + 1)), int(rng.integers(height - tall + 1) * 0.8)
    if tall > height / 2 and rng.random() < 0.4:
        picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.6, 2.2)))
    picture, mask = picture.copy(), mask.copy()
    for plane, colour in ((picture, [rng.uniform(20, 170)] * 3), (mask, [0.0])):
        cv2.line(
            plane, (x + wide // 2, y + tall // 2), (x + wide // 2, height), colour, 1 + tall // 16
        )
    sign: np.ndarray = cv2.resize(drawing, (wide, tall), interpolation=cv2.INTER_AREA)
    face, cover = augment.recolour(sign[:, :, :3] // 8 * 7, 0.8, rng), sign[:, :, 3] / 255
    place = np.s_[y : y + tall, x : x + wide]
    picture[place] = effects.veil(picture[place].copy(), face, cover)
    mask[place] *= cover < 0.5
    return picture, mask
