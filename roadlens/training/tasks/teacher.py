"""Training the DINOv2 teacher: a head trained on cached features."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from roadlens.datasets.masks import IGNORE, read_masks
from roadlens.training.distillation.road import features
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict, checked
from roadlens.training.synthesis.outlines import read_outlines
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from roadlens.training.tasks.segmenter import masked_drives, road_ious, validation_pictures
from zoo import registry


class Settings(Strict):
    folder: str
    labelled: list[Pick]
    without_road: list[Pick] = []
    outlines: str | None = None
    drives: str | None = None  # a folder like the project's `drives`


class TeacherTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        items, classes = read_masks(run.data / settings.folder, "train")
        outlined = read_outlines(settings.outlines, run.data, "train")
        validation = validation_pictures(
            run.data, settings.folder, settings.outlines, settings.drives
        )
        super().__init__(run, "segmenter", classes, len(items))
        width, height = self.config.preprocessing.input_size(1, 1)
        size = width // 2, height // 2
        by_path = {item.path: item.read for item in items} | {o.path: o.read for o in outlined}
        labelled, empty = pick(run.data, settings.labelled), pick(run.data, settings.without_road)
        labelled |= {item.path: 2.0 if item.road else 0.7 for item in outlined}
        for drive in masked_drives(run.data, settings.drives, "train"):
            by_path[drive.path] = drive.read_with_bonnet
            labelled[drive.path] = 6.0 if drive.light == "night" else 2.0  # few are at night
        masks = [by_path[path]()[1] for path in labelled]
        self.masks = [cv2.resize(m, size, interpolation=cv2.INTER_NEAREST_EXACT) for m in masks]
        self.masks += [np.zeros(size[::-1], np.uint8)] * len(empty)
        weights = np.array([*labelled.values(), *empty.values()])
        self.chances = weights / weights.sum()
        dino = registry.build(self.config).eval()
        self.features = features(dino, self.config, [*labelled, *empty], run.cache)
        held = features(dino, self.config, [item.path for item in validation], run.cache)
        self.validation = list(zip(validation, held, strict=True))

    def learner(self, network: nn.Module) -> nn.Module:
        return network.get_submodule("head")

    def batch(self, rng: Generator) -> Batch:
        chosen = rng.choice(len(self.masks), self.run.recipe.schedule.batch, p=self.chances)
        return {
            "features": torch.from_numpy(np.stack([self.features[i] for i in chosen])).float(),
            "masks": torch.from_numpy(np.stack([self.masks[i] for i in chosen])).long(),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        return F.cross_entropy(learner(batch["features"]), batch["masks"], ignore_index=IGNORE)

    def validate(self, learner: nn.Module) -> dict[str, float]:
        device = device_of(learner)
        return road_ious(
            (item.source, learner(torch.from_numpy(x)[None].to(device).float()), item.read()[1])
            for item, x in self.validation
        )
