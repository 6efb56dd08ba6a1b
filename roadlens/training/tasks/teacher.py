"""The DINOv2 teacher: a head trained on cached features, which then labels other pictures."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from modeling.dino_head import DinoSegmenter
from roadlens.media.photo import read_photo
from roadlens.training.data.files import Pick, cached, pick
from roadlens.training.data.masks import IGNORE, MaskedPicture, read_masks
from roadlens.training.data.outlines import OutlinedPicture, read_outlines
from roadlens.training.recipe import Strict, checked
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from roadlens.training.tasks.segmenter import road_ious
from zoo import architectures, ops
from zoo.config import ModelConfig, read_config
from zoo.folder import load_network


class Settings(Strict):
    folder: str
    labelled: list[Pick]
    without_road: list[Pick] = []
    outlines: str | None = None


def features(
    network: nn.Module, config: ModelConfig, paths: Sequence[Path], cache: Path, zoom: int = 1
) -> list[np.ndarray]:
    """The frozen backbone's view of each picture, computed once."""
    width, height = (side * zoom for side in config.preprocessing.input_size(1, 1))
    folder = cache / f"dinov2-{width}x{height}"
    folder.mkdir(parents=True, exist_ok=True)

    @torch.no_grad()
    def compute(path: Path) -> np.ndarray:
        picture = ops.resize(torch.from_numpy(read_photo(path))[None], width, height)
        x = ops.normalise(picture.to(device_of(network)), config.preprocessing)
        return cast(DinoSegmenter, network).features(x)[0].half().cpu().contiguous().numpy()

    return [
        cached(
            folder / f"{hashlib.sha1(path.read_bytes()).hexdigest()}.npy", partial(compute, path)
        )
        for path in tqdm(paths, "DINOv2 features", mininterval=2)
    ]


@torch.no_grad()
def road_probabilities(
    teacher: Path, paths: Sequence[Path], cache: Path, zoom: int
) -> list[np.ndarray]:
    config = read_config(teacher)
    network = load_network(config, teacher).to("cuda" if torch.cuda.is_available() else "cpu")
    head, road = network.get_submodule("head"), config.classes.index("road")
    return [
        head(torch.from_numpy(x)[None].to(device_of(head)).float())
        .softmax(1)[0, road]
        .cpu()
        .numpy()
        for x in features(network, config, paths, cache, zoom)
    ]


class TeacherTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        items, classes = read_masks(run.data / settings.folder, "train")
        outlined = read_outlines(settings.outlines, run.data, "train")
        validation: list[MaskedPicture | OutlinedPicture] = [
            *read_masks(run.data / settings.folder, "val")[0],
            *read_outlines(settings.outlines, run.data, "val"),
        ]
        super().__init__(run, "segmenter", classes, len(items))
        width, height = self.config.preprocessing.input_size(1, 1)
        size = width // 2, height // 2
        by_path = {item.path: item.read for item in items} | {o.path: o.read for o in outlined}
        labelled, empty = pick(run.data, settings.labelled), pick(run.data, settings.without_road)
        labelled |= {item.path: 2.0 if item.road else 0.7 for item in outlined}
        masks = [by_path[path]()[1] for path in labelled]
        self.masks = [cv2.resize(m, size, interpolation=cv2.INTER_NEAREST_EXACT) for m in masks]
        self.masks += [np.zeros(size[::-1], np.uint8)] * len(empty)
        weights = np.array([*labelled.values(), *empty.values()])
        self.chances = weights / weights.sum()
        dino = architectures.build(self.config).eval()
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
