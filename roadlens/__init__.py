"""Traffic signs, the road, the weather and attention heatmaps from a road photo or video."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from roadlens.errors import DataError, MediaError, ModelError, RoadLensError

if TYPE_CHECKING:
    from roadlens.pipeline import Lens, analyze
    from roadlens.results import Heatmap, Road, Scene, Sign, Weather

__version__ = "0.1.0"
__all__ = [
    "DataError",
    "Heatmap",
    "Lens",
    "MediaError",
    "ModelError",
    "Road",
    "RoadLensError",
    "Scene",
    "Sign",
    "Weather",
    "analyze",
]

# The libraries read these when they are first imported.
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `roadlens --help` does not wait for PyTorch."""
    if name not in __all__:
        raise AttributeError(f"module 'roadlens' has no attribute {name!r}")
    module = "pipeline" if name in ("Lens", "analyze") else "results"
    return getattr(import_module(f"roadlens.{module}"), name)
