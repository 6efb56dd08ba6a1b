"""Signs made of numbers, words and bars, painted from fonts in several national styles."""

import string
from collections.abc import Callable
from functools import partial

import numpy as np

from roadlens.drawing.sign_art import OUTLINES, Face
from roadlens.signs import MEANINGS, split_number

STOP_WORDS = ["STOP"] * 9 + ["PARE", "ALTO", "DUR", "ARRET", "CTON", "BERHENTI"]
YIELD_WORDS = ["YIELD", "YIELD", "GIVE\nWAY", "CEDA\nEL PASO"]
WARNING_WORDS = {
    "w28": ["DIP"],
    "w29": ["BUMP", "SPEED HUMP", "SPEED BUMP"],
    "w30": ["SLOW"],
    "w32": ["ROAD WORK AHEAD"],
    "dead-end": ["DEAD END", "NO OUTLET"],
    "detour-ahead": ["DETOUR AHEAD"],
    "stop-ahead": ["STOP AHEAD"],
}
CHEVRON_PAINTS = [("yellow", "black")] * 3 + [("black", "yellow"), ("black", "white")]
CHEVRON_PAINTS += [("white", "red"), ("red", "white"), ("blue", "white"), ("blue", "yellow")]
CHEVRON_PAINTS += [("green", "white"), ("yellow", "red"), ("orange", "black"), ("white", "black")]
NUMBER_KINDS = {  # the unknown sign that a number outside the classes is, and how common each is
    "po": ["pl"] * 6 + ["ph", "ph", "pw", "pm", "pm", "pr"],
    "io": ["il"],
}


def nonsense(face: Face, shortest: int = 3, longest: int = 7) -> str:
    """One of a few hundred made-up words, so that their lettering can be cached."""
    rng = np.random.default_rng([int(face.rng.integers(100)), shortest, longest])
    return "".join(rng.choice(list(string.ascii_uppercase), rng.integers(shortest, longest + 1)))


def ring(face: Face) -> None:
    inside = "yellow" if face.rng.random() < 0.1 else "white"
    face.rimmed("circle", "red", inside, face.rng.uniform(0.68, 0.86))


def bordered(face: Face, shape: str, ground: str, ink: str = "black") -> None:
    """A plate with a thin line along its edge, as in the Americas."""
    outer = face.rng.uniform(0.94, 1)
    face.plate(shape, (ground, 1), (ink, outer), (ground, outer - face.rng.uniform(0.03, 0.07)))


def _cancel(face: Face) -> None:
    if face.rng.random() < 0.25:
        face.bar(-50, 0.94, 0.12, "black")
        return
    angle = face.rng.uniform(-62, -42)
    for line in range(-2, 3):
        face.bar(angle, 0.94, 0.016, "black", aside=line * 0.04)


def _speed_plate(face: Face, number: str) -> None:
    """The white plates of North America."""
    bordered(face, "square", "white")
    face.aspect, style = 0.8, face.rng.random()
    if style < 0.85:
        face.write("SPEED", 0.5, 0.18, 0.76, 0.135, "black")
        face.write("LIMIT", 0.5, 0.38, 0.66, 0.135, "black")
        face.write(number, 0.5, face.rng.uniform(0.67, 0.72), 0.76, 0.34, "black")
    else:
        face.write(face.any_of(["MAXIMUM", "MAXIMUM", "SPEED"]), 0.5, 0.22, 0.82, 0.13, "black")
        face.write(number, 0.5, 0.58, 0.76, 0.37, "black")
        if style > 0.95:
            face.write("km/h", 0.5, 0.86, 0.4, 0.09, "black")


def _speed_limit(face: Face, number: str) -> None:
    style = face.rng.random()
    if style < (0.4 if float(number) <= 85 else 0.08):
        _speed_plate(face, number)
    elif style > 0.95:  # a matrix display
        face.plate("circle", ("black", 1), ("red", 0.96), ("black", 0.8))
        face.write(number, 0.5, 0.5, 0.62, 0.38, face.any_of(["white", "white", "yellow"]))
    else:
        ring(face)
        ink = "blue" if style > 0.9 else "black"
        unit = face.any_of([""] * 14 + ["km/h", "km", "SPEED LIMIT", nonsense(face).lower()])
        raised = face.rng.uniform(0.04, 0.12) * bool(unit)
        face.write(number, 0.5, 0.5 - raised, 0.66 if len(number) > 2 else 0.58, 0.39 - raised, ink)
        if unit:
            face.write(unit, 0.5, 0.76 - raised, 0.5, 0.05 + raised, ink)


