"""YOLOv5s with the sign paper's two additions as switches. Picture sides are multiples of 32.

The CSP block is the three-convolution kind, and the activation is ReLU, which the paper names.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from modeling.blocks import CBL, Residual
from modeling.yolo.asff import ASFF
from modeling.yolo.cbam import CBAM

STRIDES = (8, 16, 32)


class Focus(nn.Module):
    """Move each 2 x 2 block of pixels into the channels, then convolve."""

    def __init__(self, c_out: int) -> None:
        super().__init__()
        self.conv = CBL(12, c_out, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(F.pixel_unshuffle(x, 2))


class CSP(nn.Module):
    """Half of the channels go through the units, and half go around them."""

    def __init__(self, c_in: int, c_out: int, units: Sequence[nn.Module]) -> None:
        super().__init__()
        self.through = nn.Sequential(CBL(c_in, c_out // 2), *units)
        self.around = CBL(c_in, c_out // 2)
        self.join = CBL(c_out, c_out)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.through(x), self.around(x)], dim=1))


def csp1(channels: int, depth: int) -> CSP:
    """The backbone's block, of residual units."""
    half = channels // 2
    units = [Residual(CBL(half, half), CBL(half, half, 3)) for _ in range(depth)]
    return CSP(channels, channels, units)


def csp2(c_in: int, c_out: int, attention: nn.Module | None = None) -> CSP:
    """The neck's block: no shortcut, and CBAM after the unit."""
    half = c_out // 2
    return CSP(c_in, c_out, [CBL(half, half), CBL(half, half, 3), attention or nn.Identity()])


class SPP(nn.Module):
    """Max pools of 5, 9 and 13 beside their input. A pool of 5 over one of 5 is one of 9."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow, self.join = CBL(channels, channels // 2), CBL(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        pools = [self.narrow(x)]
        for _ in range(3):
            pools.append(F.max_pool2d(pools[-1], 5, 1, 2))
        return self.join(torch.cat(pools, dim=1))


class Neck(nn.Module):
    """FPN from coarse to fine, then PAN from fine to coarse. Comments give widths for c = 128."""

    def __init__(
        self, c: int, cbam: bool, window: int | None, gate_norm: bool, reduction: int
    ) -> None:
        super().__init__()

        def block(c_in: int, c_out: int, stride: int) -> CSP:
            cells = window // stride if window else None
            attention = CBAM(c_out // 2, cells, gate_norm, reduction) if cbam else None
            return csp2(c_in, c_out, attention)

        self.narrow5, self.fpn4 = CBL(4 * c, 2 * c), block(4 * c, 2 * c, 16)
        self.narrow4, self.fpn3 = CBL(2 * c, c), block(2 * c, c, 8)
        self.down3, self.pan4 = CBL(c, c, 3, 2), block(2 * c, 2 * c, 16)
        self.down4, self.pan5 = CBL(2 * c, 2 * c, 3, 2), block(4 * c, 4 * c, 32)

    def forward(self, c3: Tensor, c4: Tensor, c5: Tensor) -> list[Tensor]:
        def up(x: Tensor) -> Tensor:
            return F.interpolate(x, scale_factor=2.0)

        t5 = self.narrow5(c5)  # 256, stride 32
        t4 = self.narrow4(self.fpn4(torch.cat([up(t5), c4], dim=1)))  # 128, stride 16
        p3 = self.fpn3(torch.cat([up(t4), c3], dim=1))  # 128, stride 8
        p4 = self.pan4(torch.cat([self.down3(p3), t4], dim=1))  # 256, stride 16
        p5 = self.pan5(torch.cat([self.down4(p4), t5], dim=1))  # 512, stride 32
        return [p3, p4, p5]


class YOLOv5s(nn.Module):
    """Three maps, N x 3 (5 + classes) x H x W: per anchor a box, objectness and class logits.

    `anchors` are nine (width, height) in px, smallest first. `window` (in px), `gate_norm` and
    `reduction` are CBAM's. `width` is the number of channels at stride 8, which sets all the others.
    """

    def __init__(
        self,
        classes: int,
        anchors: Sequence[Sequence[float]] = (),
        cbam: bool = True,
        asff: bool = True,
        window: int | None = None,
        gate_norm: bool = False,
        width: int = 128,
        reduction: int = 16,
    ) -> None:
        super().__init__()
        self.anchors = anchors
        c2, c3, c4, c5 = width // 2, width, 2 * width, 4 * width
        self.stem = nn.Sequential(Focus(c2 // 2), CBL(c2 // 2, c2, 3, 2), csp1(c2, 1))
        self.stage3 = nn.Sequential(CBL(c2, c3, 3, 2), csp1(c3, 3))
        self.stage4 = nn.Sequential(CBL(c3, c4, 3, 2), csp1(c4, 3))
        self.stage5 = nn.Sequential(CBL(c4, c5, 3, 2), SPP(c5), csp2(c5, c5))
        self.neck = Neck(width, cbam, window, gate_norm, reduction)
        self.fusions = nn.ModuleList(ASFF((c3, c4, c5), level) for level in range(3) if asff)
        self.heads = nn.ModuleList()
        prior = torch.tensor([0, 0, 0, 0, -5] + [-math.log(classes + 1)] * classes)
        for channels in (c3, c4, c5):
            head = nn.Conv2d(channels, 3 * (5 + classes), 1)
            head.bias = nn.Parameter(prior.repeat(3))  # objects are rare from the first step
            self.heads.append(head)

    def forward(self, picture: Tensor) -> list[Tensor]:
        c3 = self.stage3(self.stem(picture))
        c4 = self.stage4(c3)
        levels = self.neck(c3, c4, self.stage5(c4))
        fused = [fusion(levels) for fusion in self.fusions] or levels
        return [head(level) for head, level in zip(self.heads, fused, strict=True)]


def by_anchor(head: Tensor) -> Tensor:
    """A head's map as N x H x W x 3 x (5 + classes)."""
    return head.permute(0, 2, 3, 1).unflatten(3, (3, -1))


def decode_boxes(raw: Tensor, column: Tensor, row: Tensor, anchor: Tensor, stride: int) -> Tensor:
    """Boxes (x1, y1, x2, y2). A centre may be half a cell outside, a side four anchors long."""
    squashed = 2 * raw[..., :4].float().sigmoid()
    centre = (torch.stack([column, row], dim=-1) + squashed[..., :2] - 0.5) * stride
    half = squashed[..., 2:] ** 2 * anchor / 2
    return torch.cat([centre - half, centre + half], dim=-1)
