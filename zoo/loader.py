"""The one loader. A model is loaded once per runtime and shared."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

from zoo import registry
from zoo.errors import ModelError
from zoo.predictors import third_party
from zoo.predictors.base import Model
from zoo.runtime.devices import choose_device
from zoo.runtime.runtime import Runtime
from zoo.store.config import ModelConfig, Task, is_third_party, read_config
from zoo.store.folder import WEIGHTS
from zoo.store.sources import Name, locate

_loaded: dict[tuple[Path, Runtime], tuple[Any, Model]] = {}
_lock = threading.RLock()
_runtime = cache(Runtime)


def shared_runtime(device: str | None = None, backend: str | None = None) -> Runtime:
    return _runtime(str(choose_device(device)), backend)


def describe(folder: Path) -> ModelConfig:
    """The config of one of our folders, or what a transformers folder amounts to."""
    return third_party.describe(folder) if is_third_party(folder) else read_config(folder)


def load(name: Name, task: Task | None = None, runtime: Runtime | None = None) -> Any:
    """A `Detector`, `Segmenter` or `WeatherModel`, by id, folder or `owner/repo@revision`."""
    folder, runtime = locate(name).resolve(), runtime or shared_runtime()
    config = describe(folder)
    if task and config.task != task:
        raise ModelError(f"{name} is a {config.task} model, and a {task} model is needed here.")
    files = [folder / "config.json", folder / WEIGHTS]
    version = [path.stat().st_mtime_ns for path in files if path.exists()]
    with _lock:
        if _loaded.get((folder, runtime), (None,))[0] != version:
            open_model = third_party.open_model if is_third_party(folder) else registry.open_model
            _loaded[folder, runtime] = version, open_model(config, folder, runtime)
        return _loaded[folder, runtime][1]
