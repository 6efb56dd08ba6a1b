"""What a network costs: parameters, arithmetic and time."""

import statistics
import time

import torch
from torch.utils.flop_counter import FlopCounterMode

from zoo.registry import build
from zoo.store.config import ModelConfig


def cost(config: ModelConfig, side: int, repeats: int = 5) -> dict[str, float]:
    """For one square picture, in eager fp32 on the CPU. A multiply and an add count as two."""
    network = build(config).eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    inputs = [torch.zeros(1, 3, side, side).contiguous(memory_format=torch.channels_last)]
    inputs += [torch.ones(1, 1, side, side)] * (config.task == "weather")
    seconds = []
    with torch.no_grad():
        with FlopCounterMode(display=False) as counter:
            network(*inputs)
        for _ in range(repeats):
            start = time.perf_counter()
            network(*inputs)
            seconds.append(time.perf_counter() - start)
    return {
        "M parameters": sum(weight.numel() for weight in network.parameters()) / 1e6,
        "GFLOPs": counter.get_total_flops() / 1e9,
        "ms": 1000 * statistics.median(seconds),
    }
