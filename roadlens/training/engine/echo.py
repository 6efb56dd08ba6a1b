"""Data echoing (Choi et al. 2019): each sample is learnt from several times.

Drawing a sample can take longer than learning from it. So a step brings only a few new ones, and
its batch is picked at random from those of the last few hundred steps.
"""

import torch
from torch import Tensor

KEPT_STEPS = 400
Batch = dict[str, Tensor]
Shapes = tuple[torch.Size, ...]


def shapes(batch: Batch) -> Shapes:
    return tuple(tensor.shape for tensor in batch.values())


class Echo:
    """Every tensor of a batch has one row a sample. Batches of other shapes are kept apart."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._kept: dict[Shapes, tuple[Batch, int]] = {}  # with the number of steps so far

    def __call__(self, fresh: Batch) -> Batch:
        first = next(iter(fresh.values()))
        if len(first) >= self.size:
            return fresh
        kept, steps = self._kept.get(shapes(fresh)) or (
            {name: x.new_empty(KEPT_STEPS, *x.shape) for name, x in fresh.items()},
            0,
        )
        for name, x in fresh.items():
            kept[name][steps % KEPT_STEPS] = x
        self._kept[shapes(fresh)] = kept, steps + 1
        filled = len(first) * min(steps + 1, KEPT_STEPS)
        chosen = torch.randint(filled, (self.size,), device=first.device)
        return {name: x.flatten(0, 1).index_select(0, chosen) for name, x in kept.items()}
