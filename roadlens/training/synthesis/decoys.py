"""Drawn things that are easily taken for signs, and are none."""

import string
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.drawing.sign_art import OUTLINES, PAINTS, SIDE, Face, lettering
from roadlens.media.photo import Picture
from roadlens.training.synthesis import lettered_signs as lettered
from roadlens.training.synthesis.augment import log_uniform
from roadlens.training.synthesis.cutouts import BOARD, NOT_A_SIGN, Cutout, stencil
from roadlens.training.synthesis.drawn_signs import SignPainter, as_cutout

RUNNING_TEXT = string.ascii_letters + string.digits * 3 + "aeoOOOQDGP.:-/  "
WORDS = "EXIT ONLY LANE BUS SALE OPEN NORTH TAXI ROUTE KM ZONE AHEAD NEXT MILES AM PM NO".split()
INKS = {"white": "black", "yellow": "black", "green": "white", "black": "white", "blue": "white"}
INKS |= {"red": "white", "orange": "black"}
LAMPS = [(255, 30, 20)] * 3 + [(255, 160, 40), (255, 240, 210), (40, 255, 180), (70, 110, 255)]
Patch = Callable[[int, int, Generator], Picture]  # a piece of a background, by width and height


def _rectangle(x1: float, y1: float, x2: float, y2: float) -> np.ndarray:
    return OUTLINES["square"] * (x2 - x1, y2 - y1) + (x1, y1)


def _centred(picture: Picture, alpha: np.ndarray, share: float) -> Cutout:
    """A square picture whose middle `share` is what the finder would box."""
    outline = (OUTLINES["square"] - 0.5) * share + 0.5
    return Cutout(picture, NOT_A_SIGN, alpha, outline, 1.0, drawn=True)


