"""Signs drawn in many national styles, from fonts and from the pictograms of TT100K's templates."""

import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib import font_manager
from numpy.random import Generator
from PIL import Image

from roadlens.drawing.sign_art import OUTLINES, PAINTS, SIDE, Face, lettering
from roadlens.errors import DataError
from roadlens.signs import family, split_number
from roadlens.training.synthesis.cutouts import Cutout, shape_of

STOP_WORDS = ["STOP"] * 8 + ["PARE", "ALTO", "DUR", "ARRET"]
YIELD_WORDS = ["YIELD", "GIVE\nWAY", "CEDA\nEL PASO"]
LETTERS = list("ABCEFGHJKLMNPRTUVWXYZ&?#@%")
RUNNING_TEXT = string.ascii_letters + string.digits * 3 + "aeoOQDG.:-/  "
WORDS = ["EXIT", "ONLY", "ONE WAY", "LANE", "BUS", "SALE", "OPEN", "NORTH", "TAXI", "ROUTE", "KM"]


def find_fonts(names: Sequence[str]) -> list[str]:
    installed = {Path(path).stem: path for path in sorted(font_manager.findSystemFonts())}
    if missing := [name for name in names if name not in installed]:
        raise DataError(f"The font {missing[0]} is not installed: install it or change data.fonts.")
    return [installed[name] for name in names]


class SignPainter:
    def __init__(self, templates: Path, fonts: Sequence[str]) -> None:
        self.fonts = find_fonts(fonts)
        self.templates: dict[str, np.ndarray] = {}
        self.pictograms: dict[str, np.ndarray] = {}
        for path in sorted(templates.iterdir()):
            with Image.open(path) as image:
                solid = image.getchannel("A").point(lambda alpha: 255 * (alpha > 128))
                tight = image.crop(solid.getbbox()).convert("RGB").resize((SIDE, SIDE))
            self.templates[path.stem] = np.array(tight)
            if (mask := _pictogram(path.stem, self.templates[path.stem])) is not None:
                self.pictograms[path.stem] = mask

    def can_draw(self, code: str) -> bool:
        special = code in ("io", "po", "wo", "priority-road", "end-of-restrictions")
        return special or code in self.templates or bool(split_number(code)[1])

    def draw(self, code: str, rng: Generator) -> Cutout:
        face = Face(rng, self.fonts[rng.integers(len(self.fonts))])
        kind, number = split_number(code)
        if number:
            _number_sign(face, kind, number)
        elif code in ("io", "po", "wo"):
            self._unknown(face, code)
        elif code in self.pictograms and rng.random() < 0.7:
            _pictogram_sign(face, str(family(code)), self.pictograms[code], code)
        elif code == "ip" and rng.random() < 0.7:
            face.rimmed("square", "blue", "blue", 0.8)
            face.polygon([(0.5, 0.12), (0.91, 0.84), (0.09, 0.84)], "white")
            walker = self.pictograms[face.any_of(["w57", "w57", "p9"])]
            face.fit(walker[:, :: face.any_of([1, -1])].copy(), 0.5, 0.59, 0.46, "black")
        elif (code in self.templates and rng.random() < 0.1) or not _plain_sign(face, code):
            face.shape = shape_of(code)
            face.pixels = self.templates[code]
        return Cutout(face.pixels, code, face.shape, face.aspect, drawn=True)

    def _unknown(self, face: Face, code: str) -> None:
        """A sign of the family with a face that no class has."""
        if code == "po" and face.rng.random() < 0.3:  # a limit whose number is not a class
            tenths = f"{face.rng.integers(1, 8)}.{face.any_of('134679')}"
            tonnes = face.any_of(["3", "6", "7", "12", "16", "18", "26", "36", "49", "3.5", "7.5"])
            _number_sign(face, *face.any_of([("ph", tenths), ("pw", tenths), ("pm", tonnes)]))
            return
        if face.rng.random() < 0.4:
            mask = lettering(
                "".join(face.rng.choice(LETTERS, face.any_of([1, 1, 2, 3]))), face.font
            )
        else:
            two = [face.any_of(list(self.pictograms.values())) for _ in range(2)]
            mask = np.rot90(np.hstack([cv2.resize(m, (32, 48)) for m in two]), face.any_of([0, 1]))
        _pictogram_sign(face, code, np.ascontiguousarray(mask), code)

    def caption(self, canvas: np.ndarray, rng: Generator) -> None:
        """Letter a piece of running text across a canvas, as on a shop front or a camera's overlay."""
        phrase = np.random.default_rng(rng.integers(120)).choice(list(RUNNING_TEXT), 14)
        mask = lettering("".join(phrase), self.fonts[rng.integers(len(self.fonts))])
        height, width = canvas.shape[:2]
        tall = max(4, int(height * rng.uniform(0.3, 1)))
        wide = max(width + 1, int(tall * mask.shape[1] / mask.shape[0] * rng.uniform(0.7, 1.2)))
        left, top = rng.integers(wide - width), rng.integers(height - tall + 1)
        alpha = cv2.resize(mask, (wide, tall), interpolation=cv2.INTER_AREA)[:, left : left + width]
        ground = np.array(PAINTS[rng.choice([*PAINTS, "red", "red", "white"])]) + rng.normal(
            0, 25, 3
        )
        ink = np.array(
            PAINTS["white" if ground.mean() < 160 else rng.choice(["black", "red", "blue"])]
        )
        if rng.random() < 0.8:
            edge = int(tall * rng.uniform(0.05, 0.7))
            canvas[max(0, top - edge) : top + tall + edge] = ground.clip(0, 255)
        band = canvas[top : top + tall]
        band[:] = band + (ink - band) * alpha[:, :, None] / 255

    def decoy(self, rng: Generator) -> Cutout:
        """A board, plate or logo that is not a sign of any family."""
        face = Face(rng, self.fonts[rng.integers(len(self.fonts))])
        inks = {"white": "black", "yellow": "black", "green": "white", "black": "white"}
        inks |= {"blue": "white", "red": "white", "grey": "grey", "orange": "white"}
        ground = face.any_of([*inks, "white", "white"])
        shapes = ["square"] * 2 + ["circle"] * (ground != "blue")
        shape = face.any_of(list(OUTLINES) if ground in ("grey", "green", "black") else shapes)
        face.plate(shape, (ground, 1), (face.any_of([ground, inks[ground]]), 0.95), (ground, 0.9))
        face.aspect = rng.uniform(0.7, 2) if shape == "square" else 1
        rows = int(rng.integers(1, 4))
        for row in range(rows * (rng.random() < 0.85)):
            numeric = shape == "square" and (rows == 1 or row < rows - 1) and rng.random() < 0.3
            word = str(rng.integers(1, 400)) if numeric else face.any_of(WORDS + LETTERS)
            face.write(word, 0.5, 0.15 + 0.7 * (row + 0.5) / rows, 0.7, 0.5 / rows, inks[ground])
        return Cutout(face.pixels, "", shape, face.aspect, drawn=True)


