"""Drawing a symbol in strokes. A point is a complex number: x to the right, and y down."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

CANVAS, UNIT = 144, 72  # px; so the canvas reaches from -0.5 to 1.5


def arc(centre: complex, radius: float, start: float, end: float) -> np.ndarray:
    """Points on a circle, between two angles in degrees, clockwise from the right."""
    return centre + radius * np.exp(1j * np.radians(np.linspace(start, end, 9)))


def heading(degrees: float) -> complex:
    """A step of length 1, turned clockwise from straight up."""
    return complex(np.exp(1j * np.radians(degrees - 90)))


class Pen:
    """One country's hand: a weight of stroke and a kind of arrowhead."""

    def __init__(self, rng: Generator) -> None:
        self.rng, self.mask = rng, np.zeros((CANVAS, CANVAS), np.uint8)
        self.red = np.zeros_like(self.mask)  # what is drawn in red, whatever the plate
        self.width = self.between(0.09, 0.23)
        self.head_width = self.width * self.between(1.3, 1.9) + self.between(0.07, 0.17)
        self.head_length = self.head_width * self.between(0.65, 1.1)
        self.barb = self.between(0, 0.3) * self.at_times(0.5)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def at_times(self, chance: float) -> bool:
        return self.rng.random() < chance

    def thinner(self, share: float) -> None:
        self.width *= share
        self.head_width *= share
        self.head_length *= share

    def fill(self, points: ArrayLike, ink: int = 255) -> None:
        places = (np.asarray(points, complex) + 0.5 + 0.5j) * UNIT * 16
        corners = places.view(float).reshape(-1, 2).astype(np.int32)
        cv2.fillPoly(self.mask, [corners], (ink,), cv2.LINE_AA, 4)

    def disc(self, centre: complex, radius: float, ink: int = 255) -> None:
        x, y = (round((along + 0.5) * UNIT * 16) for along in (centre.real, centre.imag))
        cv2.circle(self.mask, (x, y), round(radius * UNIT * 16), (ink,), -1, cv2.LINE_AA, 4)

    def line(self, *parts: ArrayLike, weight: float = 1) -> None:
        """Through points and runs of points, with square ends and sharp corners."""
        points = np.hstack(parts).astype(complex)
        steps = np.diff(points)
        steps /= np.abs(steps) + 1e-9
        before, after = np.append(steps[0], steps), np.append(steps, steps[-1])
        mitres = 2j * (before + after) / np.maximum(np.abs(before + after) ** 2, 0.8)
        aside = mitres * self.width * weight / 2
        self.fill(np.append(points + aside, (points - aside)[::-1]))

    def head(self, base: complex, direction: complex) -> None:
        along = direction / abs(direction)
        wing = along * (0.5j * self.head_width - self.barb * self.head_length)
        other = along * (-0.5j * self.head_width - self.barb * self.head_length)
        tip = base + along * self.head_length * (1 - self.barb / 2)
        self.fill([base - 0.02 * along, base + wing, tip, base + other])

    def arrow(self, *parts: ArrayLike) -> None:
        """A line with a head beyond its last point."""
        points = np.hstack(parts).astype(complex)
        self.line(points)
        self.head(points[-1], points[-1] - points[-2])

    def road(self, *parts: ArrayLike, pointed: bool) -> None:
        (self.arrow if pointed else self.line)(*parts)

    def limb(self, *joints: complex, width: float) -> None:
        """A stroke with round ends and joints."""
        places = (np.array(joints, complex) + 0.5 + 0.5j) * UNIT * 16
        points = places.view(float).reshape(-1, 2).astype(np.int32)
        thickness = max(1, round(width * UNIT))
        cv2.polylines(self.mask, [points], False, (255,), thickness, cv2.LINE_AA, 4)

    def in_red(self) -> None:
        """What has been drawn so far is red."""
        self.red = self.mask.copy()
