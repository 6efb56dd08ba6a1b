"""Which device to run on, and what each kind of device needs."""

import re
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from zoo.errors import ModelError

_mps_lock = threading.RLock()


def choose_device(name: str | None) -> torch.device:
    """The device of that name or, for None and "auto", an NVIDIA card that works, or else the CPU."""
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() and _has_kernels(0) else "cpu")
    kind, _, number = str(name).lower().partition(":")
    if kind not in ("cpu", "cuda", "mps") or not (number or "0").isdecimal():
        raise ModelError(f"{name!r} is not a device: use auto, cpu, cuda, cuda:N or mps.")
    absent = kind == "mps" and not torch.backends.mps.is_available()
    if kind == "cuda":
        absent = not torch.cuda.is_available() or (
            bool(number) and int(number) >= torch.cuda.device_count()
        )
    if absent:
        raise ModelError(f"The device {name} is not present on this machine: use auto or cpu.")
    if kind == "cuda" and not _has_kernels(int(number or 0)):
        raise ModelError(
            f"This build of PyTorch does not support the card at {name}: "
            "install one that does, or use auto or cpu."
        )
    return torch.device(str(name).lower())


def _has_kernels(card: int) -> bool:
    """`cuda.is_available()` is also true of cards that are too old or too new for this build.

    A binary (sm_86) runs on cards of its generation from that one on, and portable code
    (compute_86) on all later cards. A build that lists neither, such as AMD's, is trusted.
    """
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built:
        return True
    capability = torch.cuda.get_device_capability(card)
    return any(
        (int(major), int(minor)) <= capability
        and (kind == "compute" or int(major) == capability[0])
        for kind, major, minor in built
    )


def exclusive(device: torch.device) -> AbstractContextManager[Any]:
    """To hold while using the device: MPS aborts the process if two threads use it at once."""
    return _mps_lock if device.type == "mps" else nullcontext()


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS has no exception of its own for it."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


def cpu_has_bf16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())
