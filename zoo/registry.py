"""From the architecture's name in a config to an untrained network.

Imports are inside the function because timm and transformers take seconds, and a start from
compiled models needs neither.
"""

from importlib import import_module

from torch import nn

from zoo.errors import ModelError
from zoo.store.config import ModelConfig

NETWORKS = {
    "signs-fast": "modeling.signs_fast:SignsFast",
    "yolov5s": "modeling.yolo:YOLOv5s",
    "road-fast": "modeling.road_fast:RoadFast",
    "resnet18-ppm": "modeling.ppm:ResNet18PPM",
    "rsfn": "modeling.rsfn:RSFN",
    "baseline": "modeling.baselines:Baseline",
}
DINOV2 = {"small": "facebook/dinov2-small", "base": "facebook/dinov2-base"}


def dinov2_name(config: ModelConfig) -> str:
    size = config.options.get("size", "small")
    if str(size) not in DINOV2:
        raise ModelError(f"The size of dinov2-head is {' or '.join(DINOV2)}, not {size!r}.")
    return DINOV2[size]


def build(config: ModelConfig) -> nn.Module:
    if config.architecture == "sign-finder":
        from modeling.signs_fast import Finder

        return Finder()
    if config.architecture == "dinov2-head":
        from modeling.dino_head import DinoSegmenter
        from zoo.predictors.third_party import pretrained

        backbone = pretrained("AutoModel", dinov2_name(config))
        return DinoSegmenter(backbone, len(config.classes), backbone.config.hidden_size)
    if config.architecture not in NETWORKS:
        raise ModelError(f"This RoadLens has no architecture named {config.architecture!r}.")
    module, name = NETWORKS[config.architecture].split(":")
    try:
        return getattr(import_module(module), name)(len(config.classes), **config.options)
    except (TypeError, ValueError) as error:
        raise ModelError(f"The options of {config.architecture} are wrong: {error}.") from None


def own_weights(config: ModelConfig, network: nn.Module) -> nn.Module:
    """The part of a network that its folder stores: all of it, but for a backbone on the Hub."""
    return network.get_submodule("head") if config.architecture == "dinov2-head" else network
