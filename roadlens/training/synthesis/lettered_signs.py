"""Signs made of numbers, words and bars, painted from fonts in several national styles."""

import string
from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np

from roadlens.drawing.sign_art import OUTLINES, Face
from roadlens.signs import MEANINGS, split_number
from roadlens.training.synthesis.pen import Pen
from roadlens.training.synthesis.scripts import write_foreign
from roadlens.training.synthesis.stroked_symbols import walker

STOP_WORDS = ["STOP"] * 9 + ["PARE", "ALTO", "DUR", "ARRET", "CTON", "BERHENTI"]
YIELD_WORDS = ["YIELD", "YIELD", "GIVE\nWAY", "CEDA\nEL PASO"]
WARNING_WORDS = {
    "w28": ["DIP"],
    "w29": ["BUMP", "SPEED HUMP", "SPEED BUMP"],
    "w30": ["SLOW", "SLOW DOWN", "DESPACIO", "DEVAGAR", "DI CHAM"],
    "w32": ["ROAD WORK AHEAD", "ROAD WORK AHEAD", "MEN AT WORK", "WORK ZONE", "OBRAS"],
    "dead-end": ["DEAD END", "NO OUTLET"],
    "detour-ahead": ["DETOUR AHEAD"],
    "stop-ahead": ["STOP AHEAD"],
}
CHEVRON_PAINTS = [("yellow", "black")] * 3 + [("black", "yellow"), ("black", "white")]
CHEVRON_PAINTS += [("white", "red"), ("red", "white"), ("blue", "white"), ("blue", "yellow")]
CHEVRON_PAINTS += [("green", "white"), ("yellow", "red"), ("orange", "black"), ("white", "black")]
ANY_SCRIPT = "?"  # in a list of words, it stands for a made-up one
NUMBER_KINDS = {  # the unknown sign that a number outside the classes is, and how common each is
    "po": ["pl"] * 6 + ["ph", "ph", "pw", "pm", "pm", "pr"],
    "io": ["il"],
}


@cache
def _made_up(number: int, shortest: int, longest: int) -> str:
    rng = np.random.default_rng([number, shortest, longest])
    return "".join(rng.choice(list(string.ascii_uppercase), rng.integers(shortest, longest + 1)))


def nonsense(face: Face, shortest: int = 3, longest: int = 7) -> str:
    """One of a few hundred made-up words, so that their lettering can be cached."""
    return _made_up(int(face.rng.integers(60)), shortest, longest)


def any_word(face: Face, y: float, widest: float, h: float, paint: str) -> None:
    """A made-up word in the middle of a line, in any script."""
    if face.rng.random() < 0.5:
        write_foreign(face, 0.5, y, widest, 1.15 * h, paint)
    else:
        face.write(nonsense(face), 0.5, y, widest, h, paint)


def ring(face: Face) -> None:
    inside = "yellow" if face.rng.random() < 0.08 else "white"
    face.rimmed("circle", "red", inside, face.rng.uniform(0.68, 0.88))


def bordered(face: Face, shape: str, ground: str, ink: str = "black") -> None:
    """A plate with a thin line along its edge, as in the Americas."""
    outer = face.rng.uniform(0.94, 1)
    face.plate(shape, (ground, 1), (ink, outer), (ground, outer - face.rng.uniform(0.03, 0.07)))


def _cancel(face: Face) -> None:
    angle, paint = face.rng.uniform(-62, -40), face.any_of(["black", "black", "grey"])
    if face.rng.random() < 0.25:
        face.bar(angle, 0.94, face.rng.uniform(0.1, 0.22), paint)
        return
    pitch = face.rng.uniform(0.03, 0.055)
    for line in range(-2, 3):
        face.bar(angle, 0.94, 0.4 * pitch, paint, aside=line * pitch)


