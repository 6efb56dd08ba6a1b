"""The one loader. A model is loaded once per runtime and shared."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

from zoo.errors import ModelError
from zoo.predictors.base import Model
from zoo.predictors.road import OwnSegmenter
from zoo.predictors.signs_fast import FastDetector
from zoo.predictors.weather import OwnWeather
from zoo.predictors.yolo import YoloDetector
from zoo.runtime.runtime import Runtime, choose_device
from zoo.store.config import ModelConfig, Task, is_foreign, read_config
from zoo.store.folder import WEIGHTS, check_weights
from zoo.store.sources import Name, locate

RUNNERS: dict[str, tuple[Task, type[Model]]] = {
    "signs-fast": ("detector", FastDetector),
    "yolov5s": ("detector", YoloDetector),
    "road-fast": ("segmenter", OwnSegmenter),
    "resnet18-ppm": ("segmenter", OwnSegmenter),
    "dinov2-head": ("segmenter", OwnSegmenter),
    "rsfn": ("weather", OwnWeather),
    "baseline": ("weather", OwnWeather),
}
_loaded: dict[tuple[Path, Runtime], tuple[Any, Model]] = {}
_lock = threading.RLock()
_runtime = cache(Runtime)


def shared_runtime(device: str | None = None, backend: str | None = None) -> Runtime:
    return _runtime(str(choose_device(device)), backend)


def describe(folder: Path) -> ModelConfig:
    """The config of one of our folders, or what a transformers folder amounts to."""
    if is_foreign(folder):
        from zoo.predictors.third_party import foreign_config

        return foreign_config(folder)
    return read_config(folder)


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
            _loaded[folder, runtime] = version, _open(config, folder, runtime)
        return _loaded[folder, runtime][1]


def _open(config: ModelConfig, folder: Path, runtime: Runtime) -> Model:
    if config.architecture == "transformers":
        from zoo.predictors.third_party import ForeignSegmenter, ZeroShotWeather

        kind = ForeignSegmenter if config.task == "segmenter" else ZeroShotWeather
        return kind(config, folder, runtime)
    task, runner = RUNNERS.get(config.architecture, (None, None))
    if runner is None or task != config.task:
        raise ModelError(f"This RoadLens cannot run {config.architecture!r} as a {config.task}.")
    check_weights(folder)
    return runner(config, folder, runtime)
