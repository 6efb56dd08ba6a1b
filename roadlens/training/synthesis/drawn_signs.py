"""Signs drawn in many national styles, a little differently each time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from matplotlib import font_manager
from numpy.random import Generator

from roadlens.drawing.sign_art import OUTLINES, SIDE, Face, lettering
from roadlens.errors import DataError
from roadlens.signs import UNKNOWN, family, meaning, split_number
from roadlens.training.synthesis import lettered_signs as lettered
from roadlens.training.synthesis.cutouts import Cutout
from roadlens.training.synthesis.designs import Design, Symbol, read_designs

# These come on a blue disc in some countries and on a blue square in others. For the rest, the
# outline tells meanings apart, as with "ahead only" and "one way".
ON_ANY_BLUE_PLATE = ("u-turn", "buses-only", "disabled-persons", "parking", "stairs")
# Where a symbol sits on a warning plate: its centre's height, the normals of the plate's sides,
# and how far along them the symbol reaches.
WARNING_FIELDS = {
    "diamond": (0.5, [(1, 1), (1, -1), (-1, 1), (-1, -1)], (0.31, 0.42)),
    "triangle": (0.63, [(0, 1), (0.87, -0.44), (-0.87, -0.44)], (0.18, 0.235)),
    "pentagon": (0.62, [(0, 1), (1, 0), (-1, 0), (0.7, -0.7), (-0.7, -0.7)], (0.28, 0.34)),
    "square": (0.5, [(0, 1), (0, -1), (1, 0), (-1, 0)], (0.28, 0.4)),
}


def find_fonts(names: Sequence[str]) -> list[str]:
    installed = {Path(path).stem: path for path in sorted(font_manager.findSystemFonts())}
    if missing := [name for name in names if name not in installed]:
        raise DataError(f"The font {missing[0]} is not installed: install it or change data.fonts.")
    return [installed[name] for name in names]


def as_cutout(face: Face, code: str) -> Cutout:
    return Cutout.shaped(face.pixels, code, face.shape, face.aspect, drawn=True)


class SignPainter:
    def __init__(self, drawings: Sequence[Path], skipped: Sequence[str], fonts: list[str]) -> None:
        self.fonts = fonts
        self.designs: dict[str, list[Design]] = defaultdict(list)
        for design in read_designs(drawings, skipped):
            self.designs[design.cutout.code].append(design)
        self._symbols = [d.symbol for found in self.designs.values() for d in found if d.symbol]

    def can_draw(self, code: str) -> bool:
        painted = code in UNKNOWN or code in lettered.PAINTED or split_number(code)[1]
        return bool(painted or self.designs.get(code))

    def face(self, rng: Generator, side: int = SIDE) -> Face:
        return Face(rng, self.fonts[rng.integers(len(self.fonts))], side)

    def draw(self, code: str, rng: Generator, side: int = SIDE) -> Cutout:
        """`side` is the size of what is painted. A drawing that is used whole keeps its own."""
        row = meaning(code)
        if row and row.mirror and self.can_draw(row.mirror) and rng.random() < 0.4:
            # Each is drawn from its mirror image's designs too, as left-hand traffic has them.
            turned = self._draw(row.mirror, rng, side, mirrored=True)
            return turned.mirrored(code)
        return self._draw(code, rng, side)

    def _draw(self, code: str, rng: Generator, side: int, mirrored: bool = False) -> Cutout:
        face, designs = self.face(rng, side), self.designs.get(code)
        chance = rng.random() if designs else 0
        paint, share = lettered.PAINTED.get(code, (None, 0))
        if split_number(code)[1] and chance < 0.9:
            lettered.numbered(face, code)
        elif code in UNKNOWN and chance < 0.7:
            self._unknown(face, code)
        elif paint and chance < share:
            paint(face)
        elif code in lettered.WARNING_WORDS and chance < 0.15 and not mirrored:
            lettered.worded_warning(face, code)
        elif code == "railroad-crossing" and chance < 0.45:
            return _crossbuck(face)
        else:
            return _from_design(face, face.any_of(self.designs[code]))
        return _at_times_on_a_white_plate(as_cutout(face, code), face)

    def _unknown(self, face: Face, code: str) -> None:
        """A sign of the family with a face that no class has."""
        chance = face.rng.random()
        if chance < {"po": 0.6, "io": 0.15}.get(code, 0):
            lettered.unknown_number(face, code)
            return
        if code == "wo" and chance < 0.4:
            lettered.worded_warning(face, code)
            return
        if chance > 0.85 or not self._symbols:
            mask = lettering(lettered.nonsense(face, 2, 3), face.font)
        else:
            two = [cv2.resize(face.any_of(self._symbols).mask, (32, 48)) for _ in range(2)]
            mask = np.ascontiguousarray(np.rot90(np.hstack(two), face.any_of([0, 1])))
        ink = face.paint["white" if code == "io" else "black"]
        plate = {"io": "blue circle", "po": "ring", "wo": "warning"}[code]
        _put_on_plate(face, Symbol(np.full((*mask.shape, 3), ink, np.uint8), mask, plate), code)


def _from_design(face: Face, design: Design) -> Cutout:
    cutout, symbol = design.cutout, design.symbol
    keeps_its_plate = not symbol or (symbol.plate == "warning") != (family(cutout.code) == "wo")
    if symbol and not keeps_its_plate and face.rng.random() < 0.65:
        _put_on_plate(face, symbol, cutout.code)
        cutout = as_cutout(face, cutout.code)
    cutout = replace(cutout, picture=_wobble(cutout.picture, face.rng))
    return _at_times_on_a_white_plate(cutout, face)


def _wobble(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Bend the middle a little: no two countries draw a walker or an arrow quite alike."""
    side = len(picture)
    knots = np.zeros((7, 7, 2), np.float32)
    knots[2:5, 2:5] = rng.normal(0, side * rng.uniform(0, 0.028), (3, 3, 2))
    grid = np.dstack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))
    places = grid + cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _put_on_plate(face: Face, symbol: Symbol, code: str) -> None:
    rng, (height, width) = face.rng, symbol.mask.shape
    y, worded = 0.5, rng.random() < 0.08
    if symbol.plate == "warning":
        _warning_plate(face, code)
        y, normals, reach = WARNING_FIELDS[face.shape]
        ink = np.argwhere(symbol.mask > 128)[:, ::-1] - (width / 2, height / 2)
        scale = rng.uniform(*reach) / (ink @ np.array(normals).T).max()
        worded &= face.shape == "diamond"
    elif symbol.plate == "ring":
        lettered.ring(face)
        scale, worded = rng.uniform(0.85, 1.08) / SIDE, False
    else:
        either = code in ON_ANY_BLUE_PLATE
        shape = face.any_of(["circle", "square"]) if either else symbol.plate.split()[1]
        face.rimmed(shape, "blue", "blue", 0.8)
        if shape == "square" and rng.random() < 0.4:
            lettered.bordered(face, shape, "blue", "white")
        scale = rng.uniform(0.55, 0.8) / max(height, width)
        face.aspect = rng.uniform(0.7, 1.05) if shape == "square" else 1
        scale *= min(1, face.aspect * max(height, width) / width)
        worded = shape == "square" and rng.random() < (0.45 if either else 0.2)
    if worded:
        paint = "black" if symbol.plate == "warning" else "white"
        below, widest = (0.68, 0.45) if symbol.plate == "warning" else (0.83, 0.8)
        face.write(lettered.nonsense(face, 4, 8), 0.5, below, widest, 0.1, paint)
        y, scale = y - 0.09, scale * 0.78
    w, h = scale * np.array([width / face.aspect, height]) * rng.uniform(0.92, 1.06, 2)
    mask, colours = symbol.mask, symbol.colours
    if symbol.plate in ("warning", "ring") and rng.random() < 0.3:  # in bolder strokes
        kernel = np.ones((2, 2), np.uint8)
        mask, colours = cv2.dilate(mask, kernel), np.asarray(cv2.erode(colours, kernel))
    face.stamp(mask, 0.5, y, min(w, 0.9), min(h, 0.9), colours)
    row = meaning(code)
    forbids = code == "po" or (row and row.en.startswith("No "))
    if symbol.plate == "ring" and forbids and not symbol.has_red() and rng.random() < 0.5:
        face.bar(face.any_of([45, 45, 45, -45]), 0.85, rng.uniform(0.05, 0.1), "red")


