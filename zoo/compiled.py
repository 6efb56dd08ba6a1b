"""The CPU back end: a `modeling` network traced once into OpenVINO, for every picture size."""

import contextlib
import hashlib
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import modeling
from zoo.machine import cache_folder, is_x86, usable_cores

# OpenVINO reports its use from the moment it is imported, unless this package is missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino  # noqa: E402


@cache
def _code_digest() -> str:
    """Changes whenever the code that a compiled model was traced from does."""
    sources = [*Path(modeling.__file__).parent.glob("*.py"), *Path(__file__).parent.glob("*.py")]
    text = b"".join(path.read_bytes() for path in sorted(sources))
    return hashlib.sha256(text + openvino.__version__.encode()).hexdigest()


@cache
def _core() -> Any:
    return openvino.Core()


def _trace(module: nn.Module, examples: Sequence[Tensor]) -> Any:
    """Only the channel axis (of size 1 or 3) is fixed."""
    shapes = [[-1, *(n if n in (1, 3) else -1 for n in x.shape[1:])] for x in examples]
    inputs = [
        (openvino.PartialShape(shape), openvino.Type(x.numpy().dtype))
        for shape, x in zip(shapes, examples, strict=True)
    ]
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        traced = torch.jit.trace(module.eval(), tuple(examples), check_trace=False)
        return openvino.convert_model(traced, example_input=tuple(examples), input=inputs)


def _store(model: Any, folder: Path) -> None:
    """Whole or not at all. A cache that cannot be written costs only time."""
    with contextlib.suppress(OSError, RuntimeError):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            openvino.save_model(model, Path(scratch, "new", "model.xml"), compress_to_fp16=False)
            os.rename(Path(scratch, "new"), folder)


class Compiled:
    def __init__(
        self, make: Callable[[], nn.Module], examples: Sequence[Tensor], key: str, threads: int
    ) -> None:
        name = hashlib.sha256((key + _code_digest()).encode()).hexdigest()[:24]
        folder = cache_folder() / "compiled" / name
        if folder.is_dir():
            model = _core().read_model(folder / "model.xml")
        else:
            model = _trace(make(), examples)
            _store(model, folder)
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # the decoder and the encoder share these cores
            "ENABLE_HYPER_THREADING": usable_cores() <= 4,
            "CPU_RUNTIME_CACHE_CAPACITY": 600,  # kernels for a few sizes, not for every visitor's
        }
        if not is_x86():
            settings["INFERENCE_PRECISION_HINT"] = "f32"  # Arm's default, f16, can overflow
        self._request = _core().compile_model(model, "CPU", settings).create_infer_request()
        self._lock = threading.Lock()
        self(*examples)  # OpenVINO deadlocks if a process's first two calls come at the same time

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with self._lock:
            arrays = [x.contiguous().numpy() for x in inputs]
            outputs = self._request.infer(arrays, share_inputs=True).to_tuple()
        return tuple(torch.from_numpy(output) for output in outputs)
