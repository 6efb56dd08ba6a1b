"""Crops as the reader gets them: through a box of the finder's, which is a little off."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.random import Generator

from modeling.signs_fast import MARGIN
from roadlens.media.photo import Picture
from roadlens.signs import family, split_number
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.cutouts import NOT_A_SIGN, Cutout, paste, random_pose
from roadlens.training.synthesis.sign_bank import SignBank, is_sign
from roadlens.training.synthesis.wear import worn
from roadlens.training.synthesis.windows import degrade, mount
from zoo.runtime import ops

# Shape and colour tell these signs apart, however blurred they are.
KNOWN_FROM_AFAR = ("ps", "pg", "pn", "pne", "pnl", "pb", "w45", "w55", "stop-ahead", "yield-ahead")


@dataclass(frozen=True)
class Crop:
    """A picture, a box in it, and what that box holds."""

    picture: Picture
    box: np.ndarray
    code: str

    def fractions(self) -> np.ndarray:
        height, width = self.picture.shape[:2]
        return self.box / (width, height, width, height)


def with_surroundings(picture: Picture, box: np.ndarray, code: str) -> Crop:
    """A place in a real picture, with as much again around it."""
    size = box[2:] - box[:2]
    window = np.concatenate([box[:2] - size / 2, box[2:] + size / 2]).round().astype(int)
    window[2:] = np.maximum(window[2:], window[:2] + 1)
    side = int(np.clip(2 * size.max(), 16, 128))
    surround = ops.cut(torch.from_numpy(picture), window.tolist(), side).numpy().copy()
    scale = side / np.tile(window[2:] - window[:2], 2)
    return Crop(surround, (box - np.tile(window[:2], 2)) * scale, code)


def jittered_window(box: np.ndarray, rng: Generator) -> tuple[int, int, int, int]:
    """The window that the reader would get if the finder's box were a little off."""
    x1, y1, x2, y2 = box.tolist()
    dx, dy, dw, dh = rng.normal(0, (0.02, 0.04, 0.075)[rng.integers(3)], 4).tolist()
    zoom = rng.normal(0, 0.04)
    x, y = (x1 + x2) / 2 + dx * (x2 - x1), (y1 + y2) / 2 + dy * (y2 - y1)
    w = max((x2 - x1) * math.exp(1.3 * dw + zoom) * MARGIN / 2, 2)
    h = max((y2 - y1) * math.exp(1.3 * dh + zoom) * MARGIN / 2, 2)
    return round(x - w), round(y - h), round(x + w), round(y + h)


def real_crop(place: Crop, rng: Generator) -> Crop:
    """A new view of what `with_surroundings` kept."""
    x1, y1, x2, y2 = (max(0, edge) for edge in jittered_window(place.box, rng))
    picture = augment.recolour(place.picture[y1:y2, x1:x2], 0.8, rng)
    if not is_sign(place.code) and rng.random() < 0.5:
        picture = np.asarray(cv2.flip(picture, 1))
    if place.code == NOT_A_SIGN and rng.random() < 0.35:
        picture = _another_thing(picture, rng)
    return Crop(picture, place.box - (x1, y1, x1, y1), place.code)


def _another_thing(picture: Picture, rng: Generator) -> Picture:
    """A thing that is no sign, turned or in other colours, so that it is not just learnt by heart."""
    picture = np.rot90(picture, int(rng.integers(4)) * (rng.random() < 0.6))
    channels = rng.permutation(3) if rng.random() < 0.5 else np.arange(3)
    return augment.recolour(np.ascontiguousarray(picture[:, :, channels]), 1.0, rng)


def pasted_crop(
    bank: SignBank, cutout: Cutout, size: float, rng: Generator, whole: bool = False
) -> Crop:
    """A cutout of about `size` px on a background. Unless `whole`, part of it is at times lost."""
    if not cutout.drawn:
        size = min(len(cutout.picture), 64 if rng.random() < 0.6 else 1.3 * size)
        if rng.random() < 0.08:  # drawings are worn when they are painted
            cutout = replace(cutout, picture=worn(cutout.picture, rng))
    pose = random_pose(cutout, max(size, 8), rng)
    x1, y1, x2, y2 = jittered_window(pose.box, rng)
    pose = pose.moved(-x1, -y1)
    canvas = bank.patch(x2 - x1, y2 - y1, rng)
    if rng.random() < 0.04:  # on a page or a screen
        canvas[:] = (255, 255, 235, 0)[rng.integers(4)]
    if not cutout.drawn and rng.random() < 0.25:  # it fills the picture
        paste(canvas, augment.recolour(cutout.picture, 0.7, rng), pose.matrix, None)
    else:
        if rng.random() < 0.15:  # a neighbour on the same pole or gantry
            other = bank.sign(rng) if rng.random() < 0.6 else bank.decoy(rng)
            right, down = ((0, 1), (0, 1), (0, -1), (1, 0), (-1, 0))[rng.integers(5)]
            beside = random_pose(other, size, rng)
            beside = beside.moved(1.05 * size * right - x1, 1.05 * size * down - y1)
            paste(canvas, other.picture, beside.matrix, other.alpha)
        mount(canvas, cutout, pose, rng)
    crop, chance = Crop(canvas, pose.box, cutout.code), rng.random()
    if chance < 0.06:
        _branch_in_front(canvas, rng)
    elif chance < 0.12 and cutout.drawn and not whole:
        return _beyond_reading(crop, cutout, rng)
    return _cut_off(crop, bank, rng) if chance > 0.91 and not whole else crop