def _speed_plate(face: Face, number: str) -> None:
    """The white plates of North America."""
    bordered(face, "square", "white")
    face.aspect, style = 0.8, face.rng.random()
    if style < 0.85:
        face.write("SPEED", 0.5, 0.18, 0.76, 0.135, "black")
        face.write("LIMIT", 0.5, 0.38, 0.66, 0.135, "black")
        face.write(number, 0.5, face.rng.uniform(0.67, 0.72), 0.76, 0.34, "black")
    else:
        face.write(
            face.any_of(["MAXIMUM", "MAXIMUM", "SPEED", "MAXIMA"]), 0.5, 0.22, 0.82, 0.13, "black"
        )
        face.write(number, 0.5, 0.58, 0.76, 0.37, "black")
        if style > 0.95:
            face.write("km/h", 0.5, 0.86, 0.4, 0.09, "black")


def _in_lamps(face: Face) -> None:
    """Turn what is painted into a matrix of glowing dots."""
    count, side = int(face.rng.integers(20, 40)), face.side
    coarse = cv2.resize(face.pixels, (count, count), interpolation=cv2.INTER_AREA)
    lamps = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_NEAREST)
    wave = np.abs(np.sin((np.arange(side, dtype=np.float32) + 0.5) * np.pi * count / side))
    dots = cv2.convertScaleAbs(lamps * np.outer(wave, wave)[:, :, None], None, 1.7)
    glow = cv2.GaussianBlur(face.pixels, (0, 0), side / 50)
    face.pixels = np.asarray(cv2.addWeighted(dots, 1, glow, face.rng.uniform(0.1, 0.7), 0))


def _speed_limit(face: Face, number: str) -> None:
    style = face.rng.random()
    if style < (0.4 if float(number) <= 85 else 0.08):
        _speed_plate(face, number)
    elif style > 0.92:  # a matrix display
        face.plate("circle", ("black", 1), ("red", 0.96), ("black", face.rng.uniform(0.76, 0.88)))
        face.write(number, 0.5, 0.5, 0.62, 0.38, face.any_of(["white", "white", "yellow"]))
        if face.rng.random() < 0.6:
            _in_lamps(face)
    else:
        ring(face)
        ink = "blue" if style > 0.86 else "black"
        unit = face.any_of([""] * 14 + ["km/h", "km", "SPEED LIMIT", ANY_SCRIPT])
        raised = face.rng.uniform(0.04, 0.12) * bool(unit)
        face.write(number, 0.5, 0.5 - raised, 0.66 if len(number) > 2 else 0.58, 0.39 - raised, ink)
        if unit == ANY_SCRIPT:
            any_word(face, 0.76 - raised, 0.5, 0.05 + raised, ink)
        elif unit:
            face.write(unit, 0.5, 0.76 - raised, 0.5, 0.05 + raised, ink)


def _measure(face: Face, kind: str, number: str) -> None:
    ring(face)
    y, h = (0.41, 0.27) if kind == "pa" else (0.5, 0.33 if kind == "pm" else 0.27)
    unit = "t" if kind in ("pm", "pa") else "m"
    if unit == "m" and face.rng.random() < 0.45:  # 4 as 4.0 or 4,00
        number = f"{float(number):.{face.any_of([1, 2])}f}".replace(".", face.any_of("..,"))
    h *= face.rng.uniform(0.72, 1.05) if len(number) > 2 else 1
    wide = min(face.rng.uniform(0.42, 0.54), 0.19 * len(number)) * (0.8 if kind == "pw" else 1)
    face.write(number, 0.43, y, wide, h, "black")
    x, script = 0.52 + wide / 2, face.rng.random()
    if script < 0.2 and unit == "m":
        write_foreign(face, x, y + h / 6, 0.13, 0.6 * h, "black", letters=1)
    elif script > 0.8:
        face.write(unit.upper(), x, y + h / 6, 0.15, 0.65 * h, "black")
    else:
        face.write(unit, x, y + h / 4, 0.15, h * (0.55 if unit == "t" else 0.4), "black")
    half, base, tip = face.rng.uniform((0.08, 0.12, 0.25), (0.16, 0.17, 0.31))
    wedge = np.array([(0.5 - half, base), (0.5 + half, base), (0.5, tip)])
    for points in (wedge, 1 - wedge) if unit == "m" else ():
        face.polygon(points if kind == "ph" else points[:, ::-1], "black")
    if kind == "pa":
        face.bar(0, 0.5, 0.03, "black", aside=0.17)
        for side in (-0.17, 0.17):
            face.polygon(OUTLINES["square"] * (0.07, 0.16) + (0.465 + side, 0.59), "black")


