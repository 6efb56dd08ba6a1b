"""A network as a graph for every batch and picture size, by torch.export.

While the graph is captured, three operators are replaced by stand-ins that only say what shape
they give. The real ones are put back afterwards, so the graph holds only PyTorch's own operators.

- Fake quantization has no rule for its shape, so it cannot be exported.
- Adaptive max pooling would fix its output size, and with it the picture's.
- Batch normalisation's own rule is so slow that it would take a third of the time.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_real: dict[Any, Any] = {}  # by stand-in


def _same_shape(x: Tensor, *_: Any) -> Tensor:
    return x.new_empty(x.shape)


def _pooled_shape(x: Tensor, size: Sequence[int]) -> tuple[Tensor, Tensor]:
    return x.new_empty(*x.shape[:2], *size), x.new_empty(*x.shape[:2], *size, dtype=torch.long)


def _stand_in(name: str, rule: Callable[..., Any]) -> Any:
    """A new operator with the arguments of PyTorch's one of that name, but for symbolic sizes."""
    real = getattr(torch.ops.aten, name).default
    signature = str(real._schema).removeprefix(f"aten::{name}").replace("int[2]", "SymInt[2]")
    torch.library.define(f"roadlens::{name}", signature)
    torch.library.register_fake(f"roadlens::{name}", rule)
    stand_in = getattr(torch.ops.roadlens, name).default
    _real[stand_in] = real
    return stand_in


_fake_quantize = _stand_in("fake_quantize_per_tensor_affine", _same_shape)
_max_pool = _stand_in("adaptive_max_pool2d", _pooled_shape)
_batch_norm = _stand_in("batch_norm", _same_shape)


class _StandIns(TorchFunctionMode):
    def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if call is torch.fake_quantize_per_tensor_affine:
            return _fake_quantize(*args)
        if call is F.adaptive_max_pool2d:
            return _max_pool(*args)[0]
        if call is F.batch_norm:
            x, mean, variance = args
            weight, bias, eps = kwargs["weight"], kwargs["bias"], kwargs["eps"]
            return _batch_norm(x, weight, bias, mean, variance, False, 0.0, eps, False)
        return call(*args, **kwargs)


class _WithStandIns(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with _StandIns():
            return self.module(*inputs)


def capture(module: nn.Module, examples: Sequence[Tensor]) -> torch.export.ExportedProgram:
    """The examples are N x C x H x W. Only C is fixed, and whatever the network itself fixes."""
    pairs = tuple(torch.cat([x, x]) for x in examples)  # a size of 1 would be taken as fixed
    free = dict.fromkeys((0, 2, 3), torch.export.Dim.AUTO)
    with warnings.catch_warnings(), torch.inference_mode(False), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.export.export(
            _WithStandIns(module).eval(), pairs, dynamic_shapes=((free,) * len(pairs),)
        )
    for node in program.graph.nodes:
        node.target = _real.get(node.target, node.target)
    return program
