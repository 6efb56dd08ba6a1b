"""A training step as a CUDA graph: recorded once, then replayed with no Python in between.

Our networks are so small that a GPU runs their kernels faster than Python can start them. A step
can be recorded if it never reads a value back, and copies nothing from the processor.
"""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from roadlens.training.engine.echo import Batch, Shapes, shapes

REHEARSALS = 3  # plain steps before a recording, in which libraries and the optimizer allocate


class Recorded:
    """Stands in for `step`, which learns from a batch at the optimizer's rates and returns the loss."""

    def __init__(self, step: Callable[[Batch], Tensor], optimizer: torch.optim.Optimizer) -> None:
        self.step, self.optimizer = step, optimizer
        self._stream, self._seen = torch.cuda.Stream(), Counter[Shapes]()
        self._rates = [torch.zeros((), device="cuda") for _ in optimizer.param_groups]
        self._graphs: dict[Shapes, tuple[torch.cuda.CUDAGraph, Batch, Tensor]] = {}

    def __call__(self, batch: Batch) -> Tensor:
        key = shapes(batch)
        self._seen[key] += 1
        if self._seen[key] <= REHEARSALS:
            return self._rehearse(batch)
        if key not in self._graphs:
            self._graphs[key] = self._record({name: x.clone() for name, x in batch.items()})
        graph, inputs, loss = self._graphs[key]
        for name, x in batch.items():
            inputs[name].copy_(x)
        for rate, group in zip(self._rates, self.optimizer.param_groups, strict=True):
            rate.fill_(group["lr"])
        graph.replay()
        return loss.clone()

    def _rehearse(self, batch: Batch) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            loss = self.step(batch)
        torch.cuda.synchronize()
        return loss.clone()

    def _record(self, inputs: Batch) -> tuple[torch.cuda.CUDAGraph, Batch, Tensor]:
        """A rate that is a number would be fixed in the graph, so meanwhile each is a tensor."""
        graph, groups = torch.cuda.CUDAGraph(), self.optimizer.param_groups
        usual = [dict(group) for group in groups]
        for rate, group in zip(self._rates, groups, strict=True):
            group.update(lr=rate, capturable=True)
        # "thread_local" lets the loader's thread go on pinning memory.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            loss = self.step(inputs)
        for before, group in zip(usual, groups, strict=True):
            group.update(before)
        return graph, inputs, loss
