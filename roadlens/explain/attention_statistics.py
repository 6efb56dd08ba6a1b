"""What CBAM's spatial gates and ASFF's weights do on signs and off them, over many pictures."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from roadlens.explain.attention import attention
from roadlens.media.photo import Picture
from zoo.predictors.base import Detector

SIZES = {"under 32 px": 32, "32 to 64 px": 64, "64 px and over": np.inf}  # by the longer side
NO_SIGN = "no sign"


@dataclass(frozen=True)
class Gate:
    on_signs: float  # its mean
    off_signs: float
    low: float  # its 1st and 99th percentile
    high: float


@dataclass(frozen=True)
class Statistics:
    gates: dict[str, Gate]  # by neck block
    level_weights: dict[int, dict[str, list[float]]]  # by stride and sign size: fine to coarse


def attention_statistics(
    detector: Detector, scenes: Iterable[tuple[Picture, np.ndarray]]
) -> Statistics:
    """`scenes` are pictures, each with the K x 4 boxes of all its signs. They are seen at full size.

    Each sign counts once, however large it is, and so does each picture's background.
    """
    cells: dict[str, list[np.ndarray]] = defaultdict(list)
    means: dict[tuple[str | int, str], list[np.ndarray]] = defaultdict(list)  # by map and size
    for picture, boxes in scenes:
        found = attention(detector, picture, max(picture.shape))
        for name, gate in found.spatial_gates.items():
            cells[name].append(gate.ravel())
        maps: list[tuple[str | int, np.ndarray]] = [*found.spatial_gates.items()]
        maps += found.level_weights.items()
        for key, values in maps:
            for size, value in _means(values, boxes, picture):
                means[key, size].append(value)

    def mean(key: str | int, *sizes: str) -> np.ndarray:
        return np.mean([each for size in sizes for each in means[key, size]], axis=0)

    gates = {
        name: Gate(
            float(mean(name, *SIZES)),
            float(mean(name, NO_SIGN)),
            *np.percentile(np.concatenate(values), [1, 99]).tolist(),
        )
        for name, values in cells.items()
    }
    strides = sorted({key for key, _ in means if isinstance(key, int)})
    weights = {
        stride: {s: mean(stride, s).tolist() for s in (*SIZES, NO_SIGN) if means[stride, s]}
        for stride in strides
    }
    return Statistics(gates, weights)


def _means(
    values: np.ndarray, boxes: np.ndarray, picture: Picture
) -> Iterable[tuple[str, np.ndarray]]:
    """A map's mean over the cells that each box touches, with its size, then over all the others."""
    rows, columns = values.shape[-2:]
    scale = np.array([columns / picture.shape[1], rows / picture.shape[0]])
    background = np.ones((rows, columns), bool)
    for box in np.reshape(boxes, (-1, 2, 2)).clip(0, picture.shape[1::-1]):
        (x1, y1), (x2, y2) = (box[0] * scale).astype(int), np.ceil(box[1] * scale).astype(int)
        background[y1:y2, x1:x2] = False
        size = next(name for name, limit in SIZES.items() if (box[1] - box[0]).max() < limit)
        yield size, values[..., y1:y2, x1:x2].mean((-2, -1))
    if background.any():
        yield NO_SIGN, values[..., background].mean(-1)