def _measure(face: Face, kind: str, number: str) -> None:
    ring(face)
    y, h = (0.41, 0.27) if kind == "pa" else (0.5, 0.33 if kind == "pm" else 0.27)
    unit = "t" if kind in ("pm", "pa") else "m"
    if unit == "m" and face.rng.random() < 0.3:  # 4 as 4.0 or 4,00
        number = f"{float(number):.{face.any_of([1, 2])}f}".replace(".", face.any_of(".,"))
    wide = min(0.44, 0.19 * len(number)) * (0.8 if kind == "pw" else 1)
    face.write(number, 0.43, y, wide, h, "black")
    face.write(unit, 0.52 + wide / 2, y + h / 4, 0.15, h * (0.55 if unit == "t" else 0.4), "black")
    wedge = np.array([(0.38, 0.15), (0.62, 0.15), (0.5, 0.29)])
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
        face.write_lines([nonsense(face, 3, 5).lower(), "STOP"], 0.17, 0.83, 0.7, "white")
    else:
        word = nonsense(face, 3, 5).lower() if style < 0.27 else face.any_of(STOP_WORDS)
        face.write(word, 0.5, 0.5, 0.8, 0.35, "white")


def _give_way(face: Face) -> None:
    rng, word = face.rng, face.any_of([""] * 5 + YIELD_WORDS)
    inner = rng.uniform(0.45, 0.55) if word == "YIELD" else rng.uniform(0.55, 0.78)
    face.rimmed("inverted", "red", "yellow" if rng.random() < 0.15 else "white", inner)
    if word:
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
    face.write(face.any_of(["MPH", "M.P.H.", "km/h"]), 0.5, 0.8, 0.65, 0.13, "black")


def _toward(points: np.ndarray, right: bool) -> np.ndarray:
    return points if right else points * (-1, 1) + (1, 0)


def _chevron(face: Face, right: bool) -> None:
    rng, (ground, ink) = face.rng, face.any_of(CHEVRON_PAINTS)
    count = face.any_of([1, 1, 1, 1, 2, 3, 4, 5])
    face.plate("square", (ground, 1))
    face.aspect = min(3.5, count * rng.uniform(0.7, 1 if count == 1 else 0.85))
    top, left = rng.uniform(0, 0.18), rng.uniform(0.05, 0.25)
    thick = (1 - 2 * left) * rng.uniform(0.38, 0.6)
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
    bordered(face, "square", face.any_of(["yellow", "yellow", "orange"]))
    face.aspect = face.rng.uniform(1.6, 2.4)
    _arrow(face, right, face.rng.uniform(0.15, 0.3), face.rng.uniform(0.2, 0.3), "black")


def _one_way(face: Face, right: bool) -> None:
    """The long black plate of the Americas."""
    face.plate("square", ("white", 1), ("black", 0.95))
    face.aspect = face.rng.uniform(2.4, 3.1)
    _arrow(face, right, 0.46, 0.21, "white")
    if face.rng.random() < 0.85:
        face.write("ONE WAY", 0.44 if right else 0.56, 0.5, 0.68, 0.32, "black")


def worded_warning(face: Face, code: str) -> None:
    """A diamond with a few words. For the unknown warning, they are made up."""
    roadworks = code in ("w32", "detour-ahead") or (code == "wo" and face.rng.random() < 0.3)
    bordered(face, "diamond", "orange" if roadworks else "yellow")
    made_up = " ".join(nonsense(face) for _ in range(face.any_of([1, 2, 2, 3])))
    lines = face.any_of(WARNING_WORDS.get(code, [made_up])).split()
    half = (0.13, 0.18, 0.23)[len(lines) - 1]
    face.write_lines(lines, 0.5 - half, 0.5 + half, 0.6 if len(lines) == 1 else 0.46, "black")


# code -> how to paint it, and the share of its drawings that are painted so
PAINTED: dict[str, tuple[Callable[[Face], None], float]] = {
    "ps": (_stop, 0.75),
    "pg": (_give_way, 0.85),
    "pne": (_no_entry, 0.9),
    "pn": (_no_stopping, 0.55),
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
