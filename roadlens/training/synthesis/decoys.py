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
from roadlens.training.synthesis import lookalikes
from roadlens.training.synthesis.augment import log_uniform, recolour
from roadlens.training.synthesis.cutouts import BOARD, NOT_A_SIGN, Cutout, stencil
from roadlens.training.synthesis.drawn_signs import SignPainter
from roadlens.training.synthesis.lookalikes import centred
from roadlens.training.synthesis.plates import as_cutout
from roadlens.training.synthesis.scripts import write_foreign

RUNNING_TEXT = string.ascii_letters + string.digits * 3 + "aeoOOOQDGP.:-/  "
WORDS = "EXIT ONLY LANE BUS SALE OPEN NORTH TAXI ROUTE KM ZONE AHEAD NEXT MILES AM PM NO".split()
INKS = {"white": "black", "yellow": "black", "green": "white", "black": "white", "blue": "white"}
INKS |= {"red": "white", "orange": "black"}
Patch = Callable[[int, int, Generator], Picture]  # a piece of a background, by width and height


def _rectangle(x1: float, y1: float, x2: float, y2: float) -> np.ndarray:
    return OUTLINES["square"] * (x2 - x1, y2 - y1) + (x1, y1)


def _stamp_letter(
    face: Face, letter: str, x: float, y: float, w: float, h: float, ink: str
) -> None:
    """Unlike `Face.write`, this cuts off what lies outside the face."""
    mask = lettering(letter, face.font)
    w = min(w, h * mask.shape[1] / len(mask))
    to_face = np.array([[w / mask.shape[1], 0, x - w / 2], [0, h / len(mask), y - h / 2]])
    inside = cv2.warpAffine(mask, to_face * face.side, (face.side, face.side))
    face.pixels[inside > 127] = face.paint[ink]


class DecoyPainter:
    def __init__(self, signs: SignPainter, codes: list[str], patch: Patch) -> None:
        self.signs, self.codes, self.patch = signs, codes, patch
        shares: dict[Callable[[Face], Cutout], int] = {
            self.board: 22,
            self.caption: 9,
            self.notice: 10,
            self.time_stamp: 7,
            self.part_of_a_sign: 15,
            self.back_of_a_sign: 4,
            self.logo: 5,
            self.poster: 5,
            self.cartoon_face: 3,
            self.fisheye: 3,
            lookalikes.bolt: 7,
            lookalikes.lamp: 6,
            lookalikes.lamp_in_fog: 4,
            lookalikes.tail_light: 3,
            lookalikes.bright_thing: 6,
            lookalikes.wheel: 2,
            lookalikes.gable: 2,
            lookalikes.stripes: 2,
            lookalikes.neon: 2,
        }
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
        if rng.random() < 0.3:
            for row in range(rows):
                write_foreign(face, 0.5, 0.14 + 0.72 * (row + 0.5) / rows, 0.8, 0.6 / rows, ink)
        else:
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

    def notice(self, face: Face) -> Cutout:
        """One letter among lines of capitals. A red V or Y on white is much like "give way"."""
        rng = face.rng
        paints = [("white", "red")] * 5 + [("red", "white"), ("yellow", "black"), ("blue", "white")]
        ground, ink = face.any_of([*paints, ("white", "green"), ("white", "black")])
        face.plate("square", (ground, 1))
        h, narrow = rng.uniform(0.3, 0.4), rng.uniform(0.55, 1)
        for y in (0.5 - 1.4 * h, 0.5, 0.5 + 1.4 * h):
            if y != 0.5 and rng.random() < 0.3:
                continue
            for place in range(-2, 3):
                x = 0.5 + place * h * narrow
                is_boxed = y == 0.5 and place == 0
                if is_boxed or (-0.05 < x < 1.05 and rng.random() < 0.8):
                    letter = face.any_of("VVYYAAOODQXP" if is_boxed else string.ascii_uppercase)
                    _stamp_letter(face, letter, x, y, 0.85 * h * narrow, h, ink)
        return centred(face.pixels, stencil("square"), h * rng.uniform(0.9, 1.5))

    def poster(self, face: Face) -> Cutout:
        """A photo with sharp edges, as on a billboard, a window or a screen."""
        rng = face.rng
        picture = recolour(self.patch(SIDE, SIDE, rng), 1.2, rng)
        return Cutout.shaped(picture, NOT_A_SIGN, "square", log_uniform(rng, 0.6, 1.7), drawn=True)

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
        return centred(np.asarray(picture), alpha, rng.uniform(0.48, 0.62))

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
        rng = face.rng
        face.plate("square", ("black", 1))
        scene = self.patch(SIDE, SIDE, rng)
        if rng.random() < 0.6:  # the lens bends the scene, and darkens its edge
            x, y = np.meshgrid(*[np.linspace(-1, 1, SIDE, dtype=np.float32)] * 2)
            away = x * x + y * y
            bend = (0.6 + 0.4 * away) * SIDE / 2
            scene = np.asarray(
                cv2.remap(scene, x * bend + SIDE / 2, y * bend + SIDE / 2, cv2.INTER_LINEAR)
            )
            scene = cv2.convertScaleAbs(
                scene * (1 - rng.uniform(0, 0.7) * away**3).clip(0)[:, :, None]
            )
        if rng.random() < 0.4:  # light in the barrel
            face.paint["barrel"] = (rng.uniform(20, 130) * rng.uniform(0.5, 1, 3)).tolist()
            face.disc(0.5, 0.5, rng.uniform(0.36, 0.39), "barrel")
        face.stamp(stencil("circle"), 0.5, 0.5, 0.7, 0.7, scene)
        return replace(centred(face.pixels, stencil("square"), 0.7), drawn=False)
