"""What this machine gives us: cores and a cache folder."""

import os
import platform
import sys
from functools import cache
from pathlib import Path

import platformdirs


@cache
def usable_cores() -> int:
    """Within the container's quota, the process's affinity and OMP_NUM_THREADS."""
    import joblib

    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores: int = joblib.cpu_count()
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) else cores


def keep_threads_within_quota() -> None:
    """PyTorch counts the host's cores, not a container's quota, and crawls when it has fewer.

    This changes the whole process, so only our own programs call it, and never the library.
    """
    if usable_cores() < (os.cpu_count() or 1):
        os.environ["OMP_NUM_THREADS"] = str(usable_cores())  # read when PyTorch is imported
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))


def cache_folder() -> Path:
    return Path(os.environ.get("ROADLENS_CACHE") or platformdirs.user_cache_dir("roadlens"))


def is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")
