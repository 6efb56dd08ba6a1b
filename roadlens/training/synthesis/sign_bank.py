"""Everything that the detectors learn from: scenes, real cutouts, drawn signs and backgrounds."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from roadlens.datasets.boxes import BoxedPicture, read_boxes
from roadlens.datasets.files import files_in, held_out, split_of, unpacked
from roadlens.drawing.sign_art import OUTLINES
from roadlens.media.photo import Picture, read_photo
from roadlens.signs import CODES, TT100K_45, UNKNOWN, family, meaning, split_number
from roadlens.signs.names import label_in
from roadlens.training.engine.parallel import in_processes, in_threads
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict
from roadlens.training.run import Run
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.cutouts import BOARD, NOT_A_SIGN, Cutout
from roadlens.training.synthesis.decoys import DecoyPainter
from roadlens.training.synthesis.drawn_signs import SignPainter, find_fonts
from roadlens.training.synthesis.more_signs import in_our_codes, untyped_signs, with_more_signs

KEPT_SIDE = 72  # px
# How much more often than the rest some signs are drawn: those that are met everywhere.
EVERYWHERE = """i3 i5 i6 i10 i12 i13 p1 p5 p19 p23 p26 w10 w11 w13 w18 w20 w21 w22 w24 w29 w32 w42
w43 w45 w47 w55 w56 w57 w58 w59 w63 one-way-left one-way-right parking
advisory-maximum-speed-limit disabled-persons u-turn w31 w36 w41 w46 w66"""
DRAWN_WEIGHTS = dict.fromkeys(EVERYWHERE.split(), 3)
DRAWN_WEIGHTS |= {"ps": 8, "pg": 5, "pne": 5, "pn": 3, "pnl": 6, "ip": 4}
DRAWN_WEIGHTS |= {"chevron-left": 5, "chevron-right": 5, "railroad-crossing": 8}
DRAWN_WEIGHTS |= {"po": 30, "wo": 14, "io": 6}

KEPT_SCENES, KEPT_BACKGROUNDS = 400, 8000
load = lru_cache(KEPT_SCENES)(read_photo)  # scenes, which are large
_load_small = lru_cache(KEPT_BACKGROUNDS)(read_photo)


class Crops(Strict):
    """A folder or tar archive of `[SPLIT/]CLASS/GROUP_N` pictures."""

    path: str
    margin: float = 0.0  # the share of each side that is not sign
    weight: float = 1.0


class BankSettings(Strict):
    classes: Literal["labelled", "every-sign", "tt100k-45", "families"] = "labelled"
    scenes: list[str] = ["."]
    class_map: dict[str, str] = {}  # renames the scenes' classes
    partly_labelled: list[str] = []  # scenes in which an unboxed area may hold a sign
    untyped: list[str] = []  # backgrounds in which every sign has a box, but no class
    backgrounds: list[Pick] = []
    more_signs: str | None = None  # a CSV of signs that the labels of all these lack
    crops: list[Crops] = []
    drawings: list[str] = []  # folders or tar archives of RGBA drawings
    skipped_drawings: list[str] = []  # patterns of those without a meaning that would mislead
    fonts: list[str] = []
    drawn: float = 0.0  # the share of pasted signs that are drawn
    # Painting takes longer than a step's share, so this many drawings, and a quarter as many decoys,
    # are kept and used many times, in another pose and light each time.
    paintings: int = 40_000
    corrupted: float = 0.0  # the share of pictures that are badly lit, blurred or partly hidden


def real_cutout(picture: Picture, code: str, shape: str = "") -> Cutout:
    row = meaning(code.split(" ")[0])
    shape = shape or (row.shape if row else "square")
    aspect = picture.shape[1] / picture.shape[0]
    return Cutout.shaped(augment.shrink(picture, 128).copy(), code, shape, aspect)


def sign_bank(settings: BankSettings, run: Run) -> "SignBank":
    """A bank that, if there are workers, has done beforehand what each of them would repeat."""
    key = settings.model_dump_json(include={*BankSettings.model_fields})
    if key not in run.prepared:
        run.prepared[key] = SignBank(settings, run.data, run.cache)
        if run.workers:
            run.prepared[key].fill(run.workers)
    return run.prepared[key]


class SignBank:
    def __init__(self, settings: BankSettings, data: Path, cache_folder: Path) -> None:
        self.settings = settings
        self.scenes, self.val_scenes = (
            self._read_scenes(data, split) for split in ("train", "val")
        )
        in_threads(load, [scene.path for scene in self.scenes[:KEPT_SCENES]], "scenes")
        self.val_cutouts: list[Cutout] = []
        real: dict[str, list[tuple[Cutout, float]]] = defaultdict(list)
        for cutout, weight in self._real_cutouts(data, cache_folder):
            real[cutout.code].append((cutout, weight))
        fixed = {"every-sign": CODES, "tt100k-45": TT100K_45, "families": list(UNKNOWN)}
        self.classes = fixed.get(settings.classes, sorted(real))
        self._numbers = {code: number for number, code in enumerate(self.classes)}
        self.real = {code: [cutout for cutout, _ in found] for code, found in real.items()}
        self._within = {code: np.cumsum([w for _, w in found]) for code, found in real.items()}
        self._real_odds = np.cumsum([odds[-1] ** 0.6 for odds in self._within.values()])
        self._real_codes = list(self.real)
        self._read_backgrounds(data)
        self.painter: SignPainter | None = None
        if settings.drawings:
            self._prepare_drawings(data, cache_folder)

    def _read_scenes(self, data: Path, split: str) -> list[BoxedPicture]:
        settings = self.settings
        every_class = settings.classes == "labelled"
        return [
            scene
            for name in settings.scenes
            for scene in read_boxes(data / name, split, settings.class_map, every_class)
        ]

    def _real_cutouts(self, data: Path, cache_folder: Path) -> Iterator[tuple[Cutout, float]]:
        for scene in self.scenes:
            boxes = scene.boxes.round().clip(0).astype(int)
            for box, code in zip(boxes, scene.labels, strict=True):
                part = load(scene.path)[box[1] : box[3], box[0] : box[2]]
                if min(part.shape[:2]) > 3:
                    yield real_cutout(part, code), 1.0
        val_ids = {scene.path.stem for scene in self.val_scenes}
        for source in self.settings.crops:
            root = unpacked(data / source.path, cache_folder)
            data_set = Path(source.path).name.split("-crops")[0]
            for path in files_in(root):
                label = label_in(data_set, path.parent.name)
                if split_of(path, root) == "test" or not label.codes:
                    continue
                picture = read_photo(path)
                y, x = (np.array(picture.shape[:2]) * source.margin).round().astype(int)
                tight = picture[y : -y or None, x : -x or None]
                cutout = real_cutout(tight, " ".join(label.codes), label.shape)
                group = path.stem.split("_")[0]
                # Where crops have a margin, the groups are tracks that each class numbers anew.
                key = group + source.path + cutout.code * bool(source.margin)
                if group in val_ids or held_out(key, 0.05):
                    self.val_cutouts.append(cutout)
                else:
                    yield cutout, source.weight

    def _read_backgrounds(self, data: Path) -> None:
        settings = self.settings
        bare = [BoxedPicture(p, np.zeros((0, 4)), ()) for p in pick(data, settings.backgrounds)]
        untyped = [picture for name in settings.untyped for picture in untyped_signs(data / name)]
        self.fully_boxed = {picture.path for picture in untyped}
        self.backgrounds = with_more_signs(bare + untyped, settings.more_signs, data)
        self.scenes = with_more_signs(self.scenes, settings.more_signs, data)
        partly = [s for name in settings.partly_labelled for s in in_our_codes(data / name)]
        self.partly_labelled = {scene.path for scene in partly}
        others = [p for p in self.backgrounds + partly if any(map(is_sign, p.labels))]
        self.labelled = self.scenes + others
        self._large = {scene.path for scene in self.scenes}

    def _prepare_drawings(self, data: Path, cache_folder: Path) -> None:
        settings = self.settings
        folders = [unpacked(data / name, cache_folder) for name in settings.drawings]
        paths = [path for folder in folders for path in files_in(folder)]
        painter = SignPainter(paths, settings.skipped_drawings, find_fonts(settings.fonts))
        # Numbers outside the classes are drawn too, or each would get the nearest number's name.
        numbered = (code for code in CODES if split_number(code)[1])
        codes = [c for c in dict.fromkeys([*self.classes, *numbered]) if painter.can_draw(c)]
        odds = np.cumsum([_drawn_weight(code) for code in codes])
        self.painter, self._decoys = painter, DecoyPainter(painter, codes, self.patch)
        self._drawn_codes, self._drawn_odds = codes, odds
        self._drawings: dict[int, Cutout] = {}
        self._decoy_drawings: dict[int, Cutout] = {}

    def label(self, code: str) -> int:
        """The class number. A sign that is no class is its family's unknown, if every sign counts."""
        if code not in self._numbers and self.settings.classes in ("every-sign", "families"):
            code = family(code) or code
        return self._numbers.get(code, -1)

    def class_of(self, code: str) -> str:
        """The class that a sign is taught as, or its own code if there is none."""
        return self.classes[number] if (number := self.label(code)) >= 0 else code

    def sign(self, rng: Generator) -> Cutout:
        """A sign, at times against the light or in the headlights."""
        drawn = self.painter and rng.random() < self.settings.drawn
        cutout = (
            self._drawing(int(rng.integers(self.settings.paintings))) if drawn else self._real(rng)
        )
        if self.settings.corrupted and rng.random() < self.settings.corrupted / 3:
            return replace(cutout, picture=augment.misexpose(cutout.picture, rng))
        return cutout

    def _real(self, rng: Generator) -> Cutout:
        """Rare classes are drawn more often than their share."""
        code = self._real_codes[draw_index(self._real_odds, rng)]
        cutout = self.real[code][draw_index(self._within[code], rng)]
        row = meaning(code)
        if row and row.mirror in self._numbers and rng.random() < 0.2:
            return cutout.mirrored(row.mirror)
        return cutout

    def _drawing(self, number: int) -> Cutout:
        if number not in self._drawings:
            assert self.painter
            rng = np.random.default_rng([number, 0])
            place = (number + 0.5) / self.settings.paintings * self._drawn_odds[-1]
            drawing = self.painter.draw(
                self._drawn_codes[self._drawn_odds.searchsorted(place)], rng
            )
            picture = augment.shrink(weathered(drawing.picture, rng), KEPT_SIDE)
            self._drawings[number] = replace(drawing, picture=picture)
        return self._drawings[number]

    def decoy(self, rng: Generator) -> Cutout:
        """A drawn decoy, or any patch in a sign's outline, so that a pasted edge is no clue."""
        if not self.painter or rng.random() < 0.12:
            shape = list(OUTLINES)[rng.integers(len(OUTLINES))]
            return Cutout.shaped(self.patch(48, 48, rng), NOT_A_SIGN, shape, 1.0)
        return self._decoy(int(rng.integers(self.settings.paintings // 4)))

    def _decoy(self, number: int) -> Cutout:
        if number not in self._decoy_drawings:
            own = np.random.default_rng([number, 1])
            decoy = self._decoys.draw(own)
            if own.random() < 0.6:
                decoy = replace(decoy, picture=weathered(decoy.picture, own))
            self._decoy_drawings[number] = decoy
        return self._decoy_drawings[number]

    def fill(self, workers: int) -> None:
        """Read and paint now all that is otherwise done when it is first wanted."""
        small = {p.path for p in self.backgrounds + self.labelled} - self._large
        in_threads(_load_small, sorted(small)[:KEPT_BACKGROUNDS], "backgrounds")
        if self.painter:
            count = self.settings.paintings
            self._drawings = _painted(self._drawing, count, workers)
            self._decoy_drawings = _painted(self._decoy, count // 4, workers)

    def pixels(self, picture: BoxedPicture) -> Picture:
        return (load if picture.path in self._large else _load_small)(picture.path)

    def background(self, rng: Generator) -> BoxedPicture:
        among = self.backgrounds if self.backgrounds and rng.random() < 0.65 else self.scenes
        return among[rng.integers(len(among))]

    def patch(self, width: int, height: int, rng: Generator) -> Picture:
        """A piece of some background, at this size."""
        picture = self.pixels(self.background(rng))
        zoom, down, along = rng.random(3).tolist()
        side = min(int(max(width, height) * (0.8 + 1.2 * zoom)) + 1, *picture.shape[:2])
        y, x = int((picture.shape[0] - side) * 0.7 * down), int((picture.shape[1] - side) * along)
        return np.asarray(cv2.resize(picture[y : y + side, x : x + side], (width, height)))


def _painted(paint: Callable[[int], Cutout], count: int, workers: int) -> dict[int, Cutout]:
    def some(first: int) -> dict[int, Cutout]:
        return {number: paint(number) for number in range(first, min(first + 200, count))}

    parts = tqdm(in_processes(some, range(0, count, 200), workers), "drawings", mininterval=2)
    return {number: cutout for part in parts for number, cutout in part.items()}


def is_sign(code: str) -> bool:
    return code not in (NOT_A_SIGN, BOARD)


def weathered(picture: Picture, rng: Generator) -> Picture:
    """Give a clean drawing what real signs already have: uneven light, haze and soft edges."""
    light = rng.normal(1, rng.uniform(0, 0.16), (3, 3)) * rng.uniform(0.35, 1.1)
    shade = cv2.resize(light.astype(np.float32), picture.shape[1::-1])
    haze = rng.uniform(0, 0.4) ** 2 * 2
    shaded = cv2.convertScaleAbs(picture * shade[:, :, None], None, 1 - haze, haze * 170)
    return np.asarray(cv2.GaussianBlur(shaded, (0, 0), augment.log_uniform(rng, 0.35, 1.6)))


def draw_index(cumulative_odds: np.ndarray, rng: Generator) -> int:
    return int(cumulative_odds.searchsorted(rng.random() * cumulative_odds[-1]))


def _drawn_weight(code: str) -> float:
    kind, number = split_number(code)
    if kind == "pl":
        return 7 if number.endswith("0") or int(number) < 80 else 2
    return DRAWN_WEIGHTS.get(code, 0.6 if number else 1)
