"""ASFF, adaptive spatial feature fusion (the sign paper's section 3.2; Liu et al. 2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from modeling.blocks import CBL


def _bring(channels: Sequence[int], source: int, target: int) -> nn.Module:
    """What gives one level the size and width of another. Level 0 is the finest."""
    c_in, c_out = channels[source], channels[target]
    if source > target:
        return nn.Sequential(CBL(c_in, c_out), nn.Upsample(scale_factor=2 ** (source - target)))
    if source == target:
        return nn.Identity()
    halve = CBL(c_in, c_out, 3, 2)
    return halve if target - source == 1 else nn.Sequential(nn.MaxPool2d(3, 2, 1), halve)


class ASFF(nn.Module):
    """y = alpha x1 + beta x2 + gamma x3, with alpha + beta + gamma = 1 at every position."""

    def __init__(self, channels: Sequence[int], level: int) -> None:
        super().__init__()
        width = channels[level]
        self.bring = nn.ModuleList(_bring(channels, source, level) for source in range(3))
        self.describe = nn.ModuleList(CBL(width, 16) for _ in range(3))
        self.weights = nn.Sequential(nn.Conv2d(3 * 16, 3, 1), nn.Softmax(dim=1))
        self.smooth = CBL(width, width, 3)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        x = [bring(level) for bring, level in zip(self.bring, levels, strict=True)]
        described = [describe(level) for describe, level in zip(self.describe, x, strict=True)]
        alpha, beta, gamma = self.weights(torch.cat(described, dim=1)).split(1, dim=1)
        return self.smooth(alpha * x[0] + beta * x[1] + gamma * x[2])
