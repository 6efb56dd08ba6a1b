"""What this machine gives us: cores and a cache folder."""

import os
import platform
from functools import cache
from pathlib import Path

import joblib
import platformdirs


@cache
def usable_cores() -> int:
    """Within the container's quota, the process's affinity and OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores: int = joblib.cpu_count()
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) else cores


def cache_folder() -> Path:
    return Path(os.environ.get("ROADLENS_CACHE") or platformdirs.user_cache_dir("roadlens"))


def is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")
