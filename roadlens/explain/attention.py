"""The stages of the sign paper's network on one picture: CBAM's gates and ASFF's weights."""

from dataclasses import dataclass, field

import numpy as np
import torch

from roadlens.errors import RoadLensError
from roadlens.media.photo import Picture
from zoo.predictors.base import Detector
from zoo.predictors.probes import watching
from zoo.runtime import ops


@dataclass(frozen=True)
class Attention:
    """Maps cover the whole picture. A network without CBAM or ASFF leaves its part empty."""

    channel_gates: dict[str, np.ndarray] = field(default_factory=dict)  # by neck block: C
    spatial_gates: dict[str, np.ndarray] = field(default_factory=dict)  # by neck block: h x w
    level_weights: dict[int, np.ndarray] = field(default_factory=dict)  # by stride: 3 x h x w


def attention(detector: Detector | None, picture: Picture, longest: int = 1024) -> Attention:
    """The picture is shrunk to at most `longest` px. Level weights run from fine to coarse."""
    if not detector:
        raise RoadLensError("There is no detector to look into.")
    scale = min(1, longest / max(picture.shape))
    height, width = (max(1, round(side * scale / 32)) * 32 for side in picture.shape[:2])
    frames = ops.resize(torch.from_numpy(picture)[None], width, height)
    with detector.eager() as network, torch.no_grad():
        stages = detector.stages(network)
        with (
            watching(stages.channel_gates) as channels,
            watching(stages.spatial_gates) as places,
            watching(stages.level_weights) as levels,
        ):
            network(ops.normalise(frames, detector.config.preprocessing))
    return Attention(
        {name: call.output[0].mean((1, 2)).numpy() for name, call in channels.items()},
        {name: call.output[0, 0].numpy() for name, call in places.items()},
        {stride: call.output[0].numpy() for stride, call in levels.items()},
    )
