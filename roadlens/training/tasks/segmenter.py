"""Training a segmenter on masks, and on a teacher's masks for pictures that have none."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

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
        self.validation = read_masks(run.data / settings.folder, "val")[0][:300]
        super().__init__(run, "segmenter", classes, len(items))
        self.road = classes.index("road") if "road" in classes else 1
        exact = [item for item in items if item.source not in settings.coarse]
        self.samples: list[MaskedPicture | tuple[Picture, np.ndarray]] = [*exact]
        weights = [settings.weights.get(item.source, 1.0) for item in exact]
        for path, weight in pick(run.data, settings.without_road).items():
            picture = augment.shrink(read_photo(path), STORED_SIDE)
            self.samples.append((picture, np.zeros(picture.shape[:2], np.uint8)))
            weights.append(weight)
        if settings.teacher:
            unlabelled = pick(run.data, settings.unlabelled)
            coarse = {item.path: item for item in items if item.source in settings.coarse}
            self.samples += self._taught(Path(run.model(settings.teacher)), [*unlabelled], coarse)
            weights += unlabelled.values()
        self.chances = np.array(weights) / sum(weights)

    def _taught(
        self, teacher: Path, paths: list[Path], coarse: dict[Path, MaskedPicture]
    ) -> list[tuple[Picture, np.ndarray]]:
        from roadlens.training.tasks.teacher import road_probabilities

        samples = []
        answers = road_probabilities(teacher, paths, self.run.cache)
        for path, answer in zip(paths, answers, strict=True):
            picture = augment.shrink(read_photo(path), STORED_SIDE)
            size = picture.shape[1::-1]
            chance = cv2.resize(answer, size)
            mask = np.select([chance > SURE, chance < 1 - SURE], [1, 0], IGNORE).astype(np.uint8)
            if path in coarse:
                given = cv2.resize(coarse[path].read()[1], size, interpolation=cv2.INTER_NEAREST)
                agreed = np.where(given == 1, chance > 1 - SURE, chance < SURE)
                mask = np.where(given == IGNORE, mask, np.where(agreed, given, np.uint8(IGNORE)))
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

        def result(item: MaskedPicture) -> tuple[str, Tensor, np.ndarray]:
            picture, mask = item.read()
            size = preprocessing.input_size(picture.shape[1], picture.shape[0])
            x = ops.resize(torch.from_numpy(picture)[None], *size).to(device_of(learner))
            return item.source, learner(ops.normalise(x, preprocessing)), mask

        return road_ious(map(result, self.validation), self.road)
