"""From a model's name to a folder on this machine: a shipped id, a folder or a Hub repository."""

import os
import re
from pathlib import Path

from zoo.errors import ModelError
from zoo.store import hub

SHIPPED = Path(__file__).parents[1] / "weights"
DEFAULTS = {"detector": "signs-fast", "segmenter": "road-fast", "weather": "rsfn"}
PAPERS = {"detector": "yolov5s-cbam-asff", "segmenter": "resnet18-ppm", "weather": "rsfn"}
OWN_IDS = ("signs-fast", "yolov5s-cbam-asff", "road-fast", "resnet18-ppm", "rsfn", "road-dinov2")
Name = str | os.PathLike[str]


def locate(name: Name) -> Path:
    """The folder of a model, downloaded first if it is on the Hub."""
    if isinstance(name, str) and name in OWN_IDS:
        owner = os.environ.get("ROADLENS_ZOO")
        return hub.download(f"{owner}/{name}") if owner else SHIPPED / name
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_file():
        raise ModelError(
            f"{name} is a file, and a model is a folder with config.json and model.safetensors."
        )
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\S+)?", name):
        raise ModelError(
            f"{name} is not a folder, an owner/repo on the Hub, or one of {', '.join(OWN_IDS)}."
        )
    try:
        return hub.download(name)
    except hub.HubError as error:
        if Path(name).parent.is_dir():  # so it is far more likely a mistyped folder
            raise ModelError(f"There is no folder {name}: check its spelling.") from None
        raise ModelError(f"{name} is not a folder here, and {error.cause}.") from None
