"""Drawn pictures that have no weather: what the outdoor gate must refuse, besides rooms."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.drawing.effects import veil
from roadlens.media.photo import Picture

Colour = list[float]
LETTERS = np.array(
    list(string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + " " * 24)
)
SKIN = np.array([(245, 205, 180), (225, 170, 135), (185, 125, 90), (130, 85, 60), (85, 55, 40)])
HAIR = np.array([(20, 16, 15), (65, 42, 28), (120, 80, 45), (200, 165, 105), (175, 172, 170)])


def _colour(rng: Generator) -> Colour:
    """Mostly near black, white or grey, as made things are."""
    grey = rng.choice([0, 255, rng.uniform(0, 40), rng.uniform(215, 255), rng.uniform(0, 255)])
    return (grey + rng.normal(0, rng.choice([0, 6, 80]), 3)).clip(0, 255).tolist()


def _ink(paper: Colour, rng: Generator) -> Colour:
    level = rng.uniform(0, 90) if np.mean(paper) > 120 else rng.uniform(170, 255)
    return (level + rng.normal(0, rng.choice([0, 0, 70]), 3)).clip(0, 255).tolist()


def _flat(colour: Colour, width: int, height: int) -> Picture:
    return np.tile(np.array(colour, np.uint8), (height, width, 1))


def _shaded(picture: Picture, unevenness: float, bumps: int, rng: Generator) -> Picture:
    coarse = rng.normal(1, unevenness, (bumps, bumps)).astype(np.float32)
    light = cv2.resize(coarse, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return (picture * light[:, :, None]).clip(0, 255).astype(np.uint8)


def write(
    picture: Picture, x: int, y: int, letters: int, tall: float, ink: Colour, rng: Generator
) -> None:
    """A line of random letters, in place."""
    text = "".join(rng.choice(LETTERS, max(letters, 1)))
    cv2.putText(
        picture, text, (x, y), int(rng.integers(5)), tall / 22, ink, 1 + int(tall / 16), cv2.LINE_AA
    )


def blank(width: int, height: int, rng: Generator) -> Picture:
    """A plain frame, a gradient, or a covered lens."""
    picture = _flat(_colour(rng), width, height)
    if rng.random() < 0.25:
        ends = np.array([[_colour(rng)], [_colour(rng)]], np.uint8)
        picture = np.asarray(
            cv2.resize(np.rot90(ends, int(rng.integers(4))).copy(), (width, height))
        )
    if rng.random() < 0.4:
        grain = rng.standard_normal(picture.shape, np.float32) * rng.uniform(0, 5)
        picture = (_shaded(picture, 0.04, 2, rng) + grain).clip(0, 255).astype(np.uint8)
    return picture


def noise(width: int, height: int, rng: Generator) -> Picture:
    """Static, blotches or a test pattern."""
    grain = (
        rng.choice([1, 1, 2, 4, 12, 50], 2)
        if rng.random() < 0.3
        else [rng.choice([1, 1, 2, 5, 20])] * 2
    )
    shape = int(height // grain[0]) + 1, int(width // grain[1]) + 1, int(rng.choice([1, 3]))
    values = 128 + (rng.random(shape, np.float32) - 0.5) * rng.choice([255, 255, 120, 900])
    values = np.broadcast_to(values.clip(0, 255).astype(np.uint8), (*shape[:2], 3)).copy()
    smooth = int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_CUBIC]))
    return np.asarray(cv2.resize(values, (width, height), interpolation=smooth))


def document(width: int, height: int, rng: Generator) -> Picture:
    """A page of text, at times ruled, and at times photographed on a desk."""
    paper = (rng.uniform(205, 255) - rng.uniform(0, 1) ** 3 * np.array([0, 10, 40])).tolist()
    paper = paper if rng.random() < 0.8 else _colour(rng)
    page, ink = _flat(paper, width, height), _ink(paper, rng)
    tall, margin = 4 * 6 ** rng.random() ** 1.5, int(width * rng.uniform(0.02, 0.15))
    ruled, end = rng.random() < 0.2, height * min(rng.uniform(0.2, 2), 1)
    for y in np.arange(margin + tall, end, tall * rng.uniform(1.5, 2.4)).astype(int).tolist():
        if rng.random() < 0.88:
            length = (width - 2 * margin) * min(rng.uniform(0.2, 3), 1)
            write(page, margin, y, int(length / tall * 1.4), tall, ink, rng)
        if ruled:
            cv2.line(page, (margin, y + 3), (width - margin, y + 3), (150, 150, 170))
    if rng.random() < 0.35:
        corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
        moved = corners + (corners.mean(0) - corners) * rng.uniform(0, 0.35, (4, 2))
        view = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
        page = np.asarray(
            cv2.warpPerspective(page, view, (width, height), borderValue=_colour(rng))
        )
        page = _shaded(page, 0.12, 3, rng)
    return page


def screenshot(width: int, height: int, rng: Generator) -> Picture:
    """Panels, buttons, icons, labels and charts."""
    picture = _flat(_colour(rng), width, height)
    for _ in range(rng.integers(1, 14)):
        x1, x2 = sorted((rng.uniform(-0.3, 1.3, 2) * width).clip(0, width - 1).astype(int).tolist())
        y1 = int(rng.integers(height))
        y2, colour = y1 + int(height * rng.random() ** 2) + 8, _colour(rng)
        cv2.rectangle(picture, (x1, y1), (x2, y2), colour, int(rng.choice([-1, -1, 1])))
        tall, ink, kind = rng.uniform(4, 14), _ink(colour, rng), rng.random()
        if kind < 0.15:
            points = np.stack([np.linspace(x1, x2, 12), rng.uniform(y1, y2, 12)], 1).astype(
                np.int32
            )
            cv2.polylines(picture, [points], False, rng.uniform(0, 255, 3).tolist(), 2, cv2.LINE_AA)
            continue
        for y in range(y1 + int(1.5 * tall), min(y2, height), int(tall * rng.uniform(2, 5))):
            if kind < 0.3:
                for x in range(x1 + 15, x2, int(4 * tall)):
                    cv2.circle(
                        picture, (x, y), int(tall), rng.uniform(0, 255, 3).tolist(), -1, cv2.LINE_AA
                    )
            else:
                write(picture, x1 + 6, y, int((x2 - x1) / tall * rng.random()), tall, ink, rng)
    return picture


def portrait(width: int, height: int, rng: Generator) -> Picture:
    """A head and shoulders before a plain backdrop."""
    backdrop = _shaded(_flat(_colour(rng), width, height), rng.uniform(0, 0.15), 3, rng)
    figure, unit = backdrop.copy(), min(width, height) * rng.uniform(0.13, 0.33)
    centre = np.array([width, height]) * rng.normal((0.5, 0.4), 0.05)
    covered = np.zeros((height, width), np.uint8)

    def oval(
        x: float, y: float, wide: float, tall: float, colour: np.ndarray, tilt: float = 0
    ) -> None:
        """Lengths are in half heights of the head, from its centre."""
        at = (centre + unit * np.array([x, y])).astype(int).tolist()
        axes = max(1, int(unit * wide)), max(1, int(unit * tall))
        cv2.ellipse(figure, at, axes, tilt, 0, 360, colour.clip(0, 255).tolist(), -1, cv2.LINE_AA)
        cv2.ellipse(covered, at, axes, tilt, 0, 360, (255,), -1, cv2.LINE_AA)

    skin, hair = (tones[rng.integers(5)] * rng.normal(1, 0.05, 3) for tones in (SKIN, HAIR))
    length, turn = rng.choice([0, 0, 0.3, 0.7]), rng.normal(0, 0.08)
    oval(0, length - 0.3, 0.85 + 0.3 * length, 0.9 + length, hair)
    oval(0, 3.6, rng.uniform(1.8, 2.4), 2.4, np.array(_colour(rng)))
    oval(0, 1.5, 0.45, rng.uniform(0.3, 1.2), np.array(_colour(rng)))
    oval(0, 0.95, 0.38, 0.55, skin * 0.8)
    oval(0, 0.05, 0.72, 0.92, skin)
    oval(rng.normal(0, 0.15), -0.8, 0.65, 0.28, hair, rng.normal(0, 15))
    for x in (turn - 0.3, turn + 0.3):
        oval(x, -0.1, 0.2, 0.13, skin * 0.82)
        oval(x, -0.26, 0.18, 0.03, hair)
        oval(x, -0.08, 0.13, 0.05, skin * 0.4 + 120)
        oval(x, -0.08, 0.06, 0.06, hair * 0.4)
    oval(turn, 0.28, 0.14, 0.06, skin * 0.7)
    oval(turn, 0.55, 0.25, rng.uniform(0.05, 0.11), skin * (0.8, 0.5, 0.55))
    oval(turn, 0.54, 0.17, rng.uniform(0, 0.04), np.full(3, rng.choice([70, 225])))
    figure = np.asarray(cv2.GaussianBlur(figure, (0, 0), unit * rng.uniform(0.008, 0.03)))
    for bumps, unevenness in ((5, 0.16), (24, 0.07), (120, 0.05)):
        figure = _shaded(figure, unevenness * rng.random(), bumps, rng)
    return veil(backdrop, figure, covered / 255)


def in_a_studio(picture: Picture, rng: Generator) -> Picture:
    """A blob cut from a photo, before a plain backdrop: a thing with a real thing's texture."""
    height, width = picture.shape[:2]
    bumps = np.pad(rng.uniform(0.3, 1, (3, 3)), 1).astype(np.float32)
    blob = cv2.resize(bumps, (width, height), interpolation=cv2.INTER_CUBIC)
    return veil(blank(width, height, rng), picture, ((blob - 0.45) * 30).clip(0, 1))


NON_SCENES: dict[str, Callable[[int, int, Generator], Picture]] = {
    draw.__name__: draw for draw in (blank, noise, document, screenshot, portrait)
}


def non_scene(kind: str, rng: Generator) -> Picture:
    """One of `NON_SCENES`, of a random shape."""
    width, height = rng.integers(240, 480, 2).tolist()
    return NON_SCENES[kind](width, height, rng)
