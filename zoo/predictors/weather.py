"""Running RSFN or one of its baselines."""

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.predictors.base import Part, WeatherModel, example
from zoo.runtime import ops
from zoo.runtime.runtime import Compiling
from zoo.store.config import Preprocessing


def weather_inputs(
    frames: Tensor, margins: Tensor, preprocessing: Preprocessing
) -> tuple[Tensor, Tensor]:
    """The pictures and their binary road masks, at the network's size."""
    width, height = preprocessing.input_size(frames.shape[2], frames.shape[1])
    road = F.interpolate(margins, (height, width), mode="bilinear") > 0
    return ops.resize(frames, width, height), road.float()


class OwnWeather(WeatherModel):
    def parts(self) -> dict[str, Part]:
        if self.config.architecture == "rsfn":
            self.heatmaps = ("weather-global", "weather-road")
        width, height = self.config.preprocessing.input_size(4, 3)
        examples = example(width, height), torch.ones(1, 1, height, width)
        exact = Compiling(bf16=False)  # or near ties between two classes would fall differently
        return {"model": Part(lambda net, x, road: net(x, road), examples, compiling=exact)}

    def classify(self, frames: Tensor, margins: Tensor) -> tuple[Tensor, Tensor]:
        inputs = weather_inputs(frames, margins, self.config.preprocessing)
        logits, outdoors = self.graphs["model"](*inputs)
        return logits.softmax(1), outdoors.sigmoid()
