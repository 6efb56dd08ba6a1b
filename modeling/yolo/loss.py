"""The sign paper's loss (its section 3.3): GIoU or CIoU for boxes, with or without focal loss."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision import ops

from modeling.yolo.network import STRIDES, by_anchor, decode_boxes

BoxLoss = Literal["giou", "ciou"]
ANCHOR_RATIO = 2.0  # an anchor learns the boxes whose sides are within this factor of its own


def box_loss(found: Tensor, truth: Tensor, kind: BoxLoss) -> Tensor:
    """1 - IoU + (hull - union) / hull, or 1 - IoU + rho^2 / c^2 + alpha v."""
    function = ops.complete_box_iou_loss if kind == "ciou" else ops.generalized_box_iou_loss
    return function(found, truth)


def binary_loss(logits: Tensor, truth: Tensor, focal: bool) -> Tensor:
    """Cross-entropy, or -alpha_t (1 - p_t)^gamma log p_t with alpha 0.5 and gamma 1.5."""
    if focal:
        return ops.sigmoid_focal_loss(logits, truth, alpha=0.5, gamma=1.5)
    return F.binary_cross_entropy_with_logits(logits, truth, reduction="none") / 2


def assign(boxes: Tensor, anchors: Tensor, level: int, grid: Sequence[int]) -> tuple[Tensor, ...]:
    """(box, anchor, row, column) for each anchor of a level that learns a box.

    A box goes to the anchors of about its size (always to its best one), in the cell of its centre
    and in the two nearest neighbours.
    """
    misfit = ((boxes[:, None, 2:] - boxes[:, None, :2]) / anchors).log().abs().amax(2).exp()
    fits = (misfit < ANCHOR_RATIO) | (misfit == misfit.amin(1, keepdim=True))
    box, anchor = fits[:, 3 * level : 3 * level + 3].nonzero(as_tuple=True)
    centre = (boxes[box, :2] + boxes[box, 2:]) / 2 / STRIDES[level]
    toward = torch.where(centre % 1 < 0.5, -1, 1)
    steps = centre.new_tensor([(0, 0), (1, 0), (0, 1)])[:, None]
    cell = (centre.floor() + steps * toward).long().flatten(0, 1)
    inside = ((cell >= 0) & (cell < cell.new_tensor([grid[1], grid[0]]))).all(1)
    return box.repeat(3)[inside], anchor.repeat(3)[inside], cell[inside, 1], cell[inside, 0]


def yolo_loss(
    heads: Sequence[Tensor], targets: Tensor, anchors: Tensor, kind: BoxLoss, focal: bool
) -> Tensor:
    """`targets` is K x 6: picture, class, box. Class -1 is an object of none of the classes."""
    total, matches = heads[0].new_zeros((), dtype=torch.float32), 0
    for level, head in enumerate(heads):
        raw = by_anchor(head.float())
        box, anchor, row, column = assign(targets[:, 2:], anchors, level, raw.shape[1:3])
        picture, label, truth = targets[box, 0].long(), targets[box, 1].long(), targets[box, 2:]
        chosen = raw[picture, row, column, anchor]
        found = decode_boxes(chosen, column, row, anchors[3 * level + anchor], STRIDES[level])
        present = torch.zeros_like(raw[..., 4])
        present[picture, row, column, anchor] = 1
        classes = (label[:, None] == torch.arange(raw.shape[-1] - 5, device=raw.device)).float()
        total = total + 1.5 * box_loss(found, truth, kind).sum()
        total = total + 2 * binary_loss(raw[..., 4], present, focal).sum()
        total = total + 3 * binary_loss(chosen[:, 5:], classes, focal).sum()
        matches += len(box)
    return total / max(matches, 10)
