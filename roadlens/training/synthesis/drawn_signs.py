"""Signs drawn in many national styles, a little differently each time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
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
from roadlens.training.synthesis.designs import Design, read_designs
from roadlens.training.synthesis.pen import Pen
from roadlens.training.synthesis.plates import (
    as_cutout,
    at_times_on_a_board,
    plain_symbol,
    put_on_plate,
)
from roadlens.training.synthesis.scripts import write_foreign
from roadlens.training.synthesis.stroked_symbols import STROKED
from roadlens.training.synthesis.wear import worn

# Signs that bear the same figure or vehicle, so that each can borrow the others' designs of it.
SAME_SYMBOL = [
    ("i2", "p6", "w56"),
    ("p12", "motorcycles-only", "motorcycles-crossing"),
    ("p26", "trucks-only", "trucks-crossing"),
    ("p29", "tractors", "tractors-only"),
    ("p2", "animal-drawn-vehicles"),
    ("p3", "buses-only"),
    ("w52", "disabled-persons"),
    ("no-equestrians", "equestrians-only", "equestrians-crossing"),
    ("airport", "low-flying-aircraft"),
]
# Latin America and parts of Asia put these arrows in a red ring, and North America on white.
ARROWS = ("i3", "i5", "i6", "i10", "i11", "i12", "i13", "i14", "i15", "u-turn")
# Mirroring would change nothing in these but their words.
NEVER_TURNED = ("pg", "pn", "pne")


def find_fonts(names: Sequence[str]) -> list[str]:
    installed = {Path(path).stem: path for path in sorted(font_manager.findSystemFonts())}
    if missing := [name for name in names if name not in installed]:
        raise DataError(f"The font {missing[0]} is not installed: install it or change data.fonts.")
    return [installed[name] for name in names]


class SignPainter:
    def __init__(self, drawings: Sequence[Path], skipped: Sequence[str], fonts: list[str]) -> None:
        self.fonts = fonts
        self.designs: dict[str, list[Design]] = defaultdict(list)
        for design in read_designs(drawings, skipped):
            self.designs[design.cutout.code].append(design)
        self._symbols = [d.symbol for found in self.designs.values() for d in found if d.symbol]
        self._borrowed = {
            code: [d.symbol for c in codes for d in self.designs.get(c, []) if _is_plain(d)]
            for codes in SAME_SYMBOL
            for code in codes
        }

    def can_draw(self, code: str) -> bool:
        painted = code in UNKNOWN or code in lettered.PAINTED or split_number(code)[1]
        return bool(painted or self.designs.get(code))

    def face(self, rng: Generator, side: int = SIDE) -> Face:
        return Face(rng, self.fonts[rng.integers(len(self.fonts))], side)

    def draw(self, code: str, rng: Generator, side: int = SIDE) -> Cutout:
        """`side` is the size of what is painted. A drawing that is used whole keeps its own."""
        row, face = meaning(code), self.face(rng, side)
        may_turn = row and self.can_draw(row.mirror) and code not in NEVER_TURNED
        if row and may_turn and rng.random() < 0.45:
            # Each is drawn from its mirror image's designs too, as left-hand traffic has them.
            cutout = self._draw(row.mirror, face, mirrored=True).mirrored(code)
        else:
            cutout = self._draw(code, face)
        if rng.random() < 0.3:
            cutout = replace(cutout, picture=worn(cutout.picture, rng))
        return at_times_on_a_board(cutout, face)

    def _draw(self, code: str, face: Face, mirrored: bool = False) -> Cutout:
        rng, designs = face.rng, self.designs.get(code)
        chance = rng.random() if designs else 0
        paint, share = lettered.PAINTED.get(code, (None, 0))
        if split_number(code)[1] and chance < 0.9:
            lettered.numbered(face, code)
        elif code in UNKNOWN and chance < 0.7:
            self._unknown(face, code)
        elif paint and chance < share:
            paint(face)
        elif code in lettered.WARNING_WORDS and chance > 0.88 and not mirrored:
            lettered.worded_warning(face, code)
        elif code == "railroad-crossing" and chance < 0.55:
            return _crossbuck(face)
        elif _stroked_as(code) and rng.random() < 0.5:
            _in_new_strokes(face, code)
        elif self._borrowed.get(code) and rng.random() < 0.35:
            mask = face.any_of(self._borrowed[code]).mask
            put_on_plate(face, plain_symbol(face, mask, _plate_for(face, code)), code)
        else:
            return _from_design(face, face.any_of(self.designs[code]))
        return as_cutout(face, code)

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
        plate = {"io": "blue circle", "po": "ring", "wo": "warning"}[code]
        put_on_plate(face, plain_symbol(face, mask, plate), code)


def _is_plain(design: Design) -> bool:
    """Whether its symbol is one thing in one ink, without a slash, words or a second thing."""
    if design.symbol is None or design.symbol.has_red():
        return False
    areas = cv2.connectedComponentsWithStats((design.symbol.mask > 100).astype(np.uint8))[2][1:, 4]
    return bool(areas.max() > 0.85 * areas.sum())


def _plate_for(face: Face, code: str) -> str:
    row = meaning(code)
    assert row
    if row.family != "io":
        return "warning" if row.family == "wo" else "ring"
    blue = f"blue {row.shape}"
    return face.any_of([blue] * 5 + ["ring", "ring", "white square"]) if code in ARROWS else blue


def _stroked_as(code: str) -> str | None:
    """The code whose strokes draw this one's symbol: its own, or its mirror image's."""
    row = meaning(code)
    return next((name for name in (code, row and row.mirror) if name and name in STROKED), None)


def _in_new_strokes(face: Face, code: str) -> None:
    pen, source = Pen(face.rng), str(_stroked_as(code))
    STROKED[source](pen)
    mask, red = (m if source == code else cv2.flip(m, 1) for m in (pen.mask, pen.red))
    put_on_plate(face, plain_symbol(face, mask, _plate_for(face, code), red), code)


def _from_design(face: Face, design: Design) -> Cutout:
    cutout, symbol = design.cutout, design.symbol
    keeps_its_plate = not symbol or (symbol.plate == "warning") != (family(cutout.code) == "wo")
    if symbol and not keeps_its_plate and face.rng.random() < 0.65:
        put_on_plate(face, symbol, cutout.code)
        cutout = as_cutout(face, cutout.code)
    return replace(cutout, picture=_wobble(cutout.picture, face.rng))


@cache
def _grid(side: int) -> np.ndarray:
    return np.dstack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))


def _wobble(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Bend the middle a little: no two countries draw a walker or an arrow quite alike."""
    side = len(picture)
    knots = np.zeros((7, 7, 2), np.float32)
    knots[2:5, 2:5] = rng.normal(0, side * rng.uniform(0, 0.028), (3, 3, 2))
    places = _grid(side) + cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _crossbuck(face: Face) -> Cutout:
    """The X at a level crossing: white with words, red-tipped, red-edged, or striped in yellow."""
    rng, blank = face.rng, Face(face.rng, face.font, face.side)
    style = face.any_of(["words"] * 6 + ["tips", "edge", "stripes", "plain"])
    width, size = rng.uniform(0.14, 0.3), (face.side, face.side)
    length = 1.41 - width
    blank.paint["white"] = [255] * 3
    face.plate("square", ("grey", 1))
    if rng.random() < 0.6:  # the pole
        for layer, paint in ((blank, "white"), (face, face.any_of(["grey", "white", "black"]))):
            layer.bar(90, 1, 0.09, paint)
    edge = {"tips": "red", "edge": "red", "stripes": "yellow"}.get(style)
    edge = edge or face.any_of(["white", "white", "black", "grey"])
    for angle in (45, -45):
        blank.bar(angle, length, width, "white")
        face.bar(angle, length + 0.03, width + 0.02, edge)
    for angle in (45, -45):
        if style == "stripes":
            for stripe, paint in enumerate(["black", "yellow"] * 2):
                face.bar(angle, length * (0.82 - 0.21 * stripe), width, paint)
        elif style == "tips":
            face.bar(angle, 0.7, width, "white")
        else:
            rim = width / 2 if style == "edge" else 0.025
            face.bar(angle, length - rim, width - rim, "white")
    ink, foreign = face.any_of(["black"] * 5 + ["red"]), rng.random() < 0.45
    for angle, halves in ((-45, ["RAIL", "ROAD"]), (45, ["CROS", "SING"])) * (style == "words"):
        words, apart = Face(rng, face.font, face.side), face.any_of([0.17, 0.28, 0.3])
        for x, half in zip((0.5 - apart, 0.5 + apart), halves, strict=True):
            if foreign:
                write_foreign(words, x, 0.5, 0.34, 0.6 * width, "white", letters=4)
            else:
                words.write(half, x, 0.5, 0.34, 0.55 * width, "white")
        turn = cv2.getRotationMatrix2D((face.side / 2, face.side / 2), angle, 1.05)
        face.stamp(cv2.warpAffine(words.pixels[:, :, 0].copy(), turn, size), 0.5, 0.5, 1, 1, ink)
    alpha, aspect = blank.pixels[:, :, 0].copy(), face.any_of([1, rng.uniform(0.8, 1.8)])
    return Cutout(face.pixels, "railroad-crossing", alpha, OUTLINES["square"], aspect, drawn=True)
