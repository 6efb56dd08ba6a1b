"""Putting a symbol on the plates of many countries, and a sign on a larger board."""

from dataclasses import replace

import cv2
import numpy as np

from roadlens.drawing.sign_art import SIDE, Face
from roadlens.signs import family, meaning
from roadlens.training.synthesis import lettered_signs as lettered
from roadlens.training.synthesis.cutouts import Cutout
from roadlens.training.synthesis.designs import Symbol

# These come on a blue disc in some countries and on a blue square in others. For the rest, the
# outline tells meanings apart, as with "ahead only" and "one way".
ON_ANY_BLUE_PLATE = ("u-turn", "buses-only", "disabled-persons", "parking", "stairs")
# Without a slash, these arrows in a red ring would command what they forbid.
ALWAYS_SLASHED = ("p1", "p5", "p14", "p19", "p20", "p21", "p23", "p28")
# Where a symbol sits on a warning plate: its centre's height, the normals of the plate's sides,
# and how far along them the symbol reaches.
WARNING_FIELDS = {
    "diamond": (0.5, [(1, 1), (1, -1), (-1, 1), (-1, -1)], (0.3, 0.43)),
    "triangle": (0.63, [(0, 1), (0.87, -0.44), (-0.87, -0.44)], (0.17, 0.24)),
    "pentagon": (0.62, [(0, 1), (1, 0), (-1, 0), (0.7, -0.7), (-0.7, -0.7)], (0.28, 0.34)),
    "square": (0.5, [(0, 1), (0, -1), (1, 0), (-1, 0)], (0.28, 0.4)),
}


def as_cutout(face: Face, code: str) -> Cutout:
    return Cutout.shaped(face.pixels, code, face.shape, face.aspect, drawn=True)


def plain_symbol(face: Face, mask: np.ndarray, plate: str, red: np.ndarray | None = None) -> Symbol:
    """A mask in the ink that goes with a plate. Where `red` is set, it is red."""
    x, y, w, h = cv2.boundingRect(mask)
    mask = np.ascontiguousarray(mask[y : y + h, x : x + w])
    colours = np.full((h, w, 3), face.paint["white" if "blue" in plate else "black"], np.uint8)
    if red is not None:
        colours[red[y : y + h, x : x + w] > 0] = face.paint["red"]
    if plate == "ring":  # on this plate, a symbol keeps the size that it has in pixels
        scale = face.rng.uniform(0.28, 0.37) * SIDE / _radius(mask)
        size = max(2, round(w * scale)), max(2, round(h * scale))
        mask = cv2.resize(mask, size, interpolation=cv2.INTER_AREA)
        colours = np.asarray(cv2.resize(colours, size))
    return Symbol(colours, mask, plate)


def _corners(mask: np.ndarray) -> np.ndarray:
    """The outermost points of the ink, measured from the mask's middle."""
    solid = cv2.compare(mask, np.array(mask.max() / 2), cv2.CMP_GE)
    outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.concatenate(outlines)[:, 0] - np.array(mask.shape[::-1]) / 2


def _radius(mask: np.ndarray) -> float:
    return float(np.hypot(*_corners(mask).T).max())


def put_on_plate(face: Face, symbol: Symbol, code: str) -> None:
    rng, row = face.rng, meaning(code)
    if symbol.plate == "warning":
        y, scale = _warning_plate(face, symbol, code)
    elif symbol.plate == "ring":
        lettered.ring(face)
        y, scale = 0.5, rng.uniform(0.85, 1.08) / SIDE
    elif symbol.plate == "white square":
        lettered.bordered(face, "square", "white")
        y, scale = _upright_plate(face, symbol, "black", worded=0.7)
    else:
        y, scale = _blue_plate(face, symbol, code)
    forbids = code == "po" or (row and row.en.startswith("No "))
    may_slash = symbol.plate == "ring" and forbids and not symbol.has_red()
    slashed = may_slash and (code in ALWAYS_SLASHED or rng.random() < 0.55)
    slash = face.any_of([45, 45, 45, -45]) + rng.normal(0, 3), 0.85, rng.uniform(0.045, 0.11), "red"
    under = rng.random() < 0.25
    if slashed and under:
        face.bar(*slash)
    mask, colours = symbol.mask, symbol.colours
    w, h = scale * np.array([mask.shape[1] / face.aspect, len(mask)]) * rng.uniform(0.9, 1.08, 2)
    if symbol.plate in ("warning", "ring") and rng.random() < 0.3:  # in bolder strokes
        kernel = np.ones((2, 2), np.uint8)
        mask, colours = cv2.dilate(mask, kernel), np.asarray(cv2.erode(colours, kernel))
    face.stamp(mask, 0.5, y, min(w, 0.9), min(h, 0.9), colours)
    if slashed and not under:
        face.bar(*slash)


def _upright_plate(face: Face, symbol: Symbol, ink: str, worded: float) -> tuple[float, float]:
    """Write under the symbol, at times. Like each plate, it gives the symbol's height and scale."""
    rng, (height, width) = face.rng, symbol.mask.shape
    lines = face.any_of([1, 1, 2]) * (rng.random() < worded)
    face.aspect = rng.uniform(0.55, 0.85) if lines else rng.uniform(0.7, 1.05)
    room = 1 - lines * rng.uniform(0.14, 0.22)
    for line in range(lines):
        pitch = (1 - room) / lines
        lettered.any_word(face, room - 0.06 + (line + 0.5) * pitch, 0.8, 0.65 * pitch, ink)
    return room / 2 + 0.01 * lines, rng.uniform(0.6, 0.82) * min(room / height, face.aspect / width)


