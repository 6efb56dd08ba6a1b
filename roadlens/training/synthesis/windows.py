"""Small training windows of real scenes, with signs pasted in."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.datasets.boxes import BoxedPicture
from roadlens.media.photo import Picture
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.cutouts import BOARD, Cutout, Pose, paste, random_pose, stencil
from roadlens.training.synthesis.sign_bank import BankSettings, SignBank, is_sign, load

BOARDS = [(235, 235, 232), (235, 235, 232), (240, 205, 40), (205, 228, 60), (25, 70, 165)]
BOARDS += [(20, 110, 75), (120, 122, 126), (25, 25, 28)]
# Sensor noise with a deviation of 32, drawn once: drawing it for each picture is slow.
_NOISE = np.random.default_rng(0).normal(0, 32, 400_000).clip(-127, 127).astype(np.int8)


class WindowSettings(BankSettings):
    side: int = 256
    pasted: tuple[int, int] = (0, 6)  # the fewest and the most signs tried per window
    empty: float = 0.0  # the share of windows that get none, and so show what real scenes do
    sizes: tuple[float, float] = (12, 110)  # their heights in px
    decoys: float = 0.15  # the share of them that are no signs
    harshness: float = 1.0  # scales how often a window gets bad weather, blur or noise


@dataclass
class Window:
    picture: Picture
    boxes: list[np.ndarray] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)  # "" for a thing that is no sign
    fully_labelled: bool = True  # if not, what lies outside the boxes may be a sign

    def is_free(self, box: np.ndarray) -> bool:
        x1, y1, x2, y2 = box.tolist()
        taken = (other.tolist() for other in self.boxes)
        return not any(
            a < x2 - 1 and b < y2 - 1 and c > x1 + 1 and d > y1 + 1 for a, b, c, d in taken
        )


def mount(canvas: Picture, cutout: Cutout, pose: Pose, rng: Generator) -> None:
    """Paste a cutout under another light. A sign at times gets a pole, or a board behind it."""

    def behind(left: float, top: float, width: float, height: float, colour: np.ndarray) -> None:
        place = pose.matrix @ np.array([[width, 0, left], [0, height, top], [0, 0, 1]])
        flat = np.full((24, 24, 3), colour.clip(0, 255), np.uint8)
        paste(canvas, flat, place, stencil("square"))

    if cutout.code and rng.random() < 0.35:
        behind(0.45, 0.5, 0.1, rng.uniform(1, 2), np.full(3, rng.uniform(40, 190)))
    if is_sign(cutout.code) and len(cutout.outline) > 5 and rng.random() < 0.15:
        edge, colour = rng.uniform(0.05, 0.25), np.array(BOARDS[rng.integers(len(BOARDS))])
        tall = 1 + 2 * edge + rng.uniform(0.3, 1) * (rng.random() < 0.6)
        behind(-edge, -edge, 1 + 2 * edge, tall, colour * rng.uniform(0.5, 1))
    whole = not cutout.drawn and rng.random() < 0.15  # with the corners that it was cut with
    alpha = stencil("square") if whole else cutout.alpha
    paste(canvas, augment.recolour(cutout.picture, 0.7, rng), pose.matrix, alpha)


def degrade(picture: Picture, harshness: float, rng: Generator) -> Picture:
    """What a camera and a codec do."""
    if rng.random() < 0.25 * harshness:
        picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.0)))
    if rng.random() < 0.2 * harshness:
        start = rng.integers(len(_NOISE) // 2)
        noise = np.resize(_NOISE[start : start + picture.size], picture.shape)
        picture = np.asarray(cv2.addWeighted(picture, 1, noise, rng.uniform(1, 6) / 32, 0, dtype=0))
    return augment.recompress(picture, rng, 35) if rng.random() < 0.5 * harshness else picture


def scene_window(bank: SignBank, settings: WindowSettings, rng: Generator) -> Window:
    """A window of a background: around one of its own signs a third of the time."""
    around = rng.random() < 0.3
    scene = bank.labelled[rng.integers(len(bank.labelled))] if around else bank.background(rng)
    picture = bank.pixels(scene)
    size = np.array(picture.shape[1::-1])
    scale = augment.log_uniform(rng, 0.5 if settings.harshness < 1 else 0.28, 1.4)
    centre = size * rng.uniform((0, 0.1), (1, 0.8))
    signs = [box for box, code in zip(scene.boxes, scene.labels, strict=True) if is_sign(code)]
    if around and signs:
        box = signs[rng.integers(len(signs))]
        scale = np.clip(augment.log_uniform(rng, *settings.sizes) / (box[3] - box[1]), 0.2, 2)
        centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.35, 0.35, 2) * settings.side / scale
    window = _cut_window(picture, scene, centre, scale, settings.side)
    window.fully_labelled = scene.path not in bank.partly_labelled
    return window


def _cut_window(
    picture: Picture, scene: BoxedPicture, centre: np.ndarray, scale: float, side: int
) -> Window:
    size = np.array(picture.shape[1::-1])
    span = np.minimum(round(side / scale), size.min())
    corner = np.clip(centre - span / 2, 0, size - span).astype(int)
    part = picture[corner[1] : corner[1] + span, corner[0] : corner[0] + span]
    if span > 1.6 * side:  # in two steps, which is smooth and far quicker than averaging areas
        part = np.asarray(cv2.resize(part, (2 * side, 2 * side)))
    window = Window(np.asarray(cv2.resize(part, (side, side))))
    ignored = [(box, BOARD) for box in scene.ignored]  # like a board, neither wanted nor wrong
    for box, code in [*zip(scene.boxes, scene.labels, strict=True), *ignored]:
        box = (box - corner[[0, 1, 0, 1]]) * side / span
        if (box[2:] > 0).all() and (box[:2] < side).all():
            window.boxes.append(box)
            window.codes.append(code)
    return window


def sign_windows(bank: SignBank, settings: WindowSettings, most: int = 120) -> list[Window]:
    """Validation that costs seconds: held-out scenes around their signs, then held-out crops."""
    windows = [
        _cut_window(load(scene.path), scene, (box[:2] + box[2:]) / 2, 1, settings.side)
        for scene in bank.val_scenes[:most]
        for box in scene.boxes[:2]
    ]
    rng, crops = (
        np.random.default_rng(0),
        sorted(bank.val_cutouts, key=lambda c: c.picture.sum() % 97),
    )
    per_side = settings.side // 80
    for start in range(0, len(crops), per_side**2) if per_side else ():
        window = Window(bank.patch(settings.side, settings.side, rng))
        for place, cutout in enumerate(crops[start : start + per_side**2]):
            centre = np.array(divmod(place, per_side)) * 80 + 40
            pose = random_pose(cutout, min(len(cutout.picture), 68), rng).moved(*centre)
            paste(window.picture, cutout.picture, pose.matrix, cutout.alpha)
            window.boxes.append(pose.box)
            window.codes.append(cutout.code)
        windows.append(window)
    return windows[:most]


def pasted_window(bank: SignBank, settings: WindowSettings, rng: Generator) -> Window:
    window = scene_window(bank, settings, rng)
    placed: list[tuple[Cutout, Pose]] = []
    count = rng.integers(settings.pasted[0], settings.pasted[1] + 1)
    count *= rng.random() >= settings.empty
    for size in sorted(augment.log_uniform(rng, *settings.sizes) for _ in range(count))[::-1]:
        cutout = bank.sign(rng) if rng.random() >= settings.decoys else bank.decoy(rng)
        if not cutout.drawn:  # a real sign is not blown up into a blur
            size = min(size, 2.2 * len(cutout.picture))
        if not placed and cutout.drawn and cutout.code and rng.random() < 0.1:
            size = settings.sizes[1] * rng.uniform(1.6, 3)  # so near that its parts fill cells
        pose = random_pose(cutout, size, rng)
        own = pose.box
        for attempt in range(8):
            spot = rng.uniform(0.2 * size, max(settings.side - 0.2 * size, size), 2)
            if attempt == 0 and window.boxes and rng.random() < 0.25:  # one under another
                above = window.boxes[-1]
                spot = np.array([(above[0] + above[2]) / 2, above[3] - own[1] + rng.uniform(0, 3)])
            box = own + spot[[0, 1, 0, 1]]
            if window.is_free(box):
                placed.append((cutout, pose.moved(*spot)))
                window.boxes.append(box)
                window.codes.append(cutout.code)
                break
    before = window.picture.copy()
    # Decoys reach past their boxes, and poles hang down: both go behind the signs.
    for cutout, pose in sorted(placed, key=lambda item: (bool(item[0].code), item[1].box[1])):
        mount(window.picture, cutout, pose, rng)
    for box in window.boxes[: -len(placed) or None]:  # no pole or board hides the scene's own signs
        x1, y1, x2, y2 = box.clip(0).astype(int)
        window.picture[y1:y2, x1:x2] = before[y1:y2, x1:x2]
    picture = augment.recolour(window.picture, 0.6, rng)
    if rng.random() < 0.15 * settings.harshness:
        picture = augment.bad_weather(picture, rng, 0.7)
    if settings.corrupted and rng.random() < settings.corrupted:
        picture = augment.corrupt(picture, rng.uniform(14, 36), rng)
    window.picture = degrade(picture, settings.harshness, rng)
    return window
