"""The classifiers that the weather paper compares RSFN with."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models import get_model

NAMES = ("alexnet", "vgg13", "vgg16", "googlenet", "resnet18", "resnet34")


class Baseline(nn.Module):
    """A torchvision classifier with RSFN's signature. It ignores the road and has no gate."""

    def __init__(self, classes: int, name: str) -> None:
        super().__init__()
        if name not in NAMES:
            raise ValueError(f"the baseline is one of {', '.join(NAMES)}, not {name!r}")
        extra: dict[str, Any] = {"aux_logits": False, "init_weights": True}
        self.net = get_model(name, num_classes=classes, **(extra if name == "googlenet" else {}))

    def start_from(self, resnet: nn.Module) -> None:
        """Take all but the last layer from a ResNet of the same depth."""
        head = {key: value for key, value in self.net.state_dict().items() if key[:3] == "fc."}
        self.net.load_state_dict(resnet.state_dict() | head)

    def forward(self, picture: Tensor, road: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.net(picture)
        return logits, torch.full_like(logits[:, 0], 10.0)
