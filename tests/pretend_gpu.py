"""A GPU that computes on the CPU, but refuses what a real one would.

Tensors carry a tag that says they are on it. Fake and meta tensors would not do, since detectors
need values.
"""

import threading

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

ACROSS_DEVICES = (Tensor.copy_, torch._has_compatible_shallow_copy_type)
INDEXING = (Tensor.__getitem__, Tensor.__setitem__)
_in_use = threading.Lock()


def on_gpu(value):
    return getattr(value, "on_gpu", False)


class PretendGpu(TorchFunctionMode):
    """Enter one in each thread. `kind` is "cuda" or "mps"."""

    def __init__(self, kind):
        super().__init__()
        self.device, self.convolutions = torch.device(kind), 0

    def __torch_function__(self, call, _, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
        there = any(map(on_gpu, tensors))
        if call == Tensor.device.__get__ and there:
            return self.device
        if call == Tensor.data.__set__:
            args[0].on_gpu = on_gpu(args[1])
        elif there and call not in ACROSS_DEVICES:
            self.check(call, args, kwargs, tensors)
        if call is torch._C._nn._parse_to:
            return call(*args, **kwargs)
        named = [x for x in (*args, kwargs.get("device")) if isinstance(x, torch.device)]
        moves = call is Tensor.cpu or bool(named)
        there = any(device.type != "cpu" for device in named) if moves else there
        args, kwargs = tree_map(
            lambda x: torch.device("cpu") if isinstance(x, torch.device) else x, (args, kwargs)
        )
        result = self.run(call, args, kwargs) if there else call(*args, **kwargs)
        if moves and tensors and result is tensors[0] and on_gpu(result) != there:
            result = result.clone()
        for output in tree_leaves(result):
            if isinstance(output, Tensor):
                output.on_gpu = there
                if there and self.device.type == "mps" and output.dtype == torch.float64:
                    raise TypeError("MPS has no float64")
        return result

    def run(self, call, args, kwargs):
        self.convolutions += call is torch.conv2d
        if self.device.type != "mps":
            return call(*args, **kwargs)
        if not _in_use.acquire(blocking=False):
            raise RuntimeError("two threads used MPS at once, which aborts the process")
        try:
            return call(*args, **kwargs)
        finally:
            _in_use.release()

    def check(self, call, args, kwargs, tensors):
        if call in (Tensor.numpy, Tensor.__array__):
            raise TypeError("a tensor on the GPU cannot become an array")
        if call in INDEXING and on_gpu(args[0]):  # its indices may be on the CPU
            tensors = [x for x in args[2:] if isinstance(x, Tensor)]
        if any(x.ndim and not on_gpu(x) for x in tensors):
            raise RuntimeError(f"{call.__name__} was given tensors on two devices")
        if self.device.type == "mps" and call in (F.adaptive_avg_pool2d, F.adaptive_max_pool2d):
            if (torch.tensor(args[0].shape[2:]) % torch.tensor(args[1])).any():
                raise RuntimeError("MPS pools adaptively only where the input divides")
        elif call is F.interpolate:
            if not args[0].is_floating_point():
                raise RuntimeError("only the CPU resizes bytes")
            size = kwargs["size"] if kwargs.get("antialias") else args[0].shape[2:]
            if (torch.tensor(args[0].shape[2:]) / torch.tensor(size)).max() > 94:
                raise RuntimeError("CUDA's anti-aliased resize cannot shrink so much")
