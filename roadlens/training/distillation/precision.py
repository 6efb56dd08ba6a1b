"""Running a frozen teacher quickly."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from zoo.runtime.devices import cpu_has_bf16


@contextmanager
def quickly(teacher: nn.Module) -> Iterator[None]:
    """Without gradients, and in 16 bits where the device has them. The linear layers stay so."""
    device = next(teacher.parameters()).device.type
    half = device == "cuda" or (device == "cpu" and cpu_has_bf16())
    kind = torch.bfloat16 if device == "cpu" else torch.float16
    for layer in teacher.modules():
        if half and isinstance(layer, nn.Linear) and layer.weight.dtype != kind:
            layer.to(kind)  # or autocast would convert them again for each batch
    with torch.no_grad(), torch.autocast(device, kind, half):
        yield