def loose_crop(bank: SignBank, size: float, rng: Generator) -> Crop:
    """A poster, or a whole assembly, with a sign somewhere in it. The sign has a box of its own."""
    side = int(size) + 16
    picture, sign = bank.patch(side, side, rng), bank.sign(rng)
    pose = random_pose(sign, side * rng.uniform(0.3, 0.58), rng)
    mount(picture, sign, pose.moved(*rng.uniform(0.38, 0.62, 2) * side), rng)
    frame = Cutout.shaped(picture, NOT_A_SIGN, "square", 1.0, drawn=True)
    return pasted_crop(bank, frame, side, rng, whole=True)


def _branch_in_front(canvas: Picture, rng: Generator) -> None:
    height, width = canvas.shape[:2]
    start, end = (rng.uniform(-0.2, 1.2, (2, 2)) * (width, height)).astype(int).tolist()
    colour = (rng.uniform(20, 150) * rng.uniform(0.7, 1, 3)).tolist()
    cv2.line(canvas, start, end, colour, max(1, int(height * rng.uniform(0, 0.09))), cv2.LINE_AA)


def _beyond_reading(crop: Crop, cutout: Cutout, rng: Generator) -> Crop:
    """So far off or out of focus that its symbol is a blot: the sign is its family's unknown.

    This holds for warnings and prohibitions on their usual plates. Others stay as they are.
    """
    unknown = family(crop.code)
    is_oblong = len(cutout.outline) < 6 or abs(cutout.aspect - 1) > 0.2
    if unknown not in ("wo", "po") or crop.code in KNOWN_FROM_AFAR or is_oblong:
        return crop
    if unknown == "po" and rng.random() < 0.6:  # they are more, and their blots are less alike
        return crop
    if crop.picture.std() < 30:  # nothing would be left to show that it is a sign
        return crop
    size = float((crop.box[2:] - crop.box[:2]).mean())
    blurred = cv2.GaussianBlur(crop.picture, (0, 0), size * rng.uniform(0.068, 0.098))
    return Crop(np.asarray(blurred), crop.box, str(unknown))


def _cut_off(crop: Crop, bank: SignBank, rng: Generator) -> Crop:
    """The picture's edge, or something in front, takes one side of the sign.

    If it takes part of a number, the sign is unknown: half of a 50 must not be read as 5.
    """
    side = (0, 1, 1, 2, 3, 3)[rng.integers(6)]  # top, right, bottom, left
    lost = rng.uniform(0.08, 0.28) if rng.random() < 0.55 else rng.uniform(0.28, 0.58)
    turned = np.rot90(crop.picture, side)
    edge = int(len(turned) * lost)
    if edge and rng.random() < 0.3:
        turned[:edge] = bank.patch(turned.shape[1], edge, rng)
    else:
        turned[:edge] = turned[edge]  # as `ops.cut` fills what lies outside the picture
    unreadable = split_number(crop.code)[1] and lost > (0.36 if side % 2 else 0.45)
    code = str(family(crop.code)) if unreadable else crop.code
    if lost < 0.28 or rng.random() < 0.5:
        return Crop(crop.picture, crop.box, code)
    # The finder may also box only the part that shows.
    gone = int(0.85 * edge)
    picture = np.ascontiguousarray(np.rot90(turned[gone:], -side))
    left, top = gone * (side == 3), gone * (side == 0)
    height, width = picture.shape[:2]
    box = (crop.box - (left, top, left, top)).clip(0, (width, height, width, height))
    return Crop(picture, box, code)


def as_photographed(picture: Picture, corrupted: float, rng: Generator) -> Picture:
    # A tiny sign has little to lose, and a smudge that is labelled as a sign teaches false alarms.
    if rng.random() < corrupted * (1 if len(picture) > 22 else 0.5):
        picture = augment.corrupt(picture, len(picture) / MARGIN, rng)
    return degrade(picture, 0.9 if len(picture) > 22 else 0.5, rng)
