"""Random changes to training pictures: of view, of camera and of weather."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.drawing import effects
from roadlens.media.photo import Picture


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def shrink(picture: np.ndarray, side: int) -> np.ndarray:
    """Down to at most `side` squared pixels, so that a data set fits in memory."""
    scale = side / math.sqrt(picture.shape[0] * picture.shape[1])
    if scale >= 1:
        return picture
    size = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def random_view(
    picture: Picture, mask: np.ndarray, size: tuple[int, int], least: float, rng: Generator
) -> tuple[Picture, np.ndarray]:
    """A part with at least `least` of the area, of random shape, tilted, mirrored half the time."""
    height, width = picture.shape[:2]
    share, stretch = math.sqrt(rng.uniform(least, 1)), log_uniform(rng, 0.75, 1.33)
    w = max(1, round(width * min(1, share * stretch)))
    h = max(1, round(height * min(1, share / stretch)))
    x, y = rng.integers(width - w + 1), rng.integers(height - h + 1)
    tilt = rng.normal(0, 4) * (rng.random() < 0.4)
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), tilt, 1 + abs(tilt) / 50)
    if rng.random() < 0.5:
        turn[0] = np.array([0, 0, size[0] - 1]) - turn[0]

    def view(plane: np.ndarray, scaling: int, turning: int) -> np.ndarray:
        part = cv2.resize(plane[y : y + h, x : x + w], size, interpolation=scaling)
        return cv2.warpAffine(part, turn, size, flags=turning, borderMode=cv2.BORDER_REFLECT)

    smooth = cv2.INTER_AREA if w > size[0] and h > size[1] else cv2.INTER_LINEAR
    return (
        view(picture, smooth, cv2.INTER_LINEAR),
        view(mask, cv2.INTER_NEAREST_EXACT, cv2.INTER_NEAREST),
    )


def recolour(picture: Picture, strength: float, rng: Generator) -> Picture:
    """Exposure, contrast, saturation and white balance."""
    gain, saturation, contrast = np.exp(rng.uniform(-1, 1, 3) * strength * (0.4, 0.6, 0.4))
    balance = np.exp(rng.normal(0, 0.07 * strength, (3, 1)))
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * balance * gain * contrast
    lift = np.full((3, 1), 110 * gain * (1 - contrast))
    return np.asarray(cv2.transform(picture, np.hstack([mix, lift])))


def recompress(picture: Picture, rng: Generator, worst: int = 25) -> Picture:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(worst, 96))]
    encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def bad_weather(picture: Picture, rng: Generator, worst: float = 0.9) -> Picture:
    """One of fog, rain, snow, darkness and blur."""
    name = str(rng.choice(["fog", "rain", "snow", "darkness", "darkness", "blur"]))
    return effects.EFFECTS[name](picture, rng.uniform(0.15, worst), rng)


def misexpose(picture: Picture, rng: Generator) -> Picture:
    """Nearly black, or burnt out, but no further if it is so already."""
    gain = log_uniform(rng, 0.12, 0.5) if rng.random() < 0.7 else rng.uniform(1.5, 2.6)
    level = float(picture.mean()) + 1
    gain = min(max(gain, min(1, 18 / level)), max(1, 220 / level))
    return np.asarray(cv2.convertScaleAbs(picture, None, gain, rng.uniform(0, 14)))


def corrupt(picture: Picture, sign: float, rng: Generator) -> Picture:
    """Bad exposure, shake, poor focus, or leaves and dirt in front, for signs `sign` px tall."""
    kind = rng.uniform(-0.3, 1)
    if kind < 0 or rng.random() < 0.15:
        picture = misexpose(picture, rng)
    if kind < 0:
        return picture
    if kind < 0.3:
        side = 2 * int(sign * rng.uniform(0.01, 0.08)) + 3
        streak, step = np.zeros((side, side), np.float32), int(rng.integers(side))
        cv2.line(streak, (0, step), (side - 1, side - 1 - step), (1,))
        streak = streak.T if rng.random() < 0.3 else streak
        return np.asarray(cv2.filter2D(picture, -1, streak / streak.sum()))
    if kind < 0.65:
        return np.asarray(cv2.GaussianBlur(picture, (0, 0), sign * rng.uniform(0.02, 0.075)))
    blotch = sign * log_uniform(rng, 0.08, 0.45)
    grid = rng.standard_normal([int(side / blotch) + 2 for side in picture.shape[:2]], np.float32)
    field = cv2.resize(grid, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    cover = ((field - rng.uniform(0.6, 1.5)) * rng.uniform(3, 10)).clip(0, 1)
    colour = log_uniform(rng, 25, 240) * np.exp(rng.normal(0, 0.12, 3))
    return effects.veil(picture, colour.clip(0, 255), cover)
