"""Giving memory back to the system.

A model's working memory is as large as its largest picture needed, and Linux's allocator keeps what
was freed. The first is worth keeping while pictures follow each other. The second is returned now and
then even so: pictures of many sizes leave gigabytes of gaps, and a busy page never pauses.
"""

import atexit
import ctypes
import logging
import platform
import sys
import threading
import time
from collections.abc import Callable

IDLE_SECONDS = 2.0
TRIM_SECONDS = 4.0  # between returns of freed memory while the models are busy
M_ARENA_MAX = -8  # from malloc.h
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_heaps() -> None:
    """Two heaps for all threads, where each thread would keep its own freed memory.

    This changes the whole process, so only our own server calls it, and never the library.
    """
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 2)


def leave_out_triton() -> None:
    """Importing torchvision loads this GPU compiler, if it is installed: 66 MB that a CPU never uses.

    This too changes the whole process, and is for our own server alone.
    """
    import torch

    if not torch.cuda.is_available():
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
        logging.getLogger("torch.utils.flop_counter").setLevel(logging.ERROR)  # it would miss it


def _return_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)


class _Sweeper:
    def __init__(self) -> None:
        self._releases: set[Callable[[], None]] = set()
        self._due = 0.0
        self._thread: threading.Thread | None = None
        self._exiting = threading.Event()
        atexit.register(self._stop)

    def _stop(self) -> None:
        """A daemon thread that is still in a library's C++ when Python exits aborts the process."""
        self._exiting.set()
        if self._thread:
            self._thread.join()

    def __call__(self, *releases: Callable[[], None]) -> None:
        """Once no model has run for a while, call these and return all freed memory."""
        self._releases.update(releases)
        self._due = time.monotonic() + IDLE_SECONDS
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._sweep, name="zoo-memory", daemon=True)
            self._thread.start()

    def _sweep(self) -> None:
        trimmed = time.monotonic()
        while (left := self._due - time.monotonic()) > 0:
            if time.monotonic() - trimmed > TRIM_SECONDS:
                _return_freed_memory()
                trimmed = time.monotonic()
            if self._exiting.wait(left):
                return
        releases, self._releases = self._releases, set()
        for release in releases.copy():
            release()
        _return_freed_memory()


release_when_idle = _Sweeper()
