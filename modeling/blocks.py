"""Building blocks that several networks share."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F


class CBL(nn.Sequential):
    """Convolution, batch normalisation and ReLU. Stride 1 keeps the size, stride 2 halves it."""

    def __init__(
        self, c_in: int, c_out: int, kernel: int = 1, stride: int = 1, dilation: int = 1
    ) -> None:
        padding = dilation * (kernel - 1) // 2
        super().__init__(
            nn.Conv2d(c_in, c_out, kernel, stride, padding, dilation, bias=False),
            nn.BatchNorm2d(c_out),
            nn.ReLU(inplace=True),
        )


class Residual(nn.Sequential):
    """x + layers(x)."""

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def resize_like(x: Tensor, other: Tensor) -> Tensor:
    """Bilinearly resize x to the height and width of another map."""
    return F.interpolate(x, size=other.shape[-2:], mode="bilinear", align_corners=False)


def adaptive_pool(pool: Callable[..., Tensor], x: Tensor, size: tuple[int, int]) -> Tensor:
    """`pool(x, size)`. Apple's GPUs have it only where x divides evenly, so theirs uses the CPU."""
    return pool(x.cpu(), size).to(x.device) if x.device.type == "mps" else pool(x, size)
