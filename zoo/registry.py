"""One entry for each architecture: its task, its network and the predictor that runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from torch import nn

from modeling.dino_head import DinoSegmenter
from modeling.signs_fast import Finder, SignsFast
from modeling.yolo.network import YOLOv5s
from zoo.errors import ModelError
from zoo.predictors import third_party
from zoo.predictors.base import Model
from zoo.predictors.road import OwnSegmenter
from zoo.predictors.signs_fast import FastDetector
from zoo.predictors.weather import OwnWeather, RsfnWeather
from zoo.predictors.yolo import YoloDetector
from zoo.runtime.runtime import Runtime
from zoo.store import hub
from zoo.store.config import ModelConfig, Task, write_config
from zoo.store.folder import check_weights, load_weights, write_weights

DINOV2 = {"small": "facebook/dinov2-small", "base": "facebook/dinov2-base"}


@dataclass(frozen=True)
class Architecture:
    task: Task
    # Called with the number of classes and the config's options. It is given as "module:Class" if
    # its module imports timm or torchvision, which take seconds that a compiled model can save.
    network: Callable[..., nn.Module] | str
    predictor: type[Model] | None  # None for a stage of training, which cannot run alone
    compiles: bool = True  # False if its Python depends on the picture's size
    # For a frozen backbone that stays on the Hub: its name, and the part that the folder stores.
    backbone: Callable[[ModelConfig], str] | None = None
    stored: str = ""


def dinov2_name(config: ModelConfig) -> str:
    size = config.options.get("size", "small")
    if str(size) not in DINOV2:
        raise ModelError(f"The size of dinov2-head is {' or '.join(DINOV2)}, not {size!r}.")
    return DINOV2[size]


def _dinov2_head(classes: int, backbone: Any, size: str = "small") -> nn.Module:
    return DinoSegmenter(backbone, classes, backbone.config.hidden_size)


ARCHITECTURES = {
    "signs-fast": Architecture("detector", SignsFast, FastDetector),
    "sign-finder": Architecture("detector", lambda _, **options: Finder(**options), None),
    "yolov5s": Architecture("detector", YOLOv5s, YoloDetector),
    "road-fast": Architecture("segmenter", "modeling.road_fast:RoadFast", OwnSegmenter),
    "resnet18-ppm": Architecture("segmenter", "modeling.ppm:ResNet18PPM", OwnSegmenter),
    "dinov2-head": Architecture(
        "segmenter", _dinov2_head, OwnSegmenter, compiles=False, backbone=dinov2_name, stored="head"
    ),
    "rsfn": Architecture("weather", "modeling.rsfn:RSFN", RsfnWeather),
    "baseline": Architecture("weather", "modeling.baselines:Baseline", OwnWeather),
}


def architecture(config: ModelConfig) -> Architecture:
    if config.architecture not in ARCHITECTURES:
        raise ModelError(f"This RoadLens has no architecture named {config.architecture!r}.")
    return ARCHITECTURES[config.architecture]


def build(config: ModelConfig) -> nn.Module:
    """The untrained network."""
    entry = architecture(config)
    network = resolve_name(entry.network) if isinstance(entry.network, str) else entry.network
    backbones = []
    if entry.backbone:  # a copy that is here is never updated, since the head was trained on it
        name = entry.backbone(config)
        backbones.append(third_party.pretrained("AutoModel", hub.cached(name) or name))
    try:
        return network(len(config.classes), *backbones, **config.options)
    except (TypeError, ValueError) as error:
        raise ModelError(f"The options of {config.architecture} are wrong: {error}.") from None


def load_network(config: ModelConfig, folder: Path) -> nn.Module:
    """A fresh eager network with every weight from the folder, and none left random."""
    network = build(config)
    load_weights(network.get_submodule(architecture(config).stored), folder)
    return network.eval().requires_grad_(False)


def save_network(network: nn.Module, config: ModelConfig, folder: Path) -> None:
    write_weights(network.get_submodule(architecture(config).stored), folder)
    write_config(config, folder)


def open_model(config: ModelConfig, folder: Path, runtime: Runtime) -> Model:
    """The predictor for one of our folders."""
    entry = ARCHITECTURES.get(config.architecture)
    if not entry or not entry.predictor or entry.task != config.task:
        raise ModelError(f"This RoadLens cannot run {config.architecture!r} as a {config.task}.")
    check_weights(folder)
    network = partial(load_network, config, folder)
    return entry.predictor(config, folder, runtime, network, entry.compiles)
