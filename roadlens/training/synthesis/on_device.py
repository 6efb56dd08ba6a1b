"""Random changes to a whole batch on the device, so that an echoed sample never looks the same.

Pictures are N x H x W x 3, from 0 to 255.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def _each(pictures: Tensor, channels: int = 1) -> Tensor:
    """Normal noise with one value a picture, or one a channel."""
    return torch.randn(len(pictures), 1, 1, channels, device=pictures.device)


def recolour(pictures: Tensor, strength: float) -> Tensor:
    """Gamma, saturation, exposure and white balance, and at times sensor noise."""
    x = (pictures / 255) ** (0.15 * strength * _each(pictures)).exp()
    x = torch.lerp(x.mean(3, keepdim=True), x, (0.2 * strength * _each(pictures)).exp())
    gain = 255 * (strength * (0.12 * _each(pictures) + 0.04 * _each(pictures, 3))).exp()
    grain = 4 * strength * (_each(pictures) - 0.5).relu()
    return (x * gain).addcmul_(torch.randn_like(x), grain).clamp_(0, 255)


def mirror(*batches: Tensor) -> list[Tensor]:
    """Mirror the same half of the samples in each. Their third axis runs across."""
    chosen = torch.rand(len(batches[0]), device=batches[0].device) < 0.5
    return [torch.where(chosen.view(-1, *[1] * (x.ndim - 1)), x.flip(2), x) for x in batches]


def redraw(crops: Tensor, boxes: Tensor, strength: float) -> tuple[Tensor, Tensor]:
    """Shift square crops a little, and bend what is inside each box, as another country's designer might.

    Boxes are in fractions of the crops, and move with them.
    """
    count, side, device = len(crops), crops.shape[1], crops.device
    middles = (torch.arange(side, device=device) + 0.5) / side
    places = torch.stack(torch.meshgrid(middles, middles, indexing="xy"), dim=2)
    zoom = (0.03 * _each(crops, 2)).exp()
    shift = (1 - zoom) / 2 + 0.015 * _each(crops, 2)
    places = places * zoom + shift  # where each pixel is taken from
    low, high = boxes[:, None, None, :2], boxes[:, None, None, 2:]
    inside = ((places - low) / (high - low).clamp(min=0.01)).clamp(0, 1)
    depth = (4 * inside * (1 - inside)).prod(3, keepdim=True)  # nothing bends at the box's edge
    bends = F.interpolate(torch.randn(count, 2, 6, 6, device=device), (side, side), mode="bilinear")
    places = places + strength * _each(crops) * depth * bends.permute(0, 2, 3, 1)
    planes = crops.permute(0, 3, 1, 2).float()
    moved = F.grid_sample(planes, 2 * places - 1, "bicubic", "border", align_corners=False)
    corners = (torch.cat([low, high], dim=1) - shift) / zoom
    return moved.permute(0, 2, 3, 1).clamp(0, 255), corners.flatten(1)