def numbered(face: Face, code: str) -> None:
    kind, number = split_number(code)
    if kind == "pl":
        _speed_limit(face, number)
    elif kind == "il":
        face.rimmed("circle", "blue", "blue", 0.8)
        face.write(number, 0.5, 0.47, 0.74, 0.4, "white")
        if face.rng.random() < 0.5:
            face.bar(0, 1, 0.2, "white", aside=0.4)
    elif kind == "pr":
        face.rimmed("circle", "black", "white", face.rng.uniform(0.8, 0.92))
        face.write(number, 0.5, 0.5, 0.66, 0.42, face.any_of(["black", "grey"]))
        _cancel(face)
    else:
        _measure(face, kind, number)


def unknown_number(face: Face, family: str) -> None:
    """A limit whose number is no class, which must not be read as its neighbour."""
    kind = face.any_of(NUMBER_KINDS[family])
    if kind in ("ph", "pw"):
        numbers = [f"{tenths / 10:g}" for tenths in range(15, 60)]
    elif kind == "pm":
        numbers = [*map(str, range(1, 50)), *["3.5", "7.5"] * 6]
    else:
        numbers = [*map(str, [*range(1, 30), *range(1, 100), 140, 150, 160])]
    known = MEANINGS[f"{kind}#"].numbers
    numbered(face, kind + face.any_of([number for number in numbers if number not in known]))


def _stop(face: Face) -> None:
    face.plate("octagon", ("white", 1), ("red", face.rng.uniform(0.88, 0.97)))
    style = face.rng.random()
    if style < 0.12:  # in two languages
        write_foreign(face, 0.5, 0.34, 0.66, 0.32, "white", letters=3)
        face.write("STOP", 0.5, 0.69, 0.6, face.rng.uniform(0.14, 0.24), "white")
    elif style < 0.27:
        write_foreign(face, 0.5, 0.5, 0.76, 0.44, "white", letters=face.any_of([2, 3, 4]))
    elif style < 0.33:  # Japan's
        face.plate("inverted", ("red", 1), ("white", 0.95), ("red", 0.88))
        write_foreign(face, 0.5, 0.24, 0.56, 0.2, "white", letters=3)
        if face.rng.random() < 0.5:
            face.write("STOP", 0.5, 0.46, 0.32, 0.11, "white")
    else:
        face.write(face.any_of(STOP_WORDS), 0.5, 0.5, 0.8, 0.35, "white")


def _give_way(face: Face) -> None:
    rng, word = face.rng, face.any_of([""] * 5 + YIELD_WORDS + [ANY_SCRIPT])
    inner = rng.uniform(0.45, 0.55) if word == "YIELD" else rng.uniform(0.55, 0.78)
    face.rimmed("inverted", "red", "yellow" if rng.random() < 0.15 else "white", inner)
    if word == ANY_SCRIPT:
        write_foreign(face, 0.5, 0.29, inner * 0.6, 0.16, "black", letters=4)
    elif word:
        ink, h = ("red", 0.1) if word == "YIELD" else ("black", 0.24)
        face.write(word, 0.5, 0.3, inner * 0.58, h, ink)


def _no_entry(face: Face) -> None:
    rng = face.rng
    face.rimmed("circle", "red", "red", 0.8)
    paint = "yellow" if rng.random() < 0.08 else "white"
    face.bar(0, rng.uniform(0.66, 0.84), rng.uniform(0.13, 0.23), paint)
    if rng.random() < 0.35:
        above, below = face.any_of([("DO NOT", "ENTER")] * 2 + [("NO", "ENTRY")])
        face.write(above, 0.5, 0.27, 0.6, 0.13, "white")
        face.write(below, 0.5, 0.73, 0.55, 0.13, "white")


