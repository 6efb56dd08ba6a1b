"""Everything that the detectors learn from: scenes, real cutouts, drawn signs and backgrounds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.datasets.boxes import BoxedPicture, read_boxes
from roadlens.datasets.files import files_in, held_out, split_of, unpacked
from roadlens.media.photo import Picture, read_photo
from roadlens.signs import CODES, TT100K_45, as_code, family, split_number
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.cutouts import Cutout, shape_of
from roadlens.training.synthesis.drawn_signs import SignPainter
from roadlens.training.synthesis.more_signs import with_more_signs

MIRRORS = {"i5": "i6", "i10": "i12", "i14": "i15", "p19": "p23", "p21": "p28", "w10": "w11"}
MIRRORS |= {"w18": "w47", "w21": "w22", "w42": "w43", "w58": "w59"}
MIRRORS |= {b: a for a, b in MIRRORS.items()}
MIRRORS |= {c: c for c in "i2 i3 i4 i13 ip io wo pg pn pne pb p5 w13 w32 w55 w57 w63".split()}
EVERY_SIGN = CODES
WORLDWIDE = {"ps": 10, "pg": 6, "pne": 6, "pn": 4, "pnl": 4, "ip": 6, "po": 8, "wo": 6, "io": 4}

load = lru_cache(maxsize=400)(read_photo)  # scenes, which are large
_load_small = lru_cache(maxsize=8000)(read_photo)


class Crops(Strict):
    """A folder or tar archive of `[SPLIT/]CODE/GROUP_N` pictures."""

    path: str
    margin: float = 0.0  # the share of each side that is not sign
    weight: float = 1.0


class BankSettings(Strict):
    classes: Literal["labelled", "every-sign", "tt100k-45"] = "labelled"
    scenes: list[str] = ["."]
    crops: list[Crops] = []
    backgrounds: list[Pick] = []
    more_signs: str | None = None  # a CSV of those that the scenes and backgrounds hold unlabelled
    templates: str | None = None
    fonts: list[str] = []
    drawn: float = 0.0  # the share of pasted signs that are drawn
    spoilt: float = 0.0  # the share of pictures that are badly lit, blurred or partly hidden


def as_cutout(picture: Picture, code: str) -> Cutout:
    aspect = picture.shape[1] / picture.shape[0]
    return Cutout(augment.shrink(picture, 128).copy(), code, shape_of(code), aspect)


class SignBank:
    def __init__(self, settings: BankSettings, data: Path, cache: Path) -> None:
        self.settings = settings
        self.scenes = [s for name in settings.scenes for s in read_boxes(data / name, "train")]
        self.val_scenes = [s for name in settings.scenes for s in read_boxes(data / name, "val")]
        self.val_cutouts: list[Cutout] = []
        real: dict[str, list[tuple[Cutout, float]]] = defaultdict(list)
        for cutout, weight in self._real_cutouts(data, cache):
            real[cutout.code].append((cutout, weight))
        fixed = {"every-sign": EVERY_SIGN, "tt100k-45": TT100K_45}
        self.classes = fixed.get(settings.classes, sorted(real))
        self.real = {code: [cutout for cutout, _ in found] for code, found in real.items()}
        self._within = {code: np.cumsum([w for _, w in found]) for code, found in real.items()}
        self._real_odds = np.cumsum([odds[-1] ** 0.6 for odds in self._within.values()])
        self._real_codes = list(self.real)
        bare = (
            BoxedPicture(path, np.zeros((0, 4)), ()) for path in pick(data, settings.backgrounds)
        )
        self.backgrounds = with_more_signs(bare, settings.more_signs, data)
        self.scenes = with_more_signs(self.scenes, settings.more_signs, data)
        self.labelled = self.scenes + [picture for picture in self.backgrounds if picture.labels]
        self._large = {scene.path for scene in self.scenes}
        self.painter = None
        if settings.templates:
            self.painter = SignPainter(data / settings.templates, settings.fonts)
            self._drawn_codes = [code for code in self.classes if self.painter.can_draw(code)]
            self._drawn_odds = np.cumsum([_drawn_weight(code) for code in self._drawn_codes])

    def _real_cutouts(self, data: Path, cache: Path) -> Iterator[tuple[Cutout, float]]:
        for scene in self.scenes:
            for box, code in zip(
                scene.boxes.round().clip(0).astype(int), scene.labels, strict=True
            ):
                part = load(scene.path)[box[1] : box[3], box[0] : box[2]]
                if min(part.shape[:2]) > 3:
                    yield as_cutout(part, code), 1.0
        val_ids = {scene.path.stem for scene in self.val_scenes}
        for source in self.settings.crops:
            root = unpacked(data / source.path, cache)
            for path in files_in(root):
                if split_of(path, root) == "test":
                    continue
                picture = read_photo(path)
                y, x = (np.array(picture.shape[:2]) * source.margin).round().astype(int)
                cutout = as_cutout(
                    picture[y : -y or None, x : -x or None], as_code(path.parent.name)
                )
                group = path.stem.split("_")[0]
                if group in val_ids or held_out(
                    group + source.path + cutout.code * bool(source.margin), 0.05
                ):
                    self.val_cutouts.append(cutout)
                else:
                    yield cutout, source.weight

    def label(self, code: str) -> int:
        """The class number. A sign that is no class is its family's unknown, if every sign counts."""
        if code not in self.classes and self.settings.classes == "every-sign":
            code = family(code) or code
        return self.classes.index(code) if code in self.classes else -1

    def sign(self, rng: Generator) -> Cutout:
        """A sign, at times against the light or in the headlights."""
        cutout = self._sign(rng)
        if self.settings.spoilt and rng.random() < self.settings.spoilt / 3:
            return replace(cutout, picture=augment.misexpose(cutout.picture, rng))
        return cutout

    def _sign(self, rng: Generator) -> Cutout:
        """Rare classes are drawn more often than their share."""
        if self.painter and rng.random() < self.settings.drawn:
            return self.painter.draw(self._drawn_codes[_draw(self._drawn_odds, rng)], rng)
        code = self._real_codes[_draw(self._real_odds, rng)]
        cutout = self.real[code][_draw(self._within[code], rng)]
        if code in MIRRORS and rng.random() < 0.2 and MIRRORS[code] in self.classes:
            return replace(cutout, picture=cutout.picture[:, ::-1].copy(), code=MIRRORS[code])
        return cutout

    def pixels(self, picture: BoxedPicture) -> Picture:
        return (load if picture.path in self._large else _load_small)(picture.path)

    def background(self, rng: Generator) -> BoxedPicture:
        among = self.backgrounds if self.backgrounds and rng.random() < 0.5 else self.scenes
        return among[rng.integers(len(among))]

    def patch(self, width: int, height: int, rng: Generator) -> Picture:
        """A piece of some background, at this size."""
        picture = self.pixels(self.background(rng))
        side = min(int(max(width, height) * rng.uniform(0.8, 2)) + 1, *picture.shape[:2])
        y = int((picture.shape[0] - side) * rng.uniform(0, 0.7))
        x = rng.integers(picture.shape[1] - side + 1)
        return np.asarray(cv2.resize(picture[y : y + side, x : x + side], (width, height)))


def _draw(cumulative: np.ndarray, rng: Generator) -> int:
    return int(np.searchsorted(cumulative, rng.random() * cumulative[-1]))


def _drawn_weight(code: str) -> float:
    kind, number = split_number(code)
    if kind == "pl":
        return 7 if number.endswith("0") else 5
    return WORLDWIDE.get(code, 0.8 if number else 1)
