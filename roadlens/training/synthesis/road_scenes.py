"""What a dashcam sees and the road data lacks, drawn with the help of a picture's road mask."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.media.photo import Picture
from roadlens.training.synthesis.augment import log_uniform, recompress

Masked = tuple[Picture, np.ndarray]  # a picture and its mask, in which the road is 1
LAMPS = np.array([(1, 0.62, 0.25), (1, 0.75, 0.45), (1, 0.93, 0.75), (0.85, 0.95, 1)], np.float32)
WARMER = np.array([1, 0, -1.4], np.float32)
GLARE = np.vstack([LAMPS, [(1, 0.15, 0.1), (0.2, 1, 0.7)]]).astype(np.float32)


def _bytes(values: np.ndarray) -> Picture:
    return values.clip(0, 255).astype(np.uint8)


def _noise(shape: tuple[int, ...], rows: int, columns: int, rng: Generator) -> np.ndarray:
    """Smooth H x W x 1 noise with about that many bumps."""
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]))[:, :, None]


def _bump(length: int, centre: float, spread: float) -> np.ndarray:
    return np.exp(-(((np.arange(length, dtype=np.float32) - float(centre)) / float(spread)) ** 2))


def _horizon(mask: np.ndarray) -> int:
    """The road's first row."""
    rows = (mask == 1).any(1)
    return int(rows.argmax()) if rows.any() else len(mask) // 2


def _below(mask: np.ndarray, row: float, softness: float) -> np.ndarray:
    """H x 1 x 1 weights that rise from 0 to 1 under a row."""
    rows = np.arange(len(mask), dtype=np.float32)[:, None, None]
    return ((rows - float(row)) / float(softness * len(mask))).clip(0, 1)


