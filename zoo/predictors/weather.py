"""Running RSFN or one of its baselines."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from zoo.predictors.bars import between_bars
from zoo.predictors.base import Part, WeatherModel, example
from zoo.predictors.probes import Box, BranchOutputs, Probe, watching
from zoo.runtime import ops
from zoo.runtime.runtime import Compiling
from zoo.store.config import Preprocessing


def weather_inputs(
    frames: Tensor, margins: Tensor, preprocessing: Preprocessing
) -> tuple[Tensor, Tensor]:
    """The pictures and their binary road masks, at the network's size and without any bars."""
    pairs = zip(frames, margins, strict=True)
    inputs = [_within(between_bars(frame), frame, margin, preprocessing) for frame, margin in pairs]
    pictures, roads = zip(*inputs, strict=True)
    return torch.cat(pictures), torch.cat(roads)


def _within(
    window: Box, frame: Tensor, margin: Tensor, preprocessing: Preprocessing
) -> tuple[Tensor, Tensor]:
    """One window of a frame and of its mask, each as a batch of one."""
    x1, y1, x2, y2 = window
    width, height = preprocessing.input_size(frame.shape[1], frame.shape[0])
    # The mask of the whole frame, so large that the window has the wanted size.
    across, down = width / (x2 - x1), height / (y2 - y1)
    left, top = int(x1 * across), int(y1 * down)
    size = (
        max(round(frame.shape[0] * down), top + height),
        max(round(frame.shape[1] * across), left + width),
    )
    whole = F.interpolate(margin[None], size, mode="bilinear")
    road = whole[:, :, top : top + height, left : left + width] > 0
    return ops.resize(frame[None, y1:y2, x1:x2], width, height), road.float()


class OwnWeather(WeatherModel):
    def parts(self) -> dict[str, Part]:
        width, height = self.config.preprocessing.input_size(4, 3)
        examples = example(width, height), torch.ones(1, 1, height, width)
        exact = Compiling(bf16=False)  # or near ties between two classes would fall differently
        part = Part(
            lambda net, x, road: net(x, road),
            examples,
            compiling=exact,
            inputs=("pictures", "road"),
            outputs=("logits", "outdoors_logit", "night_logit"),  # the last if it has one
        )
        return {"model": part}

    def classify(self, frames: Tensor, margins: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        inputs = weather_inputs(frames, margins, self.config.preprocessing)
        logits, outdoors, *night = self.graphs["model"](*inputs)
        return logits.softmax(1), outdoors.sigmoid(), night[0].sigmoid() if night else None


class RsfnWeather(OwnWeather):
    heatmaps = ("weather-global", "weather-road")

    def branch_probe(self, network: Any, frame: Tensor, margin: Tensor) -> Probe[BranchOutputs]:
        window = between_bars(frame)
        pictures, road = _within(window, frame, margin, self.config.preprocessing)

        def run(x: Tensor) -> BranchOutputs:
            with watching({"joined": network.fc, "masked": network.r_block_1}) as seen:
                logits, outdoors, *night = network(x, road)
            return BranchOutputs(
                logits[0],
                network.evidence(seen["joined"].input)[0],
                outdoors.sigmoid().item(),
                night[0].sigmoid().item() if night else None,
                seen["masked"].input[0].detach(),
                window,
            )

        # Not g_block_4: it gathers a blue sky's evidence in one cell at the picture's edge.
        layers = [network.g_block_3, network.r_block_2]
        return Probe(ops.normalise(pictures, self.config.preprocessing), layers, run, "signed")