def _pictogram(code: str, template: np.ndarray) -> np.ndarray | None:
    """The symbol inside a template's border, or None if the sign is not a plain symbol."""
    lettered = ("ip", "pb", "pc", "pd", "pe", "pg", "pn", "pne", "pnl", "ps", "p1", "p27")
    coloured = ("w27", "w30", "w34", "w45", "w51", "w54", "w61", "w67")
    if split_number(code)[1] or code in lettered + coloured:
        return None
    centre, scale = (np.array([0.5, 0.65]), 0.66) if code[0] == "w" else (0.5, 0.82)
    inside = np.zeros((SIDE, SIDE), np.uint8)
    outline = centre + (OUTLINES[shape_of(code)] - centre) * scale
    cv2.fillPoly(inside, [(outline * SIDE).astype(np.int32)], (1,))
    red = template[:, :, 0].astype(np.float32)  # high in white, yellow and red; low in black, blue
    ink = (red - 90) / 110 if code[0] == "i" else (160 - red) / 90
    mask = (ink.clip(0, 1) * inside * 255).astype(np.uint8)
    x, y, w, h = cv2.boundingRect((mask > 128).astype(np.uint8))
    return mask[y : y + h, x : x + w]


def _ring(face: Face) -> None:
    inside = "yellow" if face.rng.random() < 0.12 else "white"
    face.rimmed("circle", "red", inside, face.rng.uniform(0.68, 0.83))


def _pictogram_sign(face: Face, group: str, mask: np.ndarray, code: str) -> None:
    if group == "io":
        face.rimmed("circle", "blue", "blue", 0.8)
        face.fit(mask, 0.5, 0.5, 0.68, "white")
    elif group == "po":
        _ring(face)
        face.fit(mask, 0.5, 0.5, 0.56, "black")
        turning = code in ("p5", "p14", "p19", "p20", "p21", "p23", "p28", "p7", "p24", "p11")
        if turning or face.rng.random() < 0.55:
            face.bar(face.any_of([45, 45, 45, -45]), 0.85, face.rng.uniform(0.05, 0.1), "red")
    elif face.rng.random() < 0.35:
        ground = "orange" if code == "w32" else face.any_of(["yellow"] * 6 + ["lime", "orange"])
        face.plate("diamond", (ground, 1), ("black", 0.95), (ground, face.rng.uniform(0.88, 0.93)))
        face.fit(mask, 0.5, 0.5, 0.5, "black")
    else:
        border, inside = face.any_of(
            [("red", "white")] * 4 + [("red", "yellow"), ("black", "yellow")]
        )
        face.rimmed("triangle", border, inside, face.rng.uniform(0.64, 0.76))
        face.fit(mask, 0.5, 0.64, 0.42, "black")


def _cancel(face: Face) -> None:
    if face.rng.random() < 0.25:
        face.bar(-50, 0.94, 0.12, "black")
        return
    for line in range(-2, 3):
        face.bar(-48, 0.94, 0.016, "black", aside=line * 0.04)


