"""Running RSFN or one of its baselines."""

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.predictors.bars import between_bars
from zoo.predictors.base import Part, WeatherModel, example
from zoo.runtime import ops
from zoo.runtime.runtime import Compiling
from zoo.store.config import Preprocessing


def weather_inputs(
    frames: Tensor, margins: Tensor, preprocessing: Preprocessing
) -> tuple[Tensor, Tensor]:
    """The pictures and their binary road masks, at the network's size and without any bars."""
    width, height = preprocessing.input_size(frames.shape[2], frames.shape[1])
    pictures, roads = [], []
    for frame, margin in zip(frames, margins, strict=True):
        x1, y1, x2, y2 = between_bars(frame)
        pictures.append(ops.resize(frame[None, y1:y2, x1:x2], width, height))
        # The mask of the whole frame, so large that the part between the bars has the wanted size.
        across, down = width / (x2 - x1), height / (y2 - y1)
        left, top = int(x1 * across), int(y1 * down)
        size = (
            max(round(frame.shape[0] * down), top + height),
            max(round(frame.shape[1] * across), left + width),
        )
        whole = F.interpolate(margin[None], size, mode="bilinear")
        roads.append(whole[:, :, top : top + height, left : left + width] > 0)
    return torch.cat(pictures), torch.cat(roads).float()


class OwnWeather(WeatherModel):
    def parts(self) -> dict[str, Part]:
        if self.config.architecture == "rsfn":
            self.heatmaps = ("weather-global", "weather-road")
        width, height = self.config.preprocessing.input_size(4, 3)
        examples = example(width, height), torch.ones(1, 1, height, width)
        exact = Compiling(bf16=False)  # or near ties between two classes would fall differently
        return {"model": Part(lambda net, x, road: net(x, road), examples, compiling=exact)}

    def classify(self, frames: Tensor, margins: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        inputs = weather_inputs(frames, margins, self.config.preprocessing)
        logits, outdoors, *night = self.graphs["model"](*inputs)
        return logits.softmax(1), outdoors.sigmoid(), night[0].sigmoid() if night else None
