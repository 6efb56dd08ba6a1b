"""Drawn objects that have a sign's shape or colours: lamps, bolts, wheels, roofs and clothes."""

import cv2
import numpy as np

from roadlens.drawing.sign_art import OUTLINES, SIDE, Face
from roadlens.media.photo import Picture
from roadlens.training.synthesis import lettered_signs as lettered
from roadlens.training.synthesis.augment import log_uniform
from roadlens.training.synthesis.cutouts import NOT_A_SIGN, Cutout, stencil
from roadlens.training.synthesis.plates import as_cutout

LAMPS = [(255, 30, 20)] * 4 + [(255, 160, 40), (255, 240, 210), (40, 255, 180), (50, 70, 255)]
BRIGHT = ["red", "red", "blue", "yellow", "yellow", "orange", "white"]
_X, _Y = np.meshgrid(*[np.linspace(-1, 1, SIDE, dtype=np.float32)] * 2)


def centred(picture: Picture, alpha: np.ndarray, share: float) -> Cutout:
    """A square picture whose middle `share` is what the finder would box."""
    outline = (OUTLINES["square"] - 0.5) * share + 0.5
    return Cutout(picture, NOT_A_SIGN, alpha, outline, 1.0, drawn=True)


def _mottle(face: Face, cells: int) -> np.ndarray:
    """Smooth noise with a deviation of about 1."""
    grid = face.rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(grid, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _tinted(light: np.ndarray, colour: np.ndarray, ground: float = 0) -> Picture:
    planes = [cv2.convertScaleAbs(light, None, level, ground) for level in colour.tolist()]
    return np.asarray(cv2.merge(planes))


def _soft_edge(face: Face) -> np.ndarray:
    return cv2.convertScaleAbs(((1 - np.hypot(_X, _Y)) * face.rng.uniform(2, 10)).clip(0, 1) * 255)


def lamp(face: Face) -> Cutout:
    """A glow with a burnt-out core, a ring of tail light, or a traffic light in its hood."""
    rng = face.rng
    distance = np.hypot(_X * rng.uniform(0.8, 1.2), _Y) + _mottle(face, 6) * rng.uniform(0, 0.04)
    hollow = rng.uniform(0.2, 0.35) * (rng.random() < 0.25)
    away = np.abs(distance - hollow) / (0.1 if hollow else rng.uniform(0.25, 0.45))
    glow = np.exp(-(away ** rng.uniform(1.2, 6))) * log_uniform(rng, 0.8, 7)
    picture = _tinted(glow, np.array(face.any_of(LAMPS)))
    return centred(picture, _soft_edge(face), rng.uniform(0.4, 0.75))


def lamp_in_fog(face: Face) -> Cutout:
    """A halo on grey, with one or two paler cores."""
    rng, fog = face.rng, face.rng.uniform(40, 190)
    halo = np.exp(-((np.hypot(_X, _Y) / rng.uniform(0.3, 0.55)) ** rng.uniform(1.3, 3.5)))
    colour = (np.array(face.any_of(LAMPS[:5])) - fog) * rng.uniform(0.4, 1)
    picture = _tinted(halo, colour, fog)
    apart, core = face.any_of([0, 0, 0.15]), rng.uniform(0.08, 0.22)
    cores = np.exp(-((np.hypot((np.abs(_X) - apart) * rng.uniform(0.5, 1), _Y) / core) ** 2))
    picture = np.asarray(
        cv2.add(picture, _tinted(cores, np.array([1, 0.9, 0.7]) * rng.uniform(0, 200)))
    )
    alpha = stencil("square") if rng.random() < 0.6 else _soft_edge(face)
    return centred(picture, alpha, rng.uniform(0.4, 0.7))


def tail_light(face: Face) -> Cutout:
    """A red cluster on a car's body, with a paler lamp off its middle."""
    rng = face.rng
    face.plate("square", (face.any_of(["black", "black", "grey", "white", "blue"]), 1))
    corners = OUTLINES["square"] * 0.45 + 0.275 + rng.normal(0, 0.07, (4, 2))
    face.polygon(corners, "red")
    x, y = rng.uniform(0.38, 0.62, 2)
    face.disc(x, y, rng.uniform(0.04, 0.11), face.any_of(["white", "orange", "yellow", "black"]))
    soft = cv2.GaussianBlur(face.pixels, (0, 0), rng.uniform(0.8, 4))
    return centred(_shaded(face, np.asarray(soft), 0.25), stencil("square"), 0.55)


def _shaded(face: Face, picture: Picture, most: float) -> Picture:
    """With folds or dents, which a flat sign does not have."""
    depth = face.rng.uniform(0.3, 1) * most
    light = (0.9 + depth * _mottle(face, int(face.rng.integers(4, 14)))).clip(0.1)
    return np.asarray(cv2.multiply(picture, cv2.merge([light] * 3), dtype=cv2.CV_8U))


def bolt(face: Face) -> Cutout:
    """A bolt on a plate, with its washer, shadow and rust, or a speck on the lens."""
    rng = face.rng
    ground = face.any_of(["white", "white", "white", "yellow", "yellow", "red", "blue", "grey"])
    face.plate("square", (ground, 1))
    face.paint["rust"] = (np.array([120, 70, 45]) * rng.uniform(0.25, 1.2)).tolist()
    face.paint["shade"] = (np.array(face.paint[ground]) * rng.uniform(0.3, 0.8)).tolist()
    metals, radius = ["grey", "black", "rust", "rust", "white"], rng.uniform(0.17, 0.26)
    x, y = rng.normal((0.5, 0.54), 0.04)
    face.disc(x, y, radius * rng.uniform(0.9, 1.2), face.any_of(["shade", "shade", "rust"]))
    if rng.random() < 0.3:
        face.disc(x, y + radius, 0.4 * radius, "rust")
    face.pixels = np.asarray(cv2.GaussianBlur(face.pixels, (0, 0), rng.uniform(0.5, 4)))
    face.disc(0.5, 0.5, radius, face.any_of(metals))
    if rng.random() < 0.6:
        turns = np.arange(6) * np.pi / 3 + rng.random()
        nut = np.stack([np.cos(turns), np.sin(turns)], 1) * radius * rng.uniform(0.5, 0.9)
        face.polygon(nut + 0.5, face.any_of(metals))
    if rng.random() < 0.3:
        face.bar(rng.uniform(0, 180), 1.3 * radius, 0.04, "black")
    if rng.random() < 0.4:
        face.disc(0.45, 0.43, rng.uniform(0.02, 0.06), "white")
    if rng.random() < 0.35:
        face.bar(0, 1, 0.12, face.any_of(["black", "red", "green"]), face.any_of([-0.4, 0.4]))
    soft = cv2.GaussianBlur(face.pixels, (0, 0), log_uniform(rng, 0.5, 6))
    return centred(_shaded(face, np.asarray(soft), 0.06), stencil("square"), rng.uniform(0.45, 0.7))


def wheel(face: Face) -> Cutout:
    rng = face.rng
    face.paint["rim"] = [rng.uniform(60, 220)] * 3
    inner, spokes = rng.uniform(0.55, 0.78), face.any_of([5, 5, 6, 7, 10, 14])
    face.plate("circle", ("black", 1), ("rim", inner))
    for angle in (np.arange(spokes) + rng.random()) * 2 * np.pi / spokes:
        turns = angle + np.array([0, -1.8, 1.8]) / spokes
        gap = np.stack([np.cos(turns), np.sin(turns)], 1) * [[0.12], [0.44], [0.44]]
        face.polygon(gap * inner + 0.5, "black")
    face.pixels, face.aspect = _shaded(face, face.pixels, 0.3), rng.uniform(0.5, 1)
    return as_cutout(face, NOT_A_SIGN)


def gable(face: Face) -> Cutout:
    """The end of a roof, on its wall."""
    rng = face.rng
    face.paint["wall"] = (rng.uniform(40, 240) * np.array([1, *rng.uniform(0.55, 1, 2)])).tolist()
    wall, roof = (
        face.any_of(["wall", "wall", "white"]),
        face.any_of(["red", "black", "white", "grey"]),
    )
    half, thick = rng.uniform(0.3, 0.48), rng.uniform(0.03, 0.09)
    house = np.array(
        [(0.5, 0.2), (0.5 + half, 0.7), (0.5 + half, 1), (0.5 - half, 1), (0.5 - half, 0.7)]
    )
    face.plate("square", (roof, 1))
    face.polygon(house + np.array([0, 1.5 * thick]), wall)
    for x, y in face.any_of([[], [(0.5, 0.58)], [(0.5, 0.55), (0.35, 0.85), (0.65, 0.85)]]):
        face.polygon((OUTLINES["square"] - 0.5) * rng.uniform(0.06, 0.14, 2) + (x, y), "black")
    alpha = cv2.fillPoly(
        np.zeros((SIDE, SIDE), np.uint8), [(house * SIDE).astype(np.int32)], (255,)
    )
    return centred(_shaded(face, face.pixels, 0.15), np.asarray(alpha), rng.uniform(0.6, 0.8))


def bright_thing(face: Face) -> Cutout:
    """A jacket, a bag or a flower: the colours of a sign, in a lumpy outline."""
    rng = face.rng
    face.plate("square", (face.any_of(BRIGHT), 1))
    for _ in range(rng.integers(4)):
        paint = face.any_of([*BRIGHT, "black", "black", "grey"])
        face.stamp(
            cv2.convertScaleAbs((_mottle(face, 4) - 0.7).clip(0) * 2000), 0.5, 0.5, 1, 1, paint
        )
    edge = 0.62 - np.hypot(_X, _Y) + _mottle(face, int(rng.integers(4, 9))) * rng.uniform(0.1, 0.2)
    alpha = cv2.convertScaleAbs(edge.clip(0) * 4000)
    return centred(_shaded(face, face.pixels, 0.4), alpha, rng.uniform(0.6, 0.75))


def stripes(face: Face) -> Cutout:
    """The slanting stripes of a hazard marker or a barrier."""
    rng = face.rng
    ground, ink = face.any_of([("yellow", "black")] * 2 + [("white", "red"), ("white", "orange")])
    face.plate("square", (ground, 1))
    pitch, angle = rng.uniform(0.22, 0.45), face.any_of([-1, 1]) * rng.uniform(25, 55)
    for aside in np.arange(-0.8 + rng.uniform(0, pitch), 0.8, pitch):
        face.bar(angle, 1.5, pitch / 2, ink, aside)
    face.aspect = log_uniform(rng, 0.35, 1.3)
    return as_cutout(face, NOT_A_SIGN)


def neon(face: Face) -> Cutout:
    """Lit letters and tubes on a shop front at night."""
    rng = face.rng
    face.plate("square", ("black", 1))
    face.paint["tube"] = list(face.any_of(LAMPS))
    if rng.random() < 0.6:
        for y in face.any_of([[0.5], [0.33, 0.66]]):
            lettered.any_word(face, y, 0.95, rng.uniform(0.2, 0.32), "tube")
    else:
        for _ in range(rng.integers(3, 8)):
            face.bar(rng.uniform(0, 180), 1.5, 0.035, "tube", rng.uniform(-0.35, 0.35))
    glow = cv2.GaussianBlur(face.pixels, (0, 0), rng.uniform(2, 5))
    picture = cv2.addWeighted(face.pixels, rng.uniform(0.6, 2.5), glow, 1, -30)
    return centred(np.asarray(picture), stencil("square"), rng.uniform(0.45, 0.8))