def _blue_plate(face: Face, symbol: Symbol, code: str) -> tuple[float, float]:
    rng, either = face.rng, code in ON_ANY_BLUE_PLATE
    shape = face.any_of(["circle", "square", "square"]) if either else symbol.plate.split()[1]
    face.rimmed(shape, "blue", "blue", 0.8)
    if rng.random() < (0.5 if shape == "square" else 0.1):
        lettered.bordered(face, shape, "blue", "white")
    if shape == "square":
        return _upright_plate(face, symbol, "white", worded=0.55 if either else 0.2)
    return 0.5, rng.uniform(0.32, 0.45) / _radius(symbol.mask)


def _warning_plate(face: Face, symbol: Symbol, code: str) -> tuple[float, float]:
    rng, chance = face.rng, face.rng.random()
    if code == "w55" and chance < 0.2:
        lettered.bordered(face, "pentagon", face.any_of(["lime", "lime", "yellow"]))
    elif chance < 0.55:
        # Orange means roadworks, lime is for people, and white is yellow that the sun has bleached.
        people = code in ("w55", "w56", "w57", "trail-crossing")
        grounds = ["yellow"] * 16 + ["white", "orange", "orange"] + ["lime"] * 6 * people
        grounds += ["orange"] * 40 * (code == "w32")
        lettered.bordered(face, "diamond", face.any_of(grounds))
    elif chance < (0.65 if code.startswith("hairpin") else 0.57):
        lettered.bordered(face, "square", "orange" if code == "w32" else "yellow")
        return _upright_plate(face, symbol, "black", worded=0.5)
    else:
        paints = [("red", "white")] * 4 + [("red", "yellow")] * 3 + [("black", "yellow")]
        border, inside = face.any_of(paints)
        face.rimmed("triangle", border, inside, rng.uniform(0.62, 0.82))
    y, normals, reach = WARNING_FIELDS[face.shape]
    scale = rng.uniform(*reach) / (_corners(symbol.mask) @ np.array(normals).T).max()
    if face.shape == "diamond" and rng.random() < 0.08:
        lettered.any_word(face, 0.68, 0.45, 0.1, "black")
        return y - 0.09, scale * 0.78
    return y, scale


def at_times_on_a_board(cutout: Cutout, face: Face) -> Cutout:
    """Many countries print a sign on a larger board, or hang a plate of words by it."""
    chance, sign_family = face.rng.random(), family(cutout.code)
    is_round = 0.74 < cutout.alpha.mean() / 255 < 0.81
    usual = cutout.code in ("p5", "p19", "p23", "p26", "pne", "pnl", "no-left-or-u-turn")
    if is_round and sign_family == "po" and chance < (0.3 if usual else 0.04):
        return _on_a_white_square(cutout, face)
    if chance > 0.84 and len(cutout.outline) > 5 and 0.85 < cutout.aspect < 1.2:
        return _with_words(cutout, face, on_a_board=face.rng.random() < (0.7 if is_round else 0.25))
    return cutout


def _on_a_white_square(cutout: Cutout, face: Face) -> Cutout:
    """In the Americas, a round prohibition is printed on a square plate, which is the sign."""
    plate = Face(face.rng, face.font, len(cutout.picture))
    lettered.bordered(plate, "square", "white", "white" if cutout.code == "pne" else "black")
    size = face.rng.uniform(0.8, 0.92)
    picture = cv2.resize(cutout.picture, cutout.alpha.shape[::-1])
    plate.stamp(cutout.alpha, 0.5, 0.5, size, size, picture)
    return as_cutout(plate, cutout.code)


def _with_words(cutout: Cutout, face: Face, on_a_board: bool) -> Cutout:
    """The sign above or below some words. Its outline leaves them out."""
    rng, side = face.rng, len(cutout.picture)
    warns = family(cutout.code) == "wo" and not on_a_board
    ground = face.any_of(["yellow"] * (12 if warns else 1) + ["white"] * 6)
    words = Face(rng, face.font, side)
    lettered.bordered(words, "square", ground, face.any_of([ground, "black"]))
    high, ink = int(side * rng.uniform(0.3, 0.6)), face.any_of(["black", "black", "black", "red"])
    words.aspect, lines = side / high, face.any_of([1, 2, 2, 3])
    for line in range(lines):
        lettered.any_word(words, 0.12 + 0.76 * (line + 0.5) / lines, 0.82, 0.55 / lines, ink)
    edge = int(side * rng.uniform(0.03, 0.13)) * on_a_board
    gap, below = int(side * rng.uniform(0, 0.08)), rng.random() < 0.85
    size = np.array([side, side + gap + high]) + 2 * edge
    picture = np.full((size[1], size[0], 3), words.paint[ground], np.uint8)
    alpha = np.full(picture.shape[:2], 255 * on_a_board, np.uint8)
    top, words_top = (edge, edge + side + gap) if below else (edge + high + gap, edge)
    part = np.s_[words_top : words_top + high, edge : edge + side]
    picture[part], alpha[part] = cv2.resize(words.pixels, (side, high)), 255
    part, own = np.s_[top : top + side, edge : edge + side], cv2.resize(cutout.alpha, (side, side))
    weight = own * np.float32(1 / 255) if on_a_board else np.ones(own.shape, np.float32)
    picture[part] = cv2.blendLinear(cutout.picture, picture[part], weight, 1 - weight)
    alpha[part] |= own
    outline = (cutout.outline * side + (edge, top)) / size
    return replace(cutout, picture=picture, alpha=alpha, outline=outline)