def _number_sign(face: Face, kind: str, number: str) -> None:
    style = face.rng.random()
    if kind == "pl" and style < 0.16:  # North America
        face.plate("square", ("white", 1), ("black", 0.96), ("white", 0.92))
        face.aspect = 0.8
        if style < 0.13:
            face.write("SPEED", 0.5, 0.18, 0.76, 0.135, "black")
            face.write("LIMIT", 0.5, 0.38, 0.66, 0.135, "black")
        else:
            face.write("MAXIMUM", 0.5, 0.24, 0.82, 0.13, "black")
        face.write(number, 0.5, 0.7 if style < 0.13 else 0.62, 0.76, 0.35, "black")
    elif kind == "pl" and style < 0.2:  # a matrix display
        face.plate("circle", ("black", 1), ("red", 0.96), ("black", 0.8))
        face.write(number, 0.5, 0.5, 0.62, 0.38, "white")
    elif kind == "pl":
        _ring(face)
        ink, unit = "blue" if style > 0.95 else "black", 0.2 <= style < 0.28
        widest = 0.66 if len(number) > 2 else 0.58
        face.write(number, 0.5, 0.5 - 0.06 * unit, widest, 0.39 - 0.06 * unit, ink)
        if unit:
            face.write("km/h", 0.5, 0.71, 0.36, 0.11, ink)
    elif kind == "il":
        face.rimmed("circle", "blue", "blue", 0.8)
        face.write(number, 0.5, 0.47, 0.74, 0.4, "white")
        if style < 0.6:
            face.bar(0, 1, 0.2, "white", aside=0.4)
    elif kind == "pr":
        face.rimmed("circle", "black", "white", face.rng.uniform(0.8, 0.92))
        face.write(number, 0.5, 0.5, 0.66, 0.42, face.any_of(["black", "grey"]))
        _cancel(face)
    else:
        _measure_sign(face, kind, number)


def _measure_sign(face: Face, kind: str, number: str) -> None:
    _ring(face)
    y, h = (0.41, 0.27) if kind == "pa" else (0.5, 0.33 if kind == "pm" else 0.27)
    wide = min(0.42, 0.19 * len(number)) * (0.8 if kind == "pw" else 1)
    face.write(number, 0.43, y, wide, h, "black")
    unit = "t" if kind in ("pm", "pa") else "m"
    face.write(unit, 0.52 + wide / 2, y + h / 4, 0.15, h * (0.55 if unit == "t" else 0.4), "black")
    wedge = np.array([(0.38, 0.15), (0.62, 0.15), (0.5, 0.29)])
    for points in (wedge, 1 - wedge) if unit == "m" else ():
        face.polygon(points if kind == "ph" else points[:, ::-1], "black")
    if kind == "pa":
        face.bar(0, 0.5, 0.03, "black", aside=0.17)
        for side in (-0.17, 0.17):
            face.polygon(OUTLINES["square"] * (0.07, 0.16) + (0.465 + side, 0.59), "black")


def _plain_sign(face: Face, code: str) -> bool:
    """Draw a sign made of bars and words, if the code is one."""
    rng = face.rng
    if code == "ps":
        face.plate("octagon", ("white", 1), ("red", rng.uniform(0.88, 0.97)))
        face.write(face.any_of(STOP_WORDS), 0.5, 0.5, 0.8, 0.33, "white")
    elif code == "pg":
        word = face.any_of([""] * 5 + YIELD_WORDS)
        inner = rng.uniform(0.45, 0.55) if word == "YIELD" else rng.uniform(0.62, 0.78)
        face.rimmed("inverted", "red", "yellow" if rng.random() < 0.15 else "white", inner)
        if word:
            ink, h = ("red", 0.1) if word == "YIELD" else ("black", 0.24)
            face.write(word, 0.5, 0.3, inner * 0.58, h, ink)
    elif code == "pne":
        face.rimmed("circle", "red", "red", 0.8)
        paint = "yellow" if rng.random() < 0.08 else "white"
        face.bar(0, rng.uniform(0.66, 0.84), rng.uniform(0.13, 0.23), paint)
        if rng.random() < 0.2:
            above, below = face.any_of([("DO NOT", "ENTER"), ("NO", "ENTRY")])
            face.write(above, 0.5, 0.27, 0.6, 0.13, "white")
            face.write(below, 0.5, 0.73, 0.55, 0.13, "white")
    elif code in ("pn", "pnl"):
        face.rimmed("circle", "red", "blue", rng.uniform(0.68, 0.8))
        width = rng.uniform(0.07, 0.12)
        for angle in (45, -45) if code == "pn" else (45,):
            face.bar(angle, 0.86, width, "red")
        if code == "pnl" and rng.random() < 0.25:
            _ring(face)
            face.write("P", 0.52, 0.5, 0.4, 0.5, "black")
            face.bar(45, 0.86, width, "red")
    elif code == "pb":
        _ring(face)
    elif code == "priority-road":
        face.plate("diamond", ("grey", 1), ("white", 0.96), ("yellow", rng.uniform(0.52, 0.68)))
    elif code == "end-of-restrictions":
        face.rimmed("circle", "black", "white", 0.92)
        _cancel(face)
    else:
        return False
    return True
