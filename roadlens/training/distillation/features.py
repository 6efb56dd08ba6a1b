"""Feature distillation: a student also learns to predict its teacher's features of the clean picture.

A road mask or a weather label says little of what a picture holds. The features tell a kerb from a
wall and a car from its shadow, and stay the same when the student's copy is dark, wet or cropped.
"""

from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

DISTILLED_CHANNELS = 64


class Student(nn.Module):
    """A network's output, the input of its module `at`, and the teacher's features predicted from that."""

    def __init__(self, network: nn.Module, at: nn.Module) -> None:
        super().__init__()
        self.network = network
        first = next(m for m in at.modules() if isinstance(m, nn.Conv2d | nn.Linear))
        self.guess = (
            nn.Linear(first.in_features, DISTILLED_CHANNELS)
            if isinstance(first, nn.Linear)
            else nn.Conv2d(first.in_channels, DISTILLED_CHANNELS, 1)
        )
        nn.init.zeros_(self.guess.weight)
        self.listen = at.register_forward_pre_hook

    def forward(self, *inputs: Tensor) -> tuple[Any, Tensor, Tensor]:
        given: list[Tensor] = []
        with self.listen(lambda _, heard: given.extend(heard)):
            return self.network(*inputs), given[0], self.guess(given[0])


def bare(learner: nn.Module) -> nn.Module:
    """The network itself, whether or not it is a `Student`."""
    return learner.network if isinstance(learner, Student) else learner


def with_places(mask: np.ndarray) -> np.ndarray:
    """The mask with two more planes, that say where each pixel was once it has been moved."""
    across, down = (np.linspace(0, 255, side).astype(np.uint8) for side in mask.shape[::-1])
    return np.dstack([mask, *np.meshgrid(across, down)])


def feature_loss(guess: Tensor, features: Tensor, places: Tensor) -> Tensor:
    """Per picture, the share of the features' variance that is missed.

    `features` is N x h x w x C, over the whole picture. `places` is N x H x W x 2, from 0 to 255.
    """
    grid = F.interpolate(places.permute(0, 3, 1, 2) / 127.5 - 1, guess.shape[2:], mode="area")
    wanted = F.grid_sample(
        features.permute(0, 3, 1, 2), grid.permute(0, 2, 3, 1), "bilinear", "border", False
    )
    return (guess - wanted).square().sum(1).mean((1, 2))
