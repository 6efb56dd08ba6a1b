"""The CPU back end: a `modeling` network converted once into OpenVINO, for every picture size."""

import contextlib
import hashlib
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

import modeling
import zoo
from zoo.runtime.capture import capture
from zoo.runtime.machine import cache_folder, is_x86, usable_cores
from zoo.runtime.memory import release_when_idle

# OpenVINO reports its use from the moment it is imported, unless this package is missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino  # noqa: E402

LARGE = 3_000_000  # bytes; such inputs share one copy, since each keeps the memory of its largest
KEPT = 1_000_000  # bytes; the memory for larger inputs than this is given back when the work pauses


@cache
def _code_digest() -> str:
    """Changes whenever the code that a compiled model was made from does."""
    sources = [path for top in (modeling, zoo) for path in Path(top.__path__[0]).rglob("*.py")]
    text = b"".join(path.read_bytes() for path in sorted(sources))
    return hashlib.sha256(text + openvino.__version__.encode()).hexdigest()


@cache
def _core() -> Any:
    return openvino.Core()


class _FromPlanes(nn.Module):
    """Takes pictures as N x 3 x H x W, since OpenCV parts the colours faster than OpenVINO does."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, planes: Tensor, *others: Tensor) -> tuple[Tensor, ...]:
        return self.module(planes.permute(0, 2, 3, 1), *others)


def _planes(pictures: Tensor) -> np.ndarray:
    planes = np.empty((len(pictures), 3, *pictures.shape[1:3]), np.uint8)
    for picture, own in zip(pictures.numpy(), planes, strict=True):
        cv2.split(picture, list(own))
    return planes


def _convert(module: nn.Module, examples: Sequence[Tensor]) -> Any:
    """Only the channel axis is fixed."""
    examples = [torch.from_numpy(_planes(examples[0])), *examples[1:]]
    inputs = [
        (openvino.PartialShape([-1, x.shape[1], -1, -1]), openvino.Type(x.numpy().dtype))
        for x in examples
    ]
    return openvino.convert_model(capture(_FromPlanes(module), examples), input=inputs)


def _stored(folder: Path) -> Any | None:
    """The model in the cache. A damaged one is removed, so that it is made again."""
    try:
        return _core().read_model(folder / "model.xml") if folder.exists() else None
    except RuntimeError:
        shutil.rmtree(folder, ignore_errors=True)
        return None


def _store(model: Any, folder: Path) -> None:
    """Whole or not at all. A cache that cannot be written costs only time."""
    with contextlib.suppress(OSError, RuntimeError):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            openvino.save_model(model, Path(scratch, "new", "model.xml"), compress_to_fp16=False)
            os.rename(Path(scratch, "new"), folder)


@dataclass(eq=False)
class _Copy:
    request: Any
    shape: tuple[int, ...] = ()  # of its latest input
    used: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def run(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        self.shape, self.used = inputs[0].shape, time.monotonic()
        arrays = [_planes(inputs[0]), *(x.contiguous().numpy() for x in inputs[1:])]
        with self.lock:
            outputs = self.request.infer(arrays, share_inputs=True).to_tuple()
        release_when_idle(*[self.release] * (inputs[0].numel() > KEPT))
        return tuple(torch.from_numpy(output) for output in outputs)

    def release(self) -> None:
        with self.lock:
            self.request.get_compiled_model().release_memory()


class Compiled:
    def __init__(
        self,
        make: Callable[[], nn.Module],
        examples: Sequence[Tensor],
        key: str,
        light: bool,
        copies: int,
        bf16: bool,
    ) -> None:
        name = hashlib.sha256((key + _code_digest()).encode()).hexdigest()[:24]
        folder = cache_folder() / "compiled" / name
        model = _stored(folder)
        if model is None:
            model = _convert(make(), examples)
            _store(model, folder)
            model = _stored(folder) or model  # which maps the file, and frees the PyTorch network
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": max(1, usable_cores() // (1 + light)),
            "ENABLE_CPU_PINNING": False,  # the decoder and the encoder share these cores
            "ENABLE_HYPER_THREADING": usable_cores() <= 4,
            "CPU_RUNTIME_CACHE_CAPACITY": 600,  # kernels for a few sizes, not for every visitor's
        }
        if not (bf16 and is_x86()):
            settings["INFERENCE_PRECISION_HINT"] = "f32"  # Arm's default, f16, can overflow
        compiled = (_core().compile_model(model, "CPU", settings) for _ in range(copies))
        self._copies = [_Copy(each.create_infer_request()) for each in compiled]
        self(*examples)  # OpenVINO deadlocks if a process's first two calls come at the same time

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """On the copy whose latest input had this size, or else the one that has rested longest."""
        shape = inputs[0].shape
        copies = self._copies[:1] if inputs[0].numel() > LARGE else self._copies
        return min(copies, key=lambda copy: (copy.shape != shape, copy.used)).run(inputs)
