"""Running a segmenter: from frames to road margins."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from zoo.errors import ModelError
from zoo.predictors.base import Part, Segmenter, example

ROAD_WORDS = ("road", "route", "roadway", "flat-road")


def road_label(classes: Sequence[str], model: object) -> int:
    """The road's class number. ADE20K calls it "road, route"."""
    for number, name in enumerate(classes):
        if name.lower().replace(";", ",").split(",")[0].strip() in ROAD_WORDS:
            return number
    raise ModelError(f"{model} has no class named road, so it cannot give a road mask.")


def road_margin(logits: Tensor, road: int) -> Tensor:
    """How far the road's logit is above every other class's.

    The weather paper's equation (1), "255 where the label is road", is this margin being positive.
    """
    others = torch.cat([logits[:, :road], logits[:, road + 1 :]], dim=1)
    return logits[:, road : road + 1] - others.amax(1, keepdim=True)


class OwnSegmenter(Segmenter):
    def parts(self) -> dict[str, Part]:
        road = road_label(self.config.classes, self.folder)
        size = self.config.preprocessing.input_size(16, 9)

        def forward(network: nn.Module, x: Tensor) -> tuple[Tensor]:
            return (road_margin(network(x), road),)

        return {"model": Part(forward, (example(*size),), outputs=("road_margin",))}
