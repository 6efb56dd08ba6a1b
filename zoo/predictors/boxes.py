"""What every detector does last: from raw boxes to one box per sign."""

import torch
from torch import Tensor

from zoo.predictors.base import Detections
from zoo.runtime import ops


def one_per_sign(boxes: Tensor, scores: Tensor, labels: Tensor, frame: Tensor) -> Detections:
    """Clip boxes to the frame, then drop each that overlaps a better one or lies inside another."""
    height, width = frame.shape[:2]
    boxes = torch.minimum(boxes.clamp(min=0), boxes.new_tensor([width, height] * 2))
    kept = ops.suppress(boxes, scores, 0.4)
    kept = kept[(boxes[kept, 2:] - boxes[kept, :2] >= 2).all(1)]
    boxes, scores, labels = boxes[kept], scores[kept], labels[kept]
    whole = _without_parts(boxes, scores)
    return Detections(*(x[whole].cpu().numpy() for x in (boxes, scores, labels)))


def _without_parts(boxes: Tensor, scores: Tensor) -> Tensor:
    """Which boxes stay, if of two that lie one inside the other only one may.

    The outer stays unless it scores much less: the "0" of a near sign is not a sign.
    """
    area = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    dropped = torch.zeros_like(scores, dtype=torch.bool)
    for start in range(0, len(boxes), 256):  # all pairs at once would not fit for a crowd
        rows = slice(start, start + 256)
        low = torch.maximum(boxes[rows, None, :2], boxes[:, :2])
        shared = (torch.minimum(boxes[rows, None, 2:], boxes[:, 2:]) - low).clamp(min=0).prod(2)
        within = (shared > 0.7 * area[rows, None]) & (area[rows, None] < area)  # row in column
        part_of = within & (scores > 0.8 * scores[rows, None])
        dropped[rows] |= part_of.any(1)
        dropped |= (within & ~part_of).any(0)
    return ~dropped


def at_least(found: Detections, least: float) -> Detections:
    kept = found.scores >= least
    return Detections(found.boxes[kept], found.scores[kept], found.labels[kept])
