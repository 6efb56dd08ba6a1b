"""Training a segmenter on masks, and on a teacher's masks for pictures that have none."""

from collections import defaultdict
from collections.abc import Iterable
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
from roadlens.media.photo import Picture, read_photo
from roadlens.training.data import augment
from roadlens.training.data.files import Pick, pick
from roadlens.training.data.masks import IGNORE, MaskedPicture, read_masks
from roadlens.training.data.outlines import OutlinedPicture, read_outlines
from roadlens.training.data.road_scenes import SCENES
from roadlens.training.recipe import Strict, checked
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from zoo import ops

SURE = 0.75  # where the teacher is less sure than this, the pixel is ignored
STORED_SIDE = 360


class Settings(Strict):
    folder: str = "."
    crop: tuple[PositiveInt, PositiveInt] = (288, 192)
    weights: dict[str, float] = {}  # source -> how often its pictures are drawn
    coarse: list[str] = []  # sources whose masks count only where the teacher agrees
    teacher: str | None = None
    unlabelled: list[Pick] = []
    without_road: list[Pick] = []
    outlines: str | None = None  # they replace the teacher's masks of the same pictures
    coarse_vehicles: bool = False  # whether to cut vehicles out of the coarse masks
    scenes: dict[Literal["wet", "snowy_verges", "bonnet", "night"], float] = {}  # -> how often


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


class SegmenterTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        items, classes = read_masks(run.data / settings.folder, "train")
        held = read_masks(run.data / settings.folder, "val")[0][:300]
        self.validation: list[MaskedPicture | OutlinedPicture] = [
            *(item for item in held if item.source not in settings.coarse),
            *read_outlines(settings.outlines, run.data, "val"),
        ]
        super().__init__(run, "segmenter", classes, len(items))
        self.road = classes.index("road") if "road" in classes else 1
        exact = [item for item in items if item.source not in settings.coarse]
        self.samples: list[MaskedPicture | tuple[Picture, np.ndarray]] = [*exact]
        weights = [settings.weights.get(item.source, 1.0) for item in exact]
        for path, weight in pick(run.data, settings.without_road).items():
            picture = augment.shrink(read_photo(path), STORED_SIDE)
            self.samples.append((picture, np.zeros(picture.shape[:2], np.uint8)))
            weights.append(weight)
        outlined = {item.path: item for item in read_outlines(settings.outlines, run.data, "train")}
        for item in outlined.values():
            picture, mask = item.read()
            picture = augment.shrink(picture, STORED_SIDE)
            size = picture.shape[1::-1]
            self.samples.append((picture, cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)))
            weights.append(2.5 if item.road else 0.6)
        if settings.teacher:
            picked = pick(run.data, settings.unlabelled).items()
            unlabelled = {path: weight for path, weight in picked if path not in outlined}
            coarse = {item.path: item for item in items if item.source in settings.coarse}
            self.samples += self._taught(Path(run.model(settings.teacher)), [*unlabelled], coarse)
            weights += unlabelled.values()
        self.chances = np.array(weights) / sum(weights)

    def _taught(
        self, teacher: Path, paths: list[Path], coarse: dict[Path, MaskedPicture]
    ) -> list[tuple[Picture, np.ndarray]]:
        from roadlens.training.tasks.teacher import road_probabilities

        samples = []
        answers: dict[Path, np.ndarray] = {}  # small vehicles show only in an enlarged picture
        for is_coarse, zoom in ((False, 1), (True, 1 + self.settings.coarse_vehicles)):
            group = [path for path in paths if (path in coarse) == is_coarse]
            found = road_probabilities(teacher, group, self.run.cache, zoom)
            answers.update(zip(group, found, strict=True))
        for path in paths:
            picture = augment.shrink(read_photo(path), STORED_SIDE)
            size = picture.shape[1::-1]
            chance = cv2.resize(answers[path], size)
            mask = np.select([chance > SURE, chance < 1 - SURE], [1, 0], IGNORE).astype(np.uint8)
            if path in coarse:
                given = cv2.resize(coarse[path].read()[1], size, interpolation=cv2.INTER_NEAREST)
                agreed = np.where(given == 1, chance > 1 - SURE, chance < SURE)
                mask = np.where(given == IGNORE, mask, np.where(agreed, given, np.uint8(IGNORE)))
                if self.settings.coarse_vehicles:  # holes in the teacher's road
                    around = cv2.morphologyEx(chance, cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8))
                    mask[(around > SURE) & (chance < 0.6)] = 0
            samples.append((picture, mask))
        return samples

    def batch(self, rng: Generator) -> Batch:
        width, height = self.settings.crop
        size = (height, width) if rng.random() < 0.12 else (width, height)  # phones held upright
        pictures, masks = [], []
        for i in rng.choice(len(self.samples), self.run.recipe.schedule.batch, p=self.chances):
            sample = self.samples[i]
            picture, mask = sample.read() if isinstance(sample, MaskedPicture) else sample
            picture, mask = augment.random_view(picture, mask, size, 0.35, rng)
            picture = augment.recolour(picture, 0.8, rng)
            for name, share in self.settings.scenes.items():
                if rng.random() < share:
                    picture, mask = SCENES[name](picture, mask, rng)
            if rng.random() < 0.3:
                picture = augment.bad_weather(picture, rng)
            pictures.append(augment.recompress(picture, rng) if rng.random() < 0.2 else picture)
            masks.append(mask[1::2, 1::2])
        return {
            "pictures": torch.from_numpy(np.stack(pictures)),
            "masks": torch.from_numpy(np.stack(masks)).long(),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        """Cross-entropy, plus one minus the road's soft IoU."""
        masks = batch["masks"]
        logits = learner(ops.normalise(batch["pictures"], self.config.preprocessing))
        logits = resize_like(logits.contiguous(), masks)
        counted, real = masks != IGNORE, masks == self.road
        entropy = F.cross_entropy(logits, masks, ignore_index=IGNORE, reduction="sum")
        found = logits.softmax(1)[:, self.road] * counted
        both = (found * real).sum()
        iou = (both + 1) / (found.sum() + real.sum() - both + 1)
        return entropy / counted.sum().clamp(min=1) + 1 - iou

    def validate(self, learner: nn.Module) -> dict[str, float]:
        preprocessing = self.config.preprocessing

        def result(item: MaskedPicture | OutlinedPicture) -> tuple[str, Tensor, np.ndarray]:
            picture, mask = item.read()
            size = preprocessing.input_size(picture.shape[1], picture.shape[0])
            x = ops.resize(torch.from_numpy(picture)[None], *size).to(device_of(learner))
            return item.source, learner(ops.normalise(x, preprocessing)), mask

        return road_ious(map(result, self.validation), self.road)
