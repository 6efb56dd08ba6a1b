"""What a trained DINOv2 teacher gives a student: masks where there are none, and features to imitate."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn

from modeling.dino_head import DinoSegmenter
from roadlens.datasets.masks import IGNORE
from roadlens.training.cache import AT_ONCE, cached_each, folder_for, read_pictures
from roadlens.training.distillation.features import DISTILLED_CHANNELS
from roadlens.training.distillation.precision import quickly
from zoo import registry
from zoo.runtime import ops
from zoo.runtime.devices import choose_device
from zoo.store.config import ModelConfig, read_config

SURE = 0.7  # where the teacher is less sure than this, the pixel is ignored


def _features(network: nn.Module, config: ModelConfig, pictures: Tensor) -> Tensor:
    x = ops.normalise(pictures.to(next(network.parameters()).device), config.preprocessing)
    with quickly(network):
        return cast(DinoSegmenter, network).features(x)


def features(config: ModelConfig, paths: Sequence[Path], cache: Path) -> list[np.ndarray]:
    """The frozen backbone's view of each picture, computed once."""
    width, height = size = config.preprocessing.input_size(1, 1)
    folder = cache / f"{Path(registry.dinov2_name(config)).name}-{width}x{height}"
    network = registry.build(config).eval().to(choose_device(None))
    return cached_each(folder, paths, size, partial(_features, network, config), "DINOv2 features")


class Teacher:
    def __init__(self, folder: Path, cache: Path) -> None:
        self.folder, self.config, self.device = folder, read_config(folder), choose_device(None)
        self.cache = folder_for(cache, "teacher", folder)
        self.size = self.config.preprocessing.input_size(1, 1)

    def road_chances(self, paths: Sequence[Path], zoom: int = 1) -> dict[Path, np.ndarray]:
        """The mean of what it says of each picture and of its mirror image."""
        network = registry.load_network(self.config, self.folder).to(self.device)
        road = self.config.classes.index("road")

        def chances(pictures: Tensor) -> Tensor:
            x = ops.normalise(pictures.to(self.device), self.config.preprocessing)
            with quickly(network):
                both = network(x), network(x.flip(3)).flip(3)
            return torch.stack(both).float().softmax(2).mean(0)[:, road]

        size = self.size[0] * zoom, self.size[1] * zoom
        found = cached_each(self.cache / f"road-{zoom}", paths, size, chances, "teacher's masks")
        return dict(zip(paths, found, strict=True))

    def principal_components(self, paths: Sequence[Path]) -> list[np.ndarray]:
        """H x W x C: the principal components of DINOv2's last layer, with a total variance of one.

        It is the layer from before any tuning, which tells apart far more than road and not road.
        """
        network = registry.build(self.config).eval().to(self.device)

        def patches(pictures: Tensor) -> Tensor:
            return _features(network, self.config, pictures).chunk(2, 1)[1].permute(0, 2, 3, 1)

        some = paths[:: 1 + len(paths) // (4 * AT_ONCE)]
        seen = torch.cat([patches(x) for x in read_pictures(some, self.size).split(AT_ONCE)])
        pca = PCA(DISTILLED_CHANNELS, svd_solver="covariance_eigh")
        pca.fit(seen.flatten(0, 2)[::3].float().cpu().numpy())
        scaled = pca.components_.T / np.sqrt(pca.explained_variance_.sum())
        mean, axes = (torch.from_numpy(x).to(self.device) for x in (pca.mean_, scaled))
        # Other pictures give other axes.
        key = hashlib.sha1(b"".join(path.read_bytes() for path in some)).hexdigest()
        return cached_each(
            self.cache / f"components-{key}",
            paths,
            self.size,
            lambda pictures: (patches(pictures).float() - mean) @ axes,
            "DINOv2 features",
        )


def taught_mask(chance: np.ndarray) -> np.ndarray:
    return np.select([chance > SURE, chance < 1 - SURE], [1, 0], IGNORE).astype(np.uint8)


def without_traffic(mask: np.ndarray, boxes: Sequence[Sequence[float]]) -> np.ndarray:
    """The middle of a vehicle's box is never road. Boxes are in fractions of the picture's sides."""
    for x1, y1, x2, y2 in np.reshape(boxes, (-1, 4)) * np.tile(mask.shape[::-1], 2):
        across, down = 0.15 * (x2 - x1), 0.15 * (y2 - y1)  # road shows in the corners
        mask[round(y1) : round(y2 - down), round(x1 + across) : round(x2 - across)] = 0
    return mask


def agreed_mask(chance: np.ndarray, coarse: np.ndarray, without_vehicles: bool) -> np.ndarray:
    """A coarse mask where the teacher agrees with it, and the teacher's own where it is silent."""
    agreed = np.where(coarse == 1, chance > 1 - SURE, chance < SURE)
    mask = np.where(coarse == IGNORE, taught_mask(chance), np.where(agreed, coarse, IGNORE))
    if without_vehicles:  # they are holes in the teacher's road
        around = cv2.morphologyEx(chance, cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8))
        mask[(around > SURE) & (chance < 0.6)] = 0
    return mask
