"""The one runtime: every model runs through it, on CUDA, MPS or the CPU."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from zoo.errors import ModelError
from zoo.runtime.devices import choose_device, exclusive, is_out_of_memory
from zoo.runtime.machine import is_x86, usable_cores

Graph = Callable[..., tuple[Tensor, ...]]
GPU_BATCH = 16


class Compiling(NamedTuple):
    """How the compiled back end runs one graph."""

    light: bool = False  # so quick that it gets half the cores: more would mostly wait
    copies: int = 1  # as many as the sizes that it meets in turn, since a change of size takes time
    bf16: bool = True  # on processors that have it


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool per process, since a fork has none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix="zoo")


class Runtime:
    """Moves frames to the device and turns a network into something that runs fast there."""

    def __init__(self, device: str | None = None, backend: str | None = None) -> None:
        self.device = choose_device(device)
        backend = backend or os.environ.get("ROADLENS_BACKEND") or "openvino"
        if backend not in ("openvino", "torch"):
            raise ModelError(f"The back end is openvino or torch, not {backend!r}.")
        self.compiled = self.device.type == "cpu" and backend == "openvino"
        self.eight_bit = self.compiled and is_x86()  # on Arm, OpenVINO would only imitate it
        self.batch = 1 if self.device.type == "cpu" else GPU_BATCH
        self.overlaps = self.compiled and usable_cores() > 1  # whether to run networks at once

    def prepare(
        self,
        make: Callable[[], nn.Module],
        examples: Sequence[Tensor],
        key: str | None,
        compiling: Compiling,
    ) -> Graph:
        """`make` builds a module that returns a tuple. With a `key`, the CPU compiles and caches it."""
        if self.compiled and key:
            from zoo.runtime.compiled import Compiled

            return Compiled(make, examples, key, **compiling._asdict())
        module = make()
        with exclusive(self.device):
            module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        half = self.device.type == "cuda"

        def run(*inputs: Tensor) -> tuple[Tensor, ...]:
            with torch.inference_mode(), torch.autocast(self.device.type, torch.float16, half):
                return tuple(output.float() for output in module(*inputs))

        return run

    def upload(self, frames: Sequence[np.ndarray]) -> Tensor:
        """Frames of one size as N x H x W x 3 bytes on the device: each frame's only upload."""
        stacked = frames[0][None] if len(frames) == 1 else np.stack(frames)
        return torch.from_numpy(stacked).to(self.device)

    def side_by_side[Result, Other](
        self, first: Callable[[], Result], second: Callable[[], Other]
    ) -> tuple[Result, Other]:
        """Both results. Two small networks at once use the cores better than each in turn."""
        if not self.overlaps:
            return first(), second()
        later = _helpers(os.getpid()).submit(second)
        return first(), later.result()

    def in_batches[Result](self, work: Callable[[slice], list[Result]], count: int) -> list[Result]:
        """Run `work` over `count` items. When memory runs out, the batch halves and stays halved.

        Threads may share a device only through this method.
        """
        results: list[Result] = []
        while len(results) < count:
            size = min(self.batch, count - len(results))
            try:
                with exclusive(self.device):
                    results += work(slice(len(results), len(results) + size))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if size == 1:
                    raise ModelError(
                        f"One picture does not fit in the memory of {self.device}: use the CPU."
                    ) from None
                self.batch = size // 2
        return results