def _no_stopping(face: Face, angles: tuple[int, ...] = (45, -45)) -> None:
    face.rimmed("circle", "red", "blue", face.rng.uniform(0.68, 0.8))
    width = face.rng.uniform(0.07, 0.12)
    for angle in angles:
        face.bar(angle, 0.86, width, "red")


def _kerb_plate(face: Face, lines: list[str], ground: str, ink: str) -> None:
    """The narrow plates of Australia and North America: words over an arrow along the kerb."""
    bordered(face, "square", ground, face.any_of([ground, ink]))
    face.aspect = face.rng.uniform(0.48, 0.7)
    pitch = face.rng.uniform(0.12, 0.17)
    face.write_lines(lines, 0.07, 0.07 + pitch * len(lines), 0.82, ink)
    shaft = [(0.15, 0.845), (0.62, 0.845), (0.62, 0.8), (0.86, 0.86)]
    arrow = np.array([*shaft, (0.62, 0.92), (0.62, 0.875), (0.15, 0.875)])
    for right in face.any_of([[True], [False], [True, False]]):
        face.polygon(_toward(arrow, right), ink)


def _no_stopping_anywhere(face: Face) -> None:
    style = face.rng.random()
    if style < 0.15:
        paints = face.any_of([("red", "white")] * 2 + [("white", "red")])
        _kerb_plate(face, ["NO", "STOPPING"], *paints)
    elif style < 0.3:  # a crossed letter, as in Latin America, Africa and Indonesia
        ring(face)
        letter = face.any_of("ESS")
        face.write(letter, 0.5, 0.5, 0.42, 0.5, "black")
        for angle in (45, -45) if letter == "E" else (face.any_of([45, -45]),):
            face.bar(angle, 0.86, 0.08, "red")
    else:
        _no_stopping(face)


def _timed_parking(face: Face) -> None:
    hours = face.any_of(["1P", "2P", "4P", "P15", "1/2P", "2 HOUR"])
    times = [face.any_of(["8AM-6PM", "9AM-7PM", "PARKING", "TICKET"]), "MON-FRI", "SAT"]
    _kerb_plate(face, [hours, *times[: face.rng.integers(1, 4)]], "white", "green")


def _no_parking(face: Face) -> None:
    if face.rng.random() < 0.5:
        _no_stopping(face, (45,))
        return
    face.rimmed("circle", "red", "white", face.rng.uniform(0.74, 0.86))
    face.write(face.any_of("PPPPPE"), 0.52, 0.5, 0.42, 0.5, "black")
    face.bar(face.any_of([45, 45, 45, -45]), 0.88, face.rng.uniform(0.06, 0.11), "red")


def _parking(face: Face) -> None:
    face.rimmed("square", "blue", "blue", 0.8)
    if face.rng.random() < 0.6:
        face.write("P", 0.52, 0.5, 0.56, 0.66, "white")
        return
    face.aspect = face.rng.uniform(0.65, 0.85)
    face.write("P", 0.52, 0.34, 0.56, 0.44, "white")
    lines = [nonsense(face) for _ in range(face.any_of([1, 2]))]
    face.write_lines(lines, 0.66, 0.9, 0.75, "white")


def _crossing(face: Face) -> None:
    """A walker in a white triangle on blue."""
    rng, pen = face.rng, Pen(face.rng)
    face.rimmed("square", "blue", "blue", 0.8)
    if rng.random() < 0.15:  # in a fluorescent frame
        face.plate("square", (face.any_of(["lime", "yellow"]), 1), ("white", 0.85), ("blue", 0.8))
    inset = rng.uniform(0.1, 0.17)
    face.polygon([(0.5, inset), (1 - inset, 1 - inset), (inset, 1 - inset)], "white")
    walker(pen, crossing=0.9)
    x, y, w, h = cv2.boundingRect(pen.mask)
    size = (1 - 2 * inset) * rng.uniform(0.62, 0.74)
    figure = pen.mask[y : y + h, x : x + w]
    face.stamp(figure, 0.5, 0.97 - inset - size / 2, size * w / h, size, "black")


