"""CBAM, the convolutional block attention module (the sign paper's section 3.1)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from modeling.blocks import adaptive_pool


class ChannelGate(nn.Module):
    """W = sigmoid(MLP(average pool) + MLP(max pool)), with one MLP of 1 x 1 convolutions.

    The paper pools over the whole map. Given a `window`, each square of that many cells is pooled
    by itself, which is the same for a map of that size, and shows a network that learnt from small
    windows the statistics that it knows, however large the picture.
    """

    def __init__(self, channels: int, window: int | None = None, reduction: int = 16) -> None:
        super().__init__()
        self.window = window
        self.mlp = nn.Sequential(
            nn.Conv2d(channels, channels // reduction, 1),
            nn.ReLU(),
            nn.Conv2d(channels // reduction, channels, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        if self.window is None or (self.training and max(x.shape[2:]) <= self.window):
            return self._gate(x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True))
        rows, columns = ((side + self.window - 1) // self.window for side in x.shape[2:])
        average = adaptive_pool(F.adaptive_avg_pool2d, x, (rows, columns))
        peak = adaptive_pool(F.adaptive_max_pool2d, x, (rows, columns))
        return F.interpolate(self._gate(average, peak), x.shape[2:], mode="bilinear")

    def _gate(self, average: Tensor, peak: Tensor) -> Tensor:
        return torch.sigmoid(self.mlp(average) + self.mlp(peak))


class SpatialGate(nn.Module):
    """W' = sigmoid(conv 7 x 7 (concat(mean over channels, max over channels))).

    After a ReLU, all 98 inputs of the convolution are positive, so its weights all move the same way
    and the gate ends up wide open. With `norm`, batch normalisation takes that common part away.
    """

    def __init__(self, norm: bool = False) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3)
        self.norm = nn.BatchNorm2d(1) if norm else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        pooled = torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], dim=1)
        return torch.sigmoid(self.norm(self.conv(pooled)))


class CBAM(nn.Module):
    def __init__(
        self, channels: int, window: int | None = None, gate_norm: bool = False, reduction: int = 16
    ) -> None:
        super().__init__()
        self.channel = ChannelGate(channels, window, reduction)
        self.spatial = SpatialGate(gate_norm)

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.channel(x)
        return x * self.spatial(x)