def _warning_plate(face: Face, code: str) -> None:
    chance = face.rng.random()
    if code == "w55" and chance < 0.3:
        lettered.bordered(face, "pentagon", face.any_of(["lime", "lime", "yellow"]))
    elif chance < 0.55:
        # Orange means roadworks, lime is for people, and white is yellow that the sun has bleached.
        people = code in ("w55", "w56", "w57", "trail-crossing")
        grounds = ["yellow"] * 16 + ["white"] + (["lime"] * 7 if people else ["orange"] * 2)
        grounds += ["orange"] * 40 * (code == "w32")
        shape = "square" if chance > 0.52 else "diamond"
        lettered.bordered(face, shape, face.any_of(grounds) if shape == "diamond" else "yellow")
    else:
        paints = [("red", "white")] * 4 + [("red", "yellow")] * 2 + [("black", "yellow")]
        border, inside = face.any_of(paints)
        face.rimmed("triangle", border, inside, face.rng.uniform(0.64, 0.8))


def _at_times_on_a_white_plate(cutout: Cutout, face: Face) -> Cutout:
    """In the Americas, a round prohibition is printed on a square plate, which is the sign."""
    rng, side = face.rng, len(cutout.picture)
    is_round = 0.74 < cutout.alpha.mean() / 255 < 0.81
    usual = cutout.code in ("p5", "p19", "p23", "p26", "pne", "pnl", "no-left-or-u-turn")
    if not is_round or family(cutout.code) != "po" or rng.random() > (0.35 if usual else 0.06):
        return cutout
    plate = Face(rng, face.font, side)
    lettered.bordered(plate, "square", "white", "white" if cutout.code == "pne" else "black")
    size = rng.uniform(0.8, 0.92)
    picture = cv2.resize(cutout.picture, cutout.alpha.shape[::-1])
    plate.stamp(cutout.alpha, 0.5, 0.5, size, size, picture)
    return as_cutout(plate, cutout.code)