def _signals(face: Face) -> None:
    """Three lamps, with or without their black housing."""
    rng = face.rng
    if rng.random() < 0.65:
        bordered(face, "diamond", face.any_of(["yellow"] * 5 + ["orange"]))
        middle, pitch = 0.5, rng.uniform(0.15, 0.21)
    else:
        face.rimmed("triangle", "red", face.any_of(["white", "yellow"]), rng.uniform(0.68, 0.8))
        middle, pitch = 0.61, rng.uniform(0.13, 0.16)
    if face.shape == "diamond" or rng.random() < 0.5:
        size = np.array([rng.uniform(1.1, 1.5), 3.2]) * pitch
        face.polygon((OUTLINES["square"] - 0.5) * size + (0.5, middle), "black")
    radius = pitch * rng.uniform(0.34, 0.48)
    for place, paint in enumerate(["red", face.any_of(["yellow", "orange"]), "green"]):
        face.disc(0.5, middle + (place - 1) * pitch, radius, paint)


def _priority_road(face: Face) -> None:
    face.plate("diamond", ("grey", 1), ("white", 0.96), ("yellow", face.rng.uniform(0.52, 0.68)))


def _end_of_restrictions(face: Face) -> None:
    face.rimmed("circle", face.any_of(["black", "white"]), "white", 0.92)
    _cancel(face)


def _advisory_speed(face: Face) -> None:
    bordered(face, "square", face.any_of(["yellow"] * 6 + ["orange"]))
    number, heading = str(5 * face.rng.integers(2, 17)), face.rng.random() < 0.45
    if heading:
        face.aspect = 0.8
        face.write(face.any_of(["EXIT", "EXIT", "RAMP"]), 0.5, 0.2, 0.65, 0.14, "black")
    face.write(number, 0.5, 0.52 if heading else 0.38, 0.7, 0.3 if heading else 0.42, "black")
    if not heading and face.rng.random() < 0.35:
        write_foreign(face, 0.5, 0.76, 0.65, 0.24, "black", letters=face.any_of([2, 2, 5]))
    else:
        face.write(face.any_of(["MPH", "M.P.H.", "km/h"]), 0.5, 0.8, 0.65, 0.13, "black")


def _toward(points: np.ndarray, right: bool) -> np.ndarray:
    return points if right else points * (-1, 1) + (1, 0)


def _chevron(face: Face, right: bool) -> None:
    rng, (ground, ink) = face.rng, face.any_of(CHEVRON_PAINTS)
    count = face.any_of([1, 1, 1, 1, 2, 3, 4, 5])
    face.plate("square", (ground, 1))
    face.aspect = min(3.5, count * rng.uniform(*((0.62, 1.05) if count == 1 else (0.5, 0.85))))
    top, left = rng.uniform(0, 0.18), rng.uniform(0.05, 0.25)
    if count == 1 and rng.random() < 0.3:
        bordered(face, "square", ground, ink)
        face.aspect, top = rng.uniform(0.65, 1), max(top, 0.1)
    thick = (1 - 2 * left) * rng.uniform(0.35, 0.68)
    upper = [(left, top), (left + thick, top), (1 - left, 0.5)]
    points = np.array([*upper, (left + thick, 1 - top), (left, 1 - top), (1 - left - thick, 0.5)])
    for place in range(count):
        face.polygon(_toward((points + np.array([place, 0])) / (count, 1), right), ink)


def _arrow(face: Face, right: bool, shaft: float, head: float, paint: str) -> None:
    """Across the whole plate. The shaft's thickness and the head's length are fractions of it."""
    edge = 0.5 - shaft / 2
    half = np.array([(0.07, edge), (0.95 - head, edge), (0.93 - head, edge - 0.17), (0.95, 0.5)])
    face.polygon(_toward(np.concatenate([half, half[-2::-1] * (1, -1) + (0, 1)]), right), paint)