def paved(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """The ground beside the road takes its colour, so that only kerbs and texture part them."""
    if (mask == 1).mean() < 0.05:
        return picture, mask
    road = np.array(cv2.mean(picture, (mask == 1).astype(np.uint8))[:3], np.float32)
    beside = (mask != 1).astype(np.float32)
    reach = int(rng.integers(15, 50)), int(rng.integers(7, 20))
    usual = cv2.blur(picture * beside[:, :, None], reach)
    usual /= cv2.blur(beside, reach)[:, :, None] + 1e-3
    alike = picture * (road * rng.uniform(0.85, 1.2) + 8) / (usual + 8)
    near = (6 * cv2.blur(1 - beside, (121, 41))).clip(0, 1) * beside
    cover = near[:, :, None] * _below(mask, _horizon(mask), 0.08) * rng.uniform(0.7, 1)
    return _bytes(picture + (alike - picture) * cover), mask


def wet(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """The ground, pavements too, mirrors what stands above it."""
    height, horizon = len(picture), _horizon(mask)
    rows = (2 * horizon - np.arange(height)).clip(0, height - 1)
    mirrored = cv2.blur(picture[rows], (int(rng.integers(1, 5)), int(rng.integers(3, 25))))
    puddles = 1 + 0.45 * _noise(mask.shape, int(rng.integers(6, 50)), 6, rng)
    ground = _below(mask, horizon, 0.05)
    shine = (rng.uniform(0.15, 0.55) * puddles * ground).clip(0, 0.9)
    dark = picture * (1 - rng.uniform(0, 0.5) * ground)
    return _bytes(dark + (mirrored - dark) * shine), mask


def snowy_verges(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """Snow lies beside a road that has been cleared."""
    if (mask == 1).mean() < 0.05:
        return picture, mask
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[:, :, None].astype(np.float32)
    beside = cv2.blur((mask != 1).astype(np.float32), (3, 3))[:, :, None]
    near = cv2.blur((mask == 1).astype(np.float32), (71, 31))[:, :, None]
    lumps = _noise(mask.shape, 40, 40, rng) + _noise(mask.shape, 8, 8, rng)
    ground = _below(mask, _horizon(mask) - 4, 0.05)
    cover = (rng.uniform(-0.3, 1) + 2 * near + 0.2 * lumps + (grey - 80) / 70).clip(0, 0.92)
    cover *= (grey / 45).clip(0, 1)  # not on tyres
    white = rng.uniform(150, 235) * np.array([0.96, 0.98, 1.03], np.float32) + 5 * lumps
    dull = (grey + (picture - grey) * rng.uniform(0.3, 0.8)) * (1 - rng.uniform(0, 0.3) * ground)
    return _bytes(dull + (white - dull) * (cover * ground * beside)), mask


def night(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """A dark sky, pools of lamplight, the car's own headlights, glare and sensor noise."""
    height, width = mask.shape
    horizon = _horizon(mask)
    scene = picture.astype(np.float32)
    bright = cv2.blur(picture.max(2), (3, 3))[:, :, None].astype(np.float32)
    above = 1 - _below(mask, horizon - 0.12 * height, 0.14)
    scene *= 1 - above * ((bright - 110) / 70).clip(0, 1) * rng.uniform(0.8, 0.97)
    lamp = LAMPS[rng.integers(len(LAMPS))]
    light = np.zeros((height, width, 3), np.float32) + lamp * log_uniform(rng, 0.08, 0.6)

    def spot(x: float, y: float, wide: float, tall: float, colour: np.ndarray) -> np.ndarray:
        across = _bump(width, x * width, wide * width)[:, None] * colour.astype(np.float32)
        return _bump(height, y, tall * height)[:, None, None] * across

    for _ in range(rng.integers(4)):
        place = rng.random(), rng.uniform(0.7 * horizon, height)
        light += spot(*place, rng.uniform(0.1, 0.4), rng.uniform(0.06, 0.3), lamp * rng.random())
    if rng.random() < 0.7:
        beam = LAMPS[rng.integers(2, 4)] * rng.uniform(0.3, 1)
        light += spot(rng.uniform(0.4, 0.6), (horizon + 2 * height) / 3, 0.3, 0.18, beam)
    scene *= light
    scene *= min(rng.uniform(25, 110) / (float(scene[height // 2 :].mean()) + 1), 4)  # exposure
    glare = np.zeros_like(scene)
    for _ in range(rng.integers(9)):
        x, y = int(rng.random() * width), int(horizon * (1 - rng.random() ** 2))
        colour = GLARE[rng.integers(len(GLARE))] * 600
        cv2.circle(glare, (x, y), int(rng.integers(1, 5)), colour.tolist(), -1)
        if rng.random() < 0.25:  # its streak on wet ground
            end = x, int(rng.uniform(horizon, height))
            cv2.line(glare, (x, horizon), end, (colour * rng.uniform(0.05, 0.25)).tolist(), 4)
    scene += cv2.blur(glare, (3, 3)) + cv2.blur(cv2.blur(glare, (19, 19)), (19, 19))
    grain = _noise(mask.shape, height // 2, width // 2, rng) * rng.uniform(0, 4)
    return _bytes(scene + grain + rng.uniform(0, 14)), mask


def deep_night(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """Night as a small camera records it: lamps of mixed colours, shadows, mottle and smear."""
    height, width = mask.shape
    scene = night(picture, mask, rng)[0].astype(np.float32)
    pools = rng.uniform(0, 0.5) * _noise(mask.shape, int(rng.integers(4, 12)), 4, rng)
    warmth = _noise(mask.shape, 5, 4, rng) * rng.uniform(0, 0.25) * WARMER
    scene *= np.exp(pools + warmth + rng.normal(0, 0.08, 3).astype(np.float32))
    if rng.random() < 0.5:  # of trees and poles, flattened by the low view
        shade = _noise(mask.shape, int(rng.integers(8, 40)), int(rng.integers(3, 9)), rng)
        shade = ((shade - rng.uniform(0, 0.8)) * rng.uniform(2, 10)).clip(0, 1)
        scene *= 1 - rng.uniform(0.2, 0.6) * shade * _below(mask, _horizon(mask), 0.05)
    if rng.random() < 0.4:  # no headlight reaches the nearest ground
        scene *= 1 - rng.uniform(0.3, 0.8) * _below(mask, rng.uniform(0.55, 0.8) * height, 0.25)
    coarse = int(rng.integers(2, 9))
    mottle = rng.standard_normal((height // coarse + 1, width // coarse + 1, 3), np.float32)
    scene += cv2.resize(mottle, (width, height)) * rng.uniform(0, 3.5)
    smeared = cv2.blur(_bytes(scene), (int(rng.choice([1, 1, 3])), int(rng.choice([1, 1, 3]))))
    return recompress(np.asarray(smeared), rng, 45), mask


def bonnet(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """The camera's own car, as a curved bonnet that mirrors the scene or a dark dashboard."""
    height, width = mask.shape
    across = np.linspace(-1, 1, width) + rng.normal(0, 0.15)
    edge = rng.uniform(0.72, 0.95) + rng.uniform(-0.06, 0.12) * across**2
    under = np.linspace(0, 1, height)[:, None] - edge - rng.normal(0, 0.02) * across
    depth = under.astype(np.float32)[:, :, None]
    paint = log_uniform(rng, 10, 220) * np.exp(rng.normal(0, rng.choice([0.04, 0.4]), 3))
    body = paint.astype(np.float32) * (1 + 0.15 * _noise(mask.shape, 14, 3, rng))
    body += (cv2.blur(picture, (15, 7)) - body) * rng.uniform(0, 0.45)
    body *= np.where(abs(depth - rng.uniform(0, 0.1)) < rng.uniform(0, 0.03), 0.3, 1)  # a wiper
    cover = (depth * height / rng.uniform(1, 5) + 0.5).clip(0, 1)
    return _bytes(picture + (body - picture) * cover), mask * (depth[:, :, 0] < 0)


def verge(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """Grass lies before the road, as for someone who stands beside it.

    It may be parched, but is never bare earth, which could be an unpaved road.
    """
    height, width = mask.shape
    far = _horizon(mask) / height
    across = np.linspace(-1, 1, width, dtype=np.float32)[:, None]
    edge = far + (1 - far) * (rng.uniform(0.3, 0.9) + rng.normal(0, 0.2) * across)
    depth = np.linspace(0, 1, height, dtype=np.float32)[:, None, None] - edge
    depth += _noise(mask.shape, 30, 40, rng) * rng.uniform(0, 0.01)
    grass, hay = np.array([(0.75, 1, 0.4), (1.08, 1, 0.55)], np.float32)
    patches = (rng.uniform(-0.4, 0.9) + 0.3 * _noise(mask.shape, 14, 6, rng)).clip(0, 1)
    tufts = sum(_noise(mask.shape, height // n + 1, width // n + 1, rng) for n in (1, 3, 9))
    light = float(picture[height // 2 :].mean()) * rng.uniform(0.55, 1.25)
    ground = (grass + (hay - grass) * patches) * (1 + rng.uniform(0.05, 0.16) * tufts) * light
    if rng.random() < 0.4:  # a kerb
        ground = np.where(depth < rng.uniform(0.01, 0.04), 1.3 * light * (1 + 0.04 * tufts), ground)
    cover = (depth * height + 0.5).clip(0, 1)
    return _bytes(picture + (ground - picture) * cover), mask * (depth[:, :, 0] < 0)


def sidelong(mask: np.ndarray, rng: Generator) -> tuple[slice, slice]:
    """The part of a dashcam's picture that someone on the pavement would frame.

    The road crosses it from one side, and may be only a strip along the bottom.
    """
    height, width = mask.shape
    horizon, wide = _horizon(mask), int(width * rng.uniform(0.35, 0.7)) + 1
    bottom = horizon + int((height - horizon) * rng.uniform(0.2, 1)) + 1
    top = max(0, bottom - int(wide * rng.uniform(0.7, 1.4)) - 1)
    return slice(top, bottom), slice(wide) if rng.random() < 0.5 else slice(-wide, None)


def bars(picture: Picture, mask: np.ndarray, rng: Generator) -> Masked:
    """Black or white over two opposite edges, as in a screenshot."""
    axis, covered = int(rng.integers(2)), np.ones(mask.shape, bool)
    first, last = (rng.uniform(0, 0.25, 2) * mask.shape[axis]).astype(int)
    np.moveaxis(covered, axis, 0)[first : mask.shape[axis] - last] = False
    colour = np.uint8(rng.choice([0, 0, 255]))
    return np.where(covered[:, :, None], colour, picture), mask * ~covered


SCENES: dict[str, Callable[[Picture, np.ndarray, Generator], Masked]] = {
    draw.__name__: draw
    for draw in (paved, wet, snowy_verges, verge, bonnet, night, deep_night, bars)
}
