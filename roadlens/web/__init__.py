"""The web page: the only package that imports Gradio."""

import gc
import os
from typing import Any

from zoo.runtime.machine import keep_threads_within_quota
from zoo.runtime.memory import leave_out_triton, share_heaps

ZERO_GPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
if ZERO_GPU:
    import spaces  # noqa: F401  # it must patch PyTorch before anything else uses it


def serve(browser: bool = False, **settings: Any) -> None:
    """Run the page until interrupted. Settings that are None come from the environment."""
    keep_threads_within_quota()
    share_heaps()
    gc.disable()  # imports make objects that live for good, and searching them is a fifth of a start
    try:
        leave_out_triton()
        from roadlens.web.server import Server
        from roadlens.web.settings import read_settings
    finally:
        gc.freeze()
        gc.enable()

    with Server(read_settings(**settings)) as server:
        server.launch(browser).block_thread()