class DecoyPainter:
    def __init__(self, signs: SignPainter, codes: list[str], patch: Patch) -> None:
        self.signs, self.codes, self.patch = signs, codes, patch
        shares = {self.board: 26, self.caption: 16, self.time_stamp: 10, self.part_of_a_sign: 18}
        shares |= {self.lamp: 9, self.back_of_a_sign: 5, self.logo: 6, self.bolt: 4}
        shares |= {self.cartoon_face: 3, self.fisheye: 3}
        self._kinds = [kind for kind, share in shares.items() for _ in range(share)]

    def draw(self, rng: Generator) -> Cutout:
        return self._kinds[rng.integers(len(self._kinds))](self.signs.face(rng))

    def board(self, face: Face) -> Cutout:
        """A direction board, a route number or a plate of text."""
        rng = face.rng
        if self.signs.designs.get(BOARD) and rng.random() < 0.45:
            return face.any_of(self.signs.designs[BOARD]).cutout
        ground = face.any_of([*INKS, "white", "white"])
        ink = face.any_of(["black", "black", "red", "green"]) if ground == "white" else INKS[ground]
        lettered.bordered(face, "square", ground, face.any_of([ground, ink]))
        face.aspect, rows = log_uniform(rng, 0.6, 2.5), int(rng.integers(1, 5))
        lines = [face.any_of([face.any_of(WORDS), lettered.nonsense(face)]) for _ in range(rows)]
        if rng.random() < 0.35 and ground != "yellow":  # not last, where a speed limit has it
            lines[rng.integers(max(1, rows - 1))] = str(rng.integers(1, 400))
        face.write_lines(lines, 0.14, 0.86, 0.8, ink)
        return as_cutout(face, BOARD)

    def _text(self, face: Face, text: str, ink: np.ndarray, ground: np.ndarray | None) -> Cutout:
        """A line of text, of which one to three characters are boxed."""
        rng, mask = face.rng, lettering(text, face.font)
        mask = np.pad(cv2.resize(mask, (max(8, 36 * mask.shape[1] // len(mask)), 36)), 14)
        share = mask[:, :, None] / np.float32(255)
        if ground is None:  # straight on the scene, at times with a dark edge
            edge = face.any_of([1, 1, 5, 7])
            alpha = cv2.dilate(mask, np.ones((edge, edge), np.uint8))
            picture = ink * (share if edge > 1 else np.ones_like(share))
        else:
            alpha, picture = stencil("square"), ground + (ink - ground) * share
        _, _, stats, _ = cv2.connectedComponentsWithStats((mask > 128).astype(np.uint8))
        x, y, w, h, _ = face.any_of([s for s in stats[1:] if s[3] > 16] or list(stats))
        half = np.array([max(w, h * face.any_of([0.7, 1, 1, 1.8])), h]) * rng.uniform(0.5, 0.68)
        middle, size = np.array([x + w / 2, y + h / 2]), mask.shape[::-1]
        outline = _rectangle(*(middle - half) / size, *(middle + half) / size)
        picture = picture.clip(0, 255).astype(np.uint8)
        return Cutout(picture, NOT_A_SIGN, alpha, outline, half[0] / half[1], drawn=True)

    def caption(self, face: Face) -> Cutout:
        """Letters on a shop front, or on a plate seen from close by."""
        rng = face.rng
        phrase = "".join(np.random.default_rng(rng.integers(150)).choice(list(RUNNING_TEXT), 6))
        text = face.any_of(WORDS) if rng.random() < 0.3 else f"{phrase}O"
        ground = np.array(face.paint[face.any_of([*PAINTS, "red", "blue", "white", "white"])])
        ink = "white" if ground.mean() < 140 else face.any_of(["black", "red", "blue", "green"])
        return self._text(face, text, np.array(face.paint[ink]), ground)

    def time_stamp(self, face: Face) -> Cutout:
        """The date, speed or place that a dashcam burns into its picture."""
        a, b, c = np.random.default_rng(face.rng.integers(60)).integers(0, 31, 3)
        forms = [f"20{a:02}/0{b % 10}/{c:02}", f"{a:02}:{b:02}:00", f"{a * 3:03}km/h"]
        text = face.any_of([*forms, f"N{a + 20}.{b * c:04}0", f"E00{b}.{a * c}", "00 MPH"])
        ink = face.any_of([(250, 250, 250)] * 4 + [(255, 230, 0), (255, 40, 30), (0, 240, 60)])
        ground = np.full(3, face.rng.uniform(0, 50)) if face.rng.random() < 0.25 else None
        return self._text(face, text, np.array(ink), ground)

    def part_of_a_sign(self, face: Face) -> Cutout:
        """A walker's head, a wheel or a digit, as the finder sees them in a close-up."""
        rng, side = face.rng, 3 * SIDE
        often_seen = [code for code in ("ps", "w57", "pl30", "pl100") if code in self.codes]
        code = face.any_of([*often_seen, *rng.choice(self.codes, 8)])
        sign = self.signs.draw(code, rng, side)
        picture = cv2.resize(sign.picture, (side, side), interpolation=cv2.INTER_CUBIC)
        if len(sign.picture) < side:  # a drawing that was enlarged gets crisp edges again
            picture = cv2.addWeighted(picture, 2, cv2.GaussianBlur(picture, (0, 0), 3), -1, 0)
        alpha = cv2.resize(sign.alpha, (side, side))
        light = picture[:, :, 1] > 128
        marks = ((light if rng.random() < 0.35 else ~light) & (alpha > 200)).astype(np.uint8)
        stats = cv2.connectedComponentsWithStats(marks)[2][1:, :4]
        small = [s for s in stats if 0.06 * side < min(s[2:]) and max(s[2:]) < 0.5 * side]
        anywhere = [*rng.uniform(0.1, 0.6, 2) * side, *[rng.uniform(0.15, 0.35) * side] * 2]
        x, y, w, h = face.any_of(small) if small and rng.random() < 0.75 else anywhere
        half = max(w, h)
        to_view = np.array([[1, 0, half - x - w / 2], [0, 1, half - y - h / 2]]) * SIDE / half / 2
        picture, alpha = (cv2.warpAffine(p, to_view, (SIDE, SIDE)) for p in (picture, alpha))
        return _centred(np.asarray(picture), alpha, rng.uniform(0.48, 0.62))

    def lamp(self, face: Face) -> Cutout:
        """A glow with a burnt-out core, a ring of tail light, or a traffic light in its hood."""
        rng = face.rng
        distance = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2))
        hollow = rng.uniform(0.2, 0.35) * (rng.random() < 0.25)
        away = np.abs(distance - hollow) / (0.1 if hollow else rng.uniform(0.25, 0.45))
        glow = np.exp(-(away ** rng.uniform(1.2, 6)))[:, :, None] * log_uniform(rng, 0.8, 5)
        picture = (np.array(face.any_of(LAMPS)) * glow).clip(0, 255).astype(np.uint8)
        alpha = ((1 - distance) * rng.uniform(2, 10)).clip(0, 1) * 255
        return _centred(picture, alpha.astype(np.uint8), rng.uniform(0.4, 0.75))

    def back_of_a_sign(self, face: Face) -> Cutout:
        face.plate(face.any_of(list(OUTLINES)), (face.any_of(["grey", "grey", "black"]), 1))
        face.paint["grey"] = [face.rng.uniform(50, 190)] * 3
        face.bar(90, 1, 0.1, "grey")
        for aside in (-0.2, 0.2)[: face.rng.integers(3)]:
            face.bar(0, 0.7, 0.04, "grey", aside)
        return as_cutout(face, NOT_A_SIGN)

    def logo(self, face: Face) -> Cutout:
        """A round badge, in colours that no family of signs has."""
        ground = face.any_of(["green", "black", "white", "orange", "yellow", "red", "grey"])
        ink = INKS.get(ground, "white")
        face.plate("circle", (ground, 1), (face.any_of([ground, ink]), 0.95), (ground, 0.88))
        if face.rng.random() < 0.3:  # a wheel or a clock
            for angle in np.arange(0, 180, face.any_of([30, 45, 60])):
                face.bar(angle, 0.85, 0.05, ink)
        else:
            face.write(lettered.nonsense(face, 1, 2), 0.5, 0.5, 0.6, 0.45, ink)
        return as_cutout(face, NOT_A_SIGN)

    def bolt(self, face: Face) -> Cutout:
        rng = face.rng
        face.plate("square", (face.any_of(["white", "white", "yellow", "red", "blue"]), 1))
        face.disc(0.52, 0.53, rng.uniform(0.2, 0.27), face.any_of(["black", "grey"]))
        face.disc(0.5, 0.5, rng.uniform(0.14, 0.23), face.any_of(["grey", "white", "black"]))
        if rng.random() < 0.5:
            face.bar(rng.uniform(0, 180), 0.3, 0.05, "black")
        if rng.random() < 0.5:
            face.bar(0, 1, 0.12, face.any_of(["black", "red", "green"]), face.any_of([-0.35, 0.35]))
        return _centred(face.pixels, stencil("square"), 0.55)

    def cartoon_face(self, face: Face) -> Cutout:
        rng = face.rng
        face.paint["skin"] = (np.array([245, 205, 170]) * rng.uniform(0.5, 1)).tolist()
        skin = face.any_of(["yellow", "yellow", "skin", "skin", "white", "orange", "red", "blue"])
        face.plate("circle", (face.any_of([skin, "black", "red"]), 1), (skin, rng.uniform(0.86, 1)))
        mouth = rng.uniform(0.12, 0.28)
        face.disc(0.5, 0.8 - mouth, mouth, face.any_of(["black", "red"]))
        face.disc(0.5, 0.8 - mouth - rng.uniform(0.05, 0.15), mouth * 1.1, skin)
        apart, y, eye = rng.uniform((0.12, 0.33, 0.04), (0.2, 0.45, 0.09))
        white = rng.random() < 0.5
        for x in (0.5 - apart, 0.5 + apart):
            face.disc(x, y, 1.6 * eye, "white" if white else skin)
            face.disc(x, y, eye, "black")
        return as_cutout(face, NOT_A_SIGN)

    def fisheye(self, face: Face) -> Cutout:
        """A scene in a circle, with black around it."""
        face.plate("square", ("black", 1))
        scene = self.patch(SIDE, SIDE, face.rng)
        face.stamp(stencil("circle"), 0.5, 0.5, 0.7, 0.7, scene)
        return replace(_centred(face.pixels, stencil("square"), 0.7), drawn=False)
