"""What a trained DINOv2 teacher gives a student: masks where there are none, and features to imitate."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import nn

from modeling.dino_head import DinoSegmenter
from roadlens.datasets.masks import IGNORE
from roadlens.media.photo import read_photo
from roadlens.training.cache import cached_each
from roadlens.training.distillation.features import DISTILLED_CHANNELS
from roadlens.training.distillation.precision import quickly
from zoo.registry import dinov2_name, load_network
from zoo.runtime import ops
from zoo.runtime.devices import choose_device
from zoo.store.config import ModelConfig, read_config

SURE = 0.75  # where the teacher is less sure than this, the pixel is ignored


def features(
    network: nn.Module, config: ModelConfig, paths: Sequence[Path], cache: Path, zoom: int = 1
) -> list[np.ndarray]:
    """The frozen backbone's view of each picture, computed once."""
    width, height = (side * zoom for side in config.preprocessing.input_size(1, 1))
    folder = cache / f"{Path(dinov2_name(config)).name}-{width}x{height}"

    def compute(path: Path) -> np.ndarray:
        picture = ops.resize(torch.from_numpy(read_photo(path))[None], width, height)
        x = ops.normalise(picture.to(next(network.parameters()).device), config.preprocessing)
        with quickly(network):
            found = cast(DinoSegmenter, network).features(x)
        return found[0].half().cpu().contiguous().numpy()

    return cached_each(folder, paths, compute, "DINOv2 features")


class Teacher:
    def __init__(self, folder: Path, cache: Path) -> None:
        self.config, self.cache = read_config(folder), cache
        self.network = load_network(self.config, folder)
        self.device = choose_device(None)
        self.network.to(self.device)

    @torch.no_grad()
    def road_chances(self, paths: Sequence[Path], zoom: int = 1) -> dict[Path, np.ndarray]:
        head, road = self.network.get_submodule("head"), self.config.classes.index("road")
        found = features(self.network, self.config, paths, self.cache, zoom)
        logits = (head(torch.from_numpy(x)[None].to(self.device).float()) for x in found)
        return dict(zip(paths, (x.softmax(1)[0, road].cpu().numpy() for x in logits), strict=True))

    def principal_components(self, paths: Sequence[Path]) -> list[np.ndarray]:
        """H x W x C: the principal components of its last layer, with a total variance of one."""
        found = features(self.network, self.config, paths, self.cache)
        patches = [x[len(x) // 2 :].transpose(1, 2, 0) for x in found]
        step = 1 + len(patches) // 100  # some 30,000 patches are enough to find the axes
        some = np.concatenate([x.reshape(-1, x.shape[2])[::step] for x in patches], dtype="f")
        pca = PCA(DISTILLED_CHANNELS, svd_solver="covariance_eigh").fit(some)
        axes = pca.components_.T / np.sqrt(pca.explained_variance_.sum())
        return [(x - pca.mean_) @ axes for x in patches]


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
