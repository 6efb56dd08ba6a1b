"""Drawn bad weather. Training, the robustness table and the page's weather lab all use these.

Each effect takes a picture, an amount from 0 (unchanged) to 1, and a random generator, and scales
itself to the picture's size.
"""

from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.media.photo import Picture

Effect = Callable[[Picture, float, Generator], Any]


def veil(picture: Picture, colour: Any, alpha: np.ndarray) -> Picture:
    """Blend toward a colour by an H x W weight."""
    flat = np.empty_like(picture)
    flat[:] = colour
    weight = alpha.astype(np.float32)
    return np.asarray(cv2.blendLinear(flat, picture, weight, 1 - weight))


def _fade(picture: Picture, amount: float) -> Picture:
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.addWeighted(picture, 1 - amount, grey, amount, 0))


def fog(picture: Picture, amount: float, rng: Generator) -> Picture:
    """Koschmieder's law, taking the ground to recede toward a horizon in the upper half."""
    height, width = picture.shape[:2]
    below = np.clip(np.linspace(0, 1, 16) - rng.uniform(0.1, 0.45), 0, None)
    depth = (0.3 / (below + 0.12))[:, None] * rng.uniform(0.85, 1.15, (1, 4))
    density = cv2.resize((1 - np.exp(-1.3 * amount * depth)).astype(np.float32), (width, height))
    light = rng.uniform(160, 230) + rng.uniform(-1, 1) * np.array([-6, 0, 7])
    return veil(_fade(picture, 0.5 * amount), light, density)


def rain(picture: Picture, amount: float, rng: Generator) -> Picture:
    height, width = picture.shape[:2]
    unit = np.sqrt(height * width) / 400
    starts = rng.uniform(0, 1, (int(900 * amount), 2)) * (width, height)
    fall = np.array([rng.uniform(-0.35, 0.35), 1]) * unit * rng.uniform(8, 30, (len(starts), 1))
    streaks = np.zeros((height, width), np.uint8)
    lines = np.stack([starts - fall, starts + fall], axis=1).astype(np.int32)
    cv2.polylines(streaks, list(lines), False, (255,), max(1, round(unit * 0.7)), cv2.LINE_AA)
    dull = cv2.convertScaleAbs(_fade(picture, 0.4 * amount), None, 1 - 0.4 * amount, 25 * amount)
    return veil(blur(np.asarray(dull), 0.15 * amount, rng), 215, streaks / 255 * 0.3)


def snow(picture: Picture, amount: float, rng: Generator) -> Picture:
    height, width = picture.shape[:2]
    unit = np.sqrt(height * width) / 400
    flakes = np.zeros((height, width), np.uint8)
    for x, y, size in rng.uniform(0, 1, (int(700 * amount), 3)):
        radius = round(unit * (0.6 + 3 * size**5))
        cv2.circle(flakes, (int(x * width), int(y * height)), radius, (230,), -1)
    falling = cv2.GaussianBlur(flakes, (0, 0), 0.3 + 0.6 * unit) / np.float32(255)
    bright = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) / np.float32(255)
    lying = np.clip((bright - 0.25) * 2, 0.1, 0.75) * amount
    return veil(_fade(picture, 0.7 * amount), (236, 239, 245), np.maximum(falling, lying))


def darkness(picture: Picture, amount: float, rng: Generator) -> Picture:
    """Less light and more sensor noise."""
    curve = 255 * (1 - 0.75 * amount) * np.linspace(0, 1, 256) ** (1 + 0.7 * amount)
    noise = rng.standard_normal((*picture.shape[:2], 1), np.float32) * 4 * amount
    return (curve.astype(np.float32)[picture] + noise).clip(0, 255).astype(np.uint8)


def blur(picture: Picture, amount: float, rng: Generator) -> Picture:
    sigma = amount * np.sqrt(picture.shape[0] * picture.shape[1]) / 160
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), max(sigma, 0.01)))


def occlusion(picture: Picture, amount: float, rng: Generator) -> Picture:
    """Dark specks, like leaves or dirt on the lens, over up to a third of the picture."""
    height, width = picture.shape[:2]
    grid = rng.uniform(0, 1, (96, max(1, 96 * width // height))).astype(np.float32)
    field = cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC)
    return veil(picture, (48, 52, 40), field < np.quantile(field[::3, ::3], amount / 3))


EFFECTS: dict[str, Effect] = {
    effect.__name__: effect for effect in (fog, rain, snow, darkness, blur, occlusion)
}


def apply_effects(picture: Picture, amounts: Mapping[str, float], seed: int = 0) -> Picture:
    """Apply the named effects. Each has its own generator, so one slider does not move another."""
    for number, (name, effect) in enumerate(EFFECTS.items()):
        if amounts.get(name, 0) > 0:
            picture = effect(picture, amounts[name], np.random.default_rng([seed, number]))
    return picture
