"""Convolutions in 8-bit integers, for the compiled CPU back end.

Training measures the range of each convolution's input. Here the input is rounded to 256 levels of
that range and the weights to 255, which OpenVINO recognises and runs as integer arithmetic.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.store.config import Ranges
from zoo.store.folder import as_bytes

NARROWEST = 8  # channels


class EightBitConv(nn.Module):
    def __init__(self, conv: nn.Conv2d, low: float, high: float) -> None:
        super().__init__()
        # Without VNNI, pairs of products are summed in 16 bits, which bright pixels would overflow.
        weight, scale = as_bytes(conv.weight.detach(), 63 if conv.in_channels < NARROWEST else 127)
        self.weight, self.scale = nn.Buffer(weight), nn.Buffer(scale)
        self.bias = conv.bias
        self.geometry: Any = conv.stride, conv.padding, conv.dilation, conv.groups
        self.step = max(high - low, 1e-6) / 255
        self.zero = round(-low / self.step)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.fake_quantize_per_tensor_affine(x, self.step, self.zero, 0, 255)
        return F.conv2d(x, self.weight.float() * self.scale, self.bias, *self.geometry)


def to_eight_bit(network: nn.Module, ranges: Ranges) -> None:
    """Replace each convolution that has a range."""
    for name, module in list(network.named_modules()):
        if name in ranges and isinstance(module, nn.Conv2d):
            network.set_submodule(name, EightBitConv(module, *ranges[name]))


@torch.no_grad()
def measure_ranges(network: nn.Module, run: Callable[[], object]) -> Ranges:
    """The mean, over the batches that `run` passes through the network, of each input's extremes.

    Layers with a bias give answers, and need precision. So does a narrow one, which sees the
    picture, unless no mean was subtracted: then its input is the picture's own bytes.
    """
    seen: dict[str, list[Tensor]] = {}
    hooks = []
    for name, conv in network.named_modules():
        if isinstance(conv, nn.Conv2d) and conv.bias is None:

            def note(_: nn.Module, inputs: tuple[Tensor, ...], name: str = name) -> None:
                seen.setdefault(name, []).append(torch.stack([*inputs[0].float().aminmax()]))

            hooks.append(conv.register_forward_pre_hook(note))
    run()
    for hook in hooks:
        hook.remove()
    means = {name: torch.stack(pairs).mean(0).tolist() for name, pairs in seen.items()}
    return {
        name: (round(min(low, 0), 3), round(max(high, 0), 3))
        for name, (low, high) in means.items()
        if low >= 0 or network.get_submodule(name).weight.shape[1] >= NARROWEST  # type: ignore[index]
    }