def _crossbuck(face: Face) -> Cutout:
    """The X at a level crossing: white, with words, with red tips, or with a red edge."""
    rng, blank = face.rng, Face(face.rng, face.font, face.side)
    width, style = rng.uniform(0.15, 0.27), rng.random()
    face.plate("square", ("red" if style < 0.4 else "white", 1))
    for angle in (45, -45):
        blank.bar(angle, 1.41 - width, width, "white")
        if style < 0.4:
            face.bar(angle, *((0.7, width) if style < 0.2 else (1.3 - width, width / 2)), "white")
    for angle in (45, -45) if style > 0.5 else ():
        words = Face(rng, face.font, face.side)
        for x in (0.2, 0.8) if rng.random() < 0.6 else (0.17, 0.5, 0.83):
            words.write(lettered.nonsense(face, 3, 5), x, 0.5, 0.33, 0.55 * width, "white")
        turn = cv2.getRotationMatrix2D((face.side / 2, face.side / 2), angle, 1.05)
        mask = cv2.warpAffine(words.pixels[:, :, 0].copy(), turn, (face.side, face.side))
        face.stamp(mask, 0.5, 0.5, 1, 1, "black")
    alpha = (blank.pixels[:, :, 0] > 100).astype(np.uint8) * 255
    aspect = rng.uniform(0.9, 1.6)
    return Cutout(face.pixels, "railroad-crossing", alpha, OUTLINES["square"], aspect, drawn=True)
