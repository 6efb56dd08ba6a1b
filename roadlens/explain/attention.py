"""The stages of the sign paper's network on one picture: CBAM's gates and ASFF's weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from modeling.cbam import CBAM
from modeling.yolo import STRIDES
from roadlens.errors import RoadLensError
from roadlens.media.photo import Picture
from zoo.predictors.base import Detector
from zoo.predictors.yolo import YoloDetector
from zoo.runtime import ops


@dataclass(frozen=True)
class Attention:
    """Maps cover the whole picture. A network without CBAM or ASFF leaves its part empty."""

    channel_gates: dict[str, np.ndarray] = field(default_factory=dict)  # by neck block: C
    spatial_gates: dict[str, np.ndarray] = field(default_factory=dict)  # by neck block: h x w
    level_weights: dict[int, np.ndarray] = field(default_factory=dict)  # by stride: 3 x h x w


def attention(detector: Detector | None, picture: Picture, longest: int = 1024) -> Attention:
    """The picture is shrunk to at most `longest` px. Level weights run from fine to coarse."""
    if not isinstance(detector, YoloDetector):
        raise RoadLensError("Only a YOLOv5s detector, such as yolov5s-cbam-asff, has these stages.")
    scale = min(1, longest / max(picture.shape))
    height, width = (max(1, round(side * scale / 32)) * 32 for side in picture.shape[:2])
    frames = ops.resize(torch.from_numpy(picture)[None], width, height)
    found, hooks = Attention(), []

    def record(module: nn.Module, table: dict[Any, np.ndarray], key: Any, *axes: int) -> None:
        def hook(_: nn.Module, inputs: Any, output: Tensor) -> None:
            table[key] = (output[0].mean(axes) if axes else output[0]).numpy()

        hooks.append(module.register_forward_hook(hook))

    with detector.eager() as network, torch.no_grad():
        for name, module in network.neck.named_modules():
            if isinstance(module, CBAM):
                record(module.channel, found.channel_gates, name.split(".")[0], 1, 2)
                record(module.spatial, found.spatial_gates, name.split(".")[0], 0)
        for stride, fusion in zip(STRIDES, network.fusions, strict=False):
            record(fusion.weights, found.level_weights, stride)
        try:
            network(ops.normalise(frames, detector.config.preprocessing))
        finally:
            for hook in hooks:
                hook.remove()
    return found
