"""Traffic signs, the road, the weather and attention heatmaps from a road photo or video."""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

# RoadLens installs three packages side by side, and two have names that a user's files may have.
for _name in ("zoo", "modeling"):
    _file = getattr(find_spec(_name), "origin", None)
    _ours = Path(__file__).parents[1] / _name / "__init__.py"
    if _file and Path(_file).resolve() != _ours.resolve():
        raise ImportError(f"{_file} hides RoadLens's own package {_name}: rename or move it.")

from roadlens.errors import DataError, MediaError, ModelError, RoadLensError  # noqa: E402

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
    if name == "explain":
        return import_module("roadlens.explain")
    if name not in __all__:
        raise AttributeError(f"module 'roadlens' has no attribute {name!r}")
    module = "pipeline" if name in ("Lens", "analyze") else "results"
    return getattr(import_module(f"roadlens.{module}"), name)
