"""The sign paper's loss (its section 3.3): GIoU or CIoU for boxes, with or without focal loss.

Every tensor has a fixed shape, with weights of zero for what does not count, so that a GPU never
has to tell the processor how many boxes there are.
"""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import sigmoid_focal_loss

from modeling.yolo.network import STRIDES, by_anchor, decode_boxes

BoxLoss = Literal["giou", "ciou"]
ANCHOR_RATIO = 2.0  # an anchor learns the boxes whose sides are within this factor of its own
NO_CLASS, NO_OBJECT = -1, -2  # an object of none of the classes, and a row that only pads
TINY = 1e-7


def box_loss(found: Tensor, truth: Tensor, kind: BoxLoss) -> Tensor:
    """1 - IoU + (hull - union) / hull, or 1 - IoU + rho^2 / c^2 + alpha v."""
    (low, high), (true_low, true_high) = found.chunk(2, -1), truth.chunk(2, -1)
    size, true_size = high - low, true_high - true_low
    shared = _area((torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp(min=0))
    union = _area(size) + _area(true_size) - shared
    iou = shared / (union + TINY)
    hull = torch.maximum(high, true_high) - torch.minimum(low, true_low)
    if kind == "giou":
        return 1 - iou + (_area(hull) - union) / (_area(hull) + TINY)
    rho = (low + high - true_low - true_high) / 2
    v = 4 / math.pi**2 * (_slant(true_size) - _slant(size)) ** 2
    alpha = (v / (1 - iou + v + TINY)).detach()
    return 1 - iou + rho.square().sum(-1) / (hull.square().sum(-1) + TINY) + alpha * v


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def _slant(size: Tensor) -> Tensor:
    return torch.atan(size[..., 0] / (size[..., 1] + 1e-4))


def binary_loss(logits: Tensor, truth: Tensor, focal: bool) -> Tensor:
    """Cross-entropy, or -alpha_t (1 - p_t)^gamma log p_t with alpha 0.5 and gamma 1.5."""
    if focal:
        return sigmoid_focal_loss(logits, truth, alpha=0.5, gamma=1.5)
    return F.binary_cross_entropy_with_logits(logits, truth, reduction="none") / 2


def assign(boxes: Tensor, anchors: Tensor, level: int, grid: Sequence[int]) -> tuple[Tensor, ...]:
    """Who learns each box: three cells' rows and columns, and which of each cell's anchors.

    A box goes to the anchors of about its size (always to its best one), in the cell of its centre
    and in the two nearest neighbours. Boxes of ... x 4 give ... x 3, ... x 3 and ... x 3 x 3.
    """
    low, high = boxes.chunk(2, -1)
    misfit = ((high - low)[..., None, :] / anchors).log().abs().amax(-1).exp()
    fits = (misfit < ANCHOR_RATIO) | (misfit == misfit.amin(-1, keepdim=True))
    centre = (low + high) / 2 / STRIDES[level]
    x, y = centre.floor().long().unbind(-1)
    across, down = (2 * (centre % 1 >= 0.5).long() - 1).unbind(-1)
    column, row = torch.stack([x, x + across, x], -1), torch.stack([y, y, y + down], -1)
    inside = (column >= 0) & (column < grid[1]) & (row >= 0) & (row < grid[0])
    learns = inside[..., None] & fits[..., None, 3 * level : 3 * level + 3]
    return row.clamp(0, grid[0] - 1), column.clamp(0, grid[1] - 1), learns


def yolo_loss(
    heads: Sequence[Tensor], targets: Tensor, anchors: Tensor, kind: BoxLoss, focal: bool
) -> Tensor:
    """`targets` is N x K x 5: for each picture, its objects' classes and boxes."""
    label, truth = targets[:, :, None, None, 0], targets[:, :, None, None, 1:]
    losses, matches = [], []
    for level, head in enumerate(heads):
        raw = by_anchor(head)
        row, column, learns = assign(targets[:, :, 1:], anchors, level, raw.shape[1:3])
        learns = (learns & (label != NO_OBJECT)).float()  # N x K x 3 cells x 3 anchors
        cell = (row * raw.shape[2] + column).flatten(1)[:, :, None]
        cells = raw.flatten(1, 2)
        chosen = cells.take_along_dim(cell[..., None], 1).float().unflatten(1, (-1, 3))
        own = anchors[3 * level : 3 * level + 3]
        found = decode_boxes(chosen, column[..., None], row[..., None], own, STRIDES[level])
        objectness = cells[..., 4].float()
        present = torch.zeros_like(objectness)
        present.scatter_add_(1, cell.expand(-1, -1, 3), learns.flatten(1, 2))
        classes = label[..., None] == torch.arange(raw.shape[-1] - 5, device=raw.device)
        classes = classes.expand_as(chosen[..., 5:]).float()
        each = 1.5 * box_loss(found, truth, kind)
        each = each + 3 * binary_loss(chosen[..., 5:], classes, focal).sum(-1)
        anywhere = 2 * binary_loss(objectness, present.clamp(max=1), focal)
        losses.append((each * learns).sum() + anywhere.sum())
        matches.append(learns.sum())
    return torch.stack(losses).sum() / torch.stack(matches).sum().clamp(min=10)
