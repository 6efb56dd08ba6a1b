"""Training a segmenter on masks, and on a teacher's masks for pictures that have none."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import torch
from numpy.random import Generator
from pydantic import AliasChoices, Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from modeling.blocks import resize_like
from roadlens.datasets.drives import Drive, read_drives, read_traffic
from roadlens.datasets.masks import IGNORE, MaskedPicture, read_masks
from roadlens.errors import DataError
from roadlens.media.photo import read_photo
from roadlens.training.distillation.features import Student, bare, feature_loss, with_places
from roadlens.training.distillation.road import Teacher, agreed_mask, taught_mask, without_traffic
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict, checked
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.foreground_signs import read_drawings, with_sign
from roadlens.training.synthesis.outlines import OutlinedPicture, read_outlines
from roadlens.training.synthesis.road_scenes import SCENES, Masked, sidelong
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of, part
from zoo.runtime import ops

STORED_SIDE = 360
Drawn = Literal["paved", "wet", "snowy_verges", "verge", "bonnet", "night", "deep_night", "bars"]
Labelled = MaskedPicture | OutlinedPicture | Drive
DARK = 60  # a picture whose mean is lower gets no drawn night or weather


class Settings(Strict):
    folder: str = "."
    crop: tuple[PositiveInt, PositiveInt] = (288, 192)
    weights: dict[str, float] = {}  # source -> how often its pictures are drawn
    coarse: list[str] = []  # sources whose masks count only where the teacher agrees
    teacher: str | None = None
    # The module whose input learns the teacher's features, in the pictures that the teacher labels.
    distil_at: str | None = Field(None, validation_alias=AliasChoices("distil_at", "hints"))
    drives: str | None = (
        None  # a folder like the project's `drives`; `weights` has its "drives", "day" and "night"
    )
    signs: str | None = None  # a folder or archive of RGBA drawings, to stand in the pictures
    upright: float = 0.12  # the share of batches that are taller than wide, as phones take them
    sidelong: float = 0.0  # the share of pictures that are framed as from the pavement
    unlabelled: list[Pick] = []
    without_road: list[Pick] = []
    outlines: str | None = None  # they replace the teacher's masks of the same pictures
    coarse_vehicles: bool = False  # whether to cut vehicles out of the coarse masks
    scenes: dict[Drawn, float] = {}  # -> how often


def road_ious(results: Iterable[tuple[str, Tensor, np.ndarray]], road: int = 1) -> dict[str, float]:
    """IoU per source, after their mean, from (source, logits, true mask)."""
    counts: dict[str, Tensor] = defaultdict(lambda: torch.zeros(2))
    for source, logits, mask in results:
        truth = torch.from_numpy(mask)
        found = resize_like(logits.float().cpu(), truth)[0].max(0).indices == road
        found, real = found & (truth != IGNORE), truth == road
        counts[source] += torch.stack([(found & real).sum(), (found | real).sum()])
    ious = {source: float(both / either.clamp(min=1)) for source, (both, either) in counts.items()}
    return {"mean IoU": float(np.mean(list(ious.values()))), **ious}


def masked_drives(data: Path, drives: str | None, split: str) -> list[Drive]:
    return (
        [drive for drive in read_drives(data / drives, split) if drive.mask_path] if drives else []
    )


def validation_pictures(
    data: Path, folder: str, outlines: str | None, drives: str | None
) -> list[Labelled]:
    masked = read_masks(data / folder, "val")[0][:300]
    return [*masked, *read_outlines(outlines, data, "val"), *masked_drives(data, drives, "val")]


@dataclass(frozen=True)
class Sample:
    path: Path
    weight: float
    read: Callable[[], Masked]
    features: np.ndarray | None = None  # the teacher's


def kept(path: Path, weight: float, mask_at: Callable[[tuple[int, int]], np.ndarray]) -> Sample:
    """A sample that stays in memory, shrunk, with the mask that `mask_at` makes for its size."""
    picture = augment.shrink(read_photo(path), STORED_SIDE)
    masked = picture, mask_at((picture.shape[1], picture.shape[0]))
    return Sample(path, weight, lambda: masked)


def resized_mask(read: Callable[[], Masked], size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(read()[1], size, interpolation=cv2.INTER_NEAREST_EXACT)


class SegmenterTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        if settings.distil_at and not settings.teacher:
            raise DataError("data.distil_at needs a data.teacher.")
        items, classes = read_masks(run.data / settings.folder, "train")
        held = validation_pictures(run.data, settings.folder, settings.outlines, settings.drives)
        self.validation = [item for item in held if item.source not in settings.coarse]
        super().__init__(run, "segmenter", classes, len(items))
        self.road = classes.index("road") if "road" in classes else 1
        self.samples = [
            Sample(item.path, settings.weights.get(item.source, 1.0), item.read)
            for item in items
            if item.source not in settings.coarse
        ]
        for path, weight in pick(run.data, settings.without_road).items():
            self.samples.append(kept(path, weight, lambda size: np.zeros(size[::-1], np.uint8)))
        outlined = {item.path: item for item in read_outlines(settings.outlines, run.data, "train")}
        for path, item in outlined.items():
            self.samples.append(
                kept(path, 2.5 if item.road else 0.6, partial(resized_mask, item.read))
            )
        for drive in masked_drives(run.data, settings.drives, "train"):
            mask_at = partial(resized_mask, drive.read_with_bonnet)
            self.samples.append(kept(drive.path, settings.weights.get("drives", 1.0), mask_at))
        self.signs = read_drawings(settings.signs, run.data, run.cache)
        if settings.teacher:
            teacher = Teacher(Path(run.model(settings.teacher)), run.cache)
            picked = pick(run.data, settings.unlabelled).items()
            unlabelled = {path: weight for path, weight in picked if path not in outlined}
            for drive in (
                read_drives(run.data / settings.drives, "train") if settings.drives else ()
            ):
                if not drive.mask_path:
                    unlabelled[drive.path] = settings.weights.get(drive.light, 1.0)
            coarse = {item.path: item for item in items if item.source in settings.coarse}
            self.samples += self._taught(teacher, unlabelled, coarse)
        weights = np.array([sample.weight for sample in self.samples])
        self.chances = weights / weights.sum()

    def _taught(
        self, teacher: Teacher, weights: dict[Path, float], coarse: dict[Path, MaskedPicture]
    ) -> list[Sample]:
        vehicles = self.settings.coarse_vehicles  # small ones show only in an enlarged picture
        chances = teacher.road_chances([path for path in weights if path not in coarse])
        chances |= teacher.road_chances([path for path in weights if path in coarse], 1 + vehicles)

        traffic = read_traffic(self.run.data / self.settings.drives) if self.settings.drives else {}

        def mask_at(path: Path, size: tuple[int, int]) -> np.ndarray:
            chance = cv2.resize(chances[path], size)
            if path in coarse:
                return agreed_mask(chance, resized_mask(coarse[path].read, size), vehicles)
            return without_traffic(taught_mask(chance), traffic.get(path, []))

        samples = [kept(path, weight, partial(mask_at, path)) for path, weight in weights.items()]
        if not (self.settings.distil_at and samples):
            return samples
        features = teacher.principal_components([*weights])
        return [replace(s, features=own) for s, own in zip(samples, features, strict=True)]

    def learner(self, network: nn.Module) -> nn.Module:
        if self.settings.distil_at:
            return Student(network, part(network, self.settings.distil_at, "data.distil_at"))
        return network

    def batch(self, rng: Generator) -> Batch:
        width, height = self.settings.crop
        size = (height, width) if rng.random() < self.settings.upright else (width, height)
        pictures, masks, places = [], [], []
        chosen = rng.choice(len(self.samples), self.run.recipe.schedule.batch, p=self.chances)
        for i in chosen:
            picture, mask = self.samples[i].read()
            least, dark = 0.45 if rng.random() < 0.75 else 0.15, picture[::8, ::8].mean() < DARK
            planes = with_places(mask)
            if rng.random() < self.settings.sidelong:
                window = sidelong(mask, rng)
                picture, planes, least = picture[window], planes[window], 0.9
            picture, planes = augment.random_view(picture, planes, size, least, rng)
            if dark:  # cameras expose the night very differently
                curve = 255 * np.linspace(0, 1, 256) ** rng.uniform(0.55, 1.05)
                picture = cv2.LUT(picture, curve.astype(np.uint8))
            picture, mask = augment.recolour(picture, 0.8, rng), planes[:, :, 0]
            if self.signs and rng.random() < 0.05:
                picture, mask = with_sign(picture, mask, self.signs, rng)
            for name, share in self.settings.scenes.items():
                if rng.random() < share and not (dark and "night" in name):
                    picture, mask = SCENES[name](picture, mask, rng)
            if rng.random() < 0.15 and not dark:
                picture = augment.bad_weather(picture, rng)
            pictures.append(augment.recompress(picture, rng) if rng.random() < 0.2 else picture)
            masks.append(mask[1::2, 1::2])
            places.append(planes[1::2, 1::2, 1:])
        arrays: dict[str, list] = {"pictures": pictures, "masks": masks}
        if taught := [n for n, i in enumerate(chosen) if self.samples[i].features is not None]:
            features = [self.samples[chosen[n]].features for n in taught]
            arrays |= {
                "taught": taught,
                "features": features,
                "places": [places[n] for n in taught],
            }
        return {name: torch.from_numpy(np.array(values)) for name, values in arrays.items()}

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        output = learner(ops.normalise(batch["pictures"], self.config.preprocessing))
        loss = self._mask_loss(
            output[0] if self.settings.distil_at else output, batch["masks"].long()
        )
        if "taught" not in batch:
            return loss
        missed = feature_loss(output[2][batch["taught"]], batch["features"], batch["places"])
        return loss + missed.sum() / len(batch["masks"])

    def _mask_loss(self, logits: Tensor, masks: Tensor) -> Tensor:
        """Cross-entropy, plus one minus the road's soft IoU."""
        logits = resize_like(logits.contiguous(), masks)
        counted, real = masks != IGNORE, masks == self.road
        entropy = F.cross_entropy(logits, masks, ignore_index=IGNORE, reduction="sum")
        found = logits.softmax(1)[:, self.road] * counted
        both = (found * real).sum()
        iou = (both + 1) / (found.sum() + real.sum() - both + 1)
        return entropy / counted.sum().clamp(min=1) + 1 - iou

    def validate(self, learner: nn.Module) -> dict[str, float]:
        preprocessing = self.config.preprocessing
        network = bare(learner)

        def result(item: Labelled) -> tuple[str, Tensor, np.ndarray]:
            picture, mask = item.read()
            size = preprocessing.input_size(picture.shape[1], picture.shape[0])
            x = ops.resize(torch.from_numpy(picture)[None], *size).to(device_of(learner))
            return item.source, network(ops.normalise(x, preprocessing)), mask

        return road_ious(map(result, self.validation), self.road)
