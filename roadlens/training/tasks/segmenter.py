"""Training a segmenter on masks, and on a teacher's masks for pictures that have none."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from modeling.blocks import resize_like
from roadlens.datasets.masks import IGNORE, MaskedPicture, read_masks
from roadlens.errors import DataError
from roadlens.media.photo import read_photo
from roadlens.training.distillation.features import Hinted, hint_loss, with_places
from roadlens.training.distillation.road import Teacher, agreed_mask, taught_mask
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict, checked
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.outlines import OutlinedPicture, read_outlines
from roadlens.training.synthesis.road_scenes import SCENES, Scene
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of, part
from zoo.runtime import ops

STORED_SIDE = 360
Drawn = Literal["paved", "wet", "snowy_verges", "bonnet", "night", "deep_night"]


class Settings(Strict):
    folder: str = "."
    crop: tuple[PositiveInt, PositiveInt] = (288, 192)
    weights: dict[str, float] = {}  # source -> how often its pictures are drawn
    coarse: list[str] = []  # sources whose masks count only where the teacher agrees
    teacher: str | None = None
    hints: str | None = None  # the module whose input learns to predict the teacher's features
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


def validation_pictures(
    data: Path, folder: str, outlines: str | None
) -> list[MaskedPicture | OutlinedPicture]:
    return [*read_masks(data / folder, "val")[0][:300], *read_outlines(outlines, data, "val")]


@dataclass(frozen=True)
class Sample:
    path: Path
    weight: float
    read: Callable[[], Scene]


def kept(path: Path, weight: float, mask_at: Callable[[tuple[int, int]], np.ndarray]) -> Sample:
    """A sample that stays in memory, shrunk, with the mask that `mask_at` makes for its size."""
    picture = augment.shrink(read_photo(path), STORED_SIDE)
    scene = picture, mask_at((picture.shape[1], picture.shape[0]))
    return Sample(path, weight, lambda: scene)


def resized_mask(item: MaskedPicture | OutlinedPicture, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(item.read()[1], size, interpolation=cv2.INTER_NEAREST)


class SegmenterTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        if settings.hints and not settings.teacher:
            raise DataError("data.hints needs a data.teacher.")
        items, classes = read_masks(run.data / settings.folder, "train")
        held = validation_pictures(run.data, settings.folder, settings.outlines)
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
            self.samples.append(kept(path, 2.5 if item.road else 0.6, partial(resized_mask, item)))
        if settings.teacher:
            teacher = Teacher(Path(run.model(settings.teacher)), run.cache)
            picked = pick(run.data, settings.unlabelled).items()
            unlabelled = {path: weight for path, weight in picked if path not in outlined}
            coarse = {item.path: item for item in items if item.source in settings.coarse}
            self.samples += self._taught(teacher, unlabelled, coarse)
            if settings.hints:
                self.hints = teacher.hints([sample.path for sample in self.samples])
        weights = np.array([sample.weight for sample in self.samples])
        self.chances = weights / weights.sum()

    def _taught(
        self, teacher: Teacher, weights: dict[Path, float], coarse: dict[Path, MaskedPicture]
    ) -> list[Sample]:
        vehicles = self.settings.coarse_vehicles  # small ones show only in an enlarged picture
        chances = teacher.road_chances([path for path in weights if path not in coarse])
        chances |= teacher.road_chances([path for path in weights if path in coarse], 1 + vehicles)

        def mask_at(path: Path, size: tuple[int, int]) -> np.ndarray:
            chance = cv2.resize(chances[path], size)
            if path in coarse:
                return agreed_mask(chance, resized_mask(coarse[path], size), vehicles)
            return taught_mask(chance)

        return [kept(path, weight, partial(mask_at, path)) for path, weight in weights.items()]

    def learner(self, network: nn.Module) -> nn.Module:
        if self.settings.hints:
            return Hinted(network, part(network, self.settings.hints, "data.hints"))
        return network

    def batch(self, rng: Generator) -> Batch:
        width, height = self.settings.crop
        size = (height, width) if rng.random() < 0.12 else (width, height)  # phones held upright
        pictures, masks, places = [], [], []
        chosen = rng.choice(len(self.samples), self.run.recipe.schedule.batch, p=self.chances)
        for i in chosen:
            picture, mask = self.samples[i].read()
            picture, planes = augment.random_view(picture, with_places(mask), size, 0.35, rng)
            picture, mask = augment.recolour(picture, 0.8, rng), planes[:, :, 0]
            for name, share in self.settings.scenes.items():
                if rng.random() < share:
                    picture, mask = SCENES[name](picture, mask, rng)
            if rng.random() < 0.3:
                picture = augment.bad_weather(picture, rng)
            pictures.append(augment.recompress(picture, rng) if rng.random() < 0.2 else picture)
            masks.append(mask[1::2, 1::2])
            places.append(planes[1::2, 1::2, 1:])
        arrays = {"pictures": pictures, "masks": masks}
        if self.settings.hints:
            arrays |= {"hints": [self.hints[i] for i in chosen], "places": places}
        return {name: torch.from_numpy(np.stack(values)) for name, values in arrays.items()}

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        output = learner(ops.normalise(batch["pictures"], self.config.preprocessing))
        if not self.settings.hints:
            return self._mask_loss(output, batch["masks"].long())
        logits, guess = output
        missed = hint_loss(guess, batch["hints"], batch["places"])
        return self._mask_loss(logits, batch["masks"].long()) + missed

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
        network = learner.network if isinstance(learner, Hinted) else learner

        def result(item: MaskedPicture | OutlinedPicture) -> tuple[str, Tensor, np.ndarray]:
            picture, mask = item.read()
            size = preprocessing.input_size(picture.shape[1], picture.shape[0])
            x = ops.resize(torch.from_numpy(picture)[None], *size).to(device_of(learner))
            return item.source, network(ops.normalise(x, preprocessing)), mask

        return road_ious(map(result, self.validation), self.road)