def _arrow_board(face: Face, right: bool) -> None:
    rng = face.rng
    bordered(face, "square", face.any_of(["yellow", "orange"]))
    face.aspect, worded = rng.uniform(1.4, 2.4), rng.random() < 0.25
    y, shaft = face.any_of([0.33, 0.33, 0.66]) if worded else 0.5, rng.uniform(0.1, 0.3)
    inset, head, wing = rng.uniform((0.06, 0.16, 0.08), (0.14, 0.32, 0.18))
    shaft, neck = shaft * (0.6 if worded else 1), 1 - inset - head
    half = np.array(
        [(inset, shaft / 2), (neck, shaft / 2), (neck, shaft / 2 + wing), (1 - inset, 0)]
    )
    points = np.concatenate([half, half[-2::-1] * (1, -1)]) + np.array([0, y])
    face.polygon(_toward(points, right), "black")
    if worded:
        write_foreign(face, 0.5, 1.04 - y if y < 0.5 else 0.27, 0.82, 0.32, "black")


def _one_way(face: Face, right: bool) -> None:
    """The long black plate of the Americas."""
    face.plate("square", ("white", 1), ("black", 0.95))
    face.aspect = face.rng.uniform(2.4, 3.1)
    _arrow(face, right, 0.46, 0.21, "white")
    if face.rng.random() < 0.85:
        face.write("ONE WAY", 0.44 if right else 0.56, 0.5, 0.68, 0.32, "black")


def worded_warning(face: Face, code: str) -> None:
    """A diamond or a triangle with a few words. For the unknown warning, they are made up."""
    roadworks = code in ("w32", "detour-ahead") or (code == "wo" and face.rng.random() < 0.3)
    bordered(face, "diamond", "orange" if roadworks else "yellow")
    if code in ("wo", "w30") and face.rng.random() < 0.3:
        face.rimmed("triangle", "red", face.any_of(["white", "yellow"]), face.rng.uniform(0.7, 0.8))
        words = face.any_of(WARNING_WORDS.get(code, [nonsense(face)])).split()
        face.write_lines(words, 0.72 - 0.14 * len(words), 0.84, 0.45, "black")
        return
    if code == "wo" and not roadworks and face.rng.random() < 0.3:
        for y in face.any_of([[0.5], [0.4, 0.6]]):
            write_foreign(face, 0.5, y, 0.55, 0.17, "black")
        return
    made_up = " ".join(nonsense(face) for _ in range(face.any_of([1, 2, 2, 3])))
    lines = face.any_of(WARNING_WORDS.get(code, [made_up])).split()
    half = (0.13, 0.18, 0.23)[len(lines) - 1]
    face.write_lines(lines, 0.5 - half, 0.5 + half, 0.6 if len(lines) == 1 else 0.46, "black")


# code -> how to paint it, and the share of its drawings that are painted so
PAINTED: dict[str, tuple[Callable[[Face], None], float]] = {
    "ps": (_stop, 0.75),
    "pg": (_give_way, 0.85),
    "pne": (_no_entry, 0.9),
    "pn": (_no_stopping_anywhere, 0.7),
    "parking-restrictions": (_timed_parking, 0.5),
    "ip": (_crossing, 0.5),
    "w45": (_signals, 0.4),
    "pnl": (_no_parking, 0.6),
    "pb": (ring, 0.6),
    "parking": (_parking, 0.5),
    "priority-road": (_priority_road, 0.7),
    "end-of-restrictions": (_end_of_restrictions, 0.8),
    "advisory-maximum-speed-limit": (_advisory_speed, 0.75),
    "chevron-left": (partial(_chevron, right=False), 0.8),
    "chevron-right": (partial(_chevron, right=True), 0.8),
    "one-direction-left": (partial(_arrow_board, right=False), 0.6),
    "one-direction-right": (partial(_arrow_board, right=True), 0.6),
    "one-way-left": (partial(_one_way, right=False), 0.35),
    "one-way-right": (partial(_one_way, right=True), 0.35),
}
