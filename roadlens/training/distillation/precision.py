"""Running a frozen teacher quickly."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from zoo.runtime.devices import cpu_has_bf16


@contextmanager
def quickly(teacher: nn.Module) -> Iterator[None]:
    """Without gradients, and in bf16 on processors that have it. The linear layers stay in bf16."""
    bf16 = next(teacher.parameters()).is_cpu and cpu_has_bf16()
    for layer in teacher.modules():
        if bf16 and isinstance(layer, nn.Linear):
            layer.bfloat16()  # or autocast would convert them again for each picture
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, bf16):
        yield
