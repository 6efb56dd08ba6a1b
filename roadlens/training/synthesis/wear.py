"""What years by the road do to a sign's face: fading, stickers, paint, dirt and shadows."""

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.media.photo import Picture


def worn(picture: Picture, rng: Generator) -> Picture:
    """A copy with one or two marks of age. None of them hides what the sign says."""
    picture = picture.copy()
    for _ in range(1 + (rng.random() < 0.3)):
        picture = MARKS[rng.integers(len(MARKS))](picture, rng)
    return picture


def _faded(picture: Picture, rng: Generator) -> Picture:
    """The sun takes red and yellow long before black and blue. Red pales, or at times browns."""
    lost = rng.uniform(0.3, 0.78)
    red, green, blue = cv2.split(picture)
    if rng.random() < 0.2:
        red = cv2.addWeighted(red, 1, cv2.subtract(red, green), -0.7 * lost, 0)
    else:
        green = cv2.addWeighted(green, 1, cv2.subtract(red, green), lost, 0)
        blue = cv2.addWeighted(blue, 1, cv2.subtract(red, blue), lost * rng.uniform(0.7, 1), 0)
    return np.asarray(cv2.merge([red, green, blue]))


def _stickers(picture: Picture, rng: Generator) -> Picture:
    size = np.array(picture.shape[1::-1])
    for _ in range(rng.integers(1, 4)):
        place = rng.uniform(0.15, 0.85, 2) * size, rng.uniform(0.06, 0.17, 2) * size
        corners = cv2.boxPoints((*map(tuple, place), rng.normal(0, 15))).astype(np.int32)  # type: ignore[arg-type]
        colour = rng.uniform(20, 255, 3) if rng.random() < 0.5 else np.full(3, 225)
        cv2.fillPoly(picture, [corners], colour.tolist(), cv2.LINE_AA)
    return picture


def _scribble(picture: Picture, rng: Generator) -> Picture:
    walk = rng.uniform(0.25, 0.75, 2) + rng.normal(0, 0.06, (rng.integers(5, 12), 2)).cumsum(0)
    points = (walk * picture.shape[1::-1]).astype(np.int32)
    colour = (rng.uniform(0, 70, 3) + 170 * (rng.random() < 0.35)).tolist()
    cv2.polylines(picture, [points], False, colour, 1, cv2.LINE_AA)
    return picture


def _bolts(picture: Picture, rng: Generator) -> Picture:
    height, width = picture.shape[:2]
    inset, colour = (
        rng.uniform(0.08, 0.28),
        (rng.uniform(30, 170) * np.array([1, 0.9, 0.8])).tolist(),
    )
    for y in (inset, 1 - inset):
        cv2.circle(picture, (width // 2, int(y * height)), height // 40, colour, -1, cv2.LINE_AA)
    return picture


def _grime(picture: Picture, rng: Generator) -> Picture:
    """Blotches and streaks of rust or mould, or the shadows of leaves."""
    field = rng.standard_normal((rng.integers(2, 10), rng.integers(5, 14)), np.float32)
    cover = cv2.resize(field, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    dark = rng.uniform(0.2, 0.55) * np.array([rng.uniform(0.6, 1), rng.uniform(0.85, 1), 1])
    light = cv2.merge([1 - cover * share for share in dark.tolist()])
    return np.asarray(cv2.multiply(picture, light, dtype=cv2.CV_8U))


def _shadow(picture: Picture, rng: Generator) -> Picture:
    """The hard shadow of a pole or a roof, or a band of glare."""
    height, width = picture.shape[:2]
    changed = cv2.convertScaleAbs(picture, None, rng.uniform(0.4, 0.7), 90 * (rng.random() < 0.3))
    band = np.zeros((height, width), np.uint8)
    start, end = (rng.uniform(-0.3, 1.3, (2, 2)) * (width, height)).astype(int).tolist()
    cv2.line(band, start, end, (1,), max(1, int(height * rng.uniform(0.15, 0.7))))
    return np.asarray(cv2.copyTo(changed, band, picture))


MARKS = [_faded, _faded, _faded, _stickers, _scribble, _bolts, _grime, _grime, _shadow]
