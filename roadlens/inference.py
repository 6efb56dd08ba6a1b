"""Running the three models: upright RGB frames in, scenes out."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from roadlens.errors import ModelError, RoadLensError
from roadlens.media.frame import Pixels
from roadlens.media.photo import Picture
from roadlens.results import Road, Scene, Sign, Weather
from zoo import loader
from zoo.predictors.base import Detections, Detector, Segmenter, WeatherModel
from zoo.store.sources import DEFAULTS, Name

MIN_SCORE = 0.5


class Models:
    """A detector, a segmenter and a weather model on one device: what a `Lens` is built on."""

    def __init__(
        self,
        detector: Name | None = DEFAULTS["detector"],
        segmenter: Name | None = DEFAULTS["segmenter"],
        weather: Name | None = DEFAULTS["weather"],
        device: str | None = None,
        min_score: float = MIN_SCORE,
        backend: str | None = None,
    ) -> None:
        if not isinstance(min_score, int | float | np.number) or not 0 <= min_score <= 1:
            raise RoadLensError(f"The minimum score is from 0 to 1, not {min_score!r}.")
        for name in (detector, segmenter, weather):
            if not isinstance(name, str | os.PathLike | None):
                raise ModelError(f"A model is an id, a folder, a Hub name or None, not {name!r}.")
        self.min_score = min_score
        self.runtime = runtime = loader.shared_runtime(device, backend)
        self.detector: Detector | None = detector and loader.load(detector, "detector", runtime)  # type: ignore[assignment]
        self.segmenter: Segmenter | None = segmenter and loader.load(
            segmenter, "segmenter", runtime
        )  # type: ignore[assignment]
        self.weather: WeatherModel | None = weather and loader.load(weather, "weather", runtime)  # type: ignore[assignment]

    def frames_at_once(self, picture: Pixels) -> int:
        """How many frames like this one a clip should hand over in one call."""
        return self.runtime.batch

    def analyze_frames(
        self,
        pictures: Sequence[Picture],
        road: Sequence[bool] | None = None,
        weather: Sequence[bool] | None = None,
    ) -> list[Scene]:
        """Frames of one size, in batches. Road and weather run on all, or on those marked true."""
        road = [True] * len(pictures) if road is None else road
        weather = road if weather is None else weather
        return self.runtime.in_batches(
            lambda part: self._batch(pictures[part], road[part], weather[part]), len(pictures)
        )

    def _batch(
        self, pictures: Sequence[Picture], road: Sequence[bool], weather: Sequence[bool]
    ) -> list[Scene]:
        frames = self.runtime.upload(pictures)
        if not any((*road, *weather)):
            found = zip(pictures, self._find_signs(frames), strict=True)
            return [Scene(picture, signs, None, None) for picture, signs in found]
        signs, around = self.runtime.side_by_side(
            partial(self._find_signs, frames), partial(self._surroundings, frames, road, weather)
        )
        roads, weathers = around
        return [Scene(p, signs[i], roads.get(i), weathers.get(i)) for i, p in enumerate(pictures)]

    @torch.inference_mode()
    def _find_signs(self, frames: Tensor) -> list[list[Sign]]:
        if not self.detector:
            return [[] for _ in frames]
        classes = self.detector.config.classes
        return [_signs(found, classes) for found in self.detector.detect(frames, self.min_score)]

    def _surroundings(
        self, frames: Tensor, road: Sequence[bool], weather: Sequence[bool]
    ) -> tuple[dict[int, Road], dict[int, Weather]]:
        height, width = frames.shape[1:3]
        roads: dict[int, Road] = {}
        weathers: dict[int, Weather] = {}
        chosen = [i for i in range(len(frames)) if road[i] or weather[i]]
        margins = torch.full((len(chosen), 1, 1, 1), -1.0, device=frames.device)  # no road
        if self.segmenter:
            margins = self.segmenter.segment(_some(frames, chosen))
            found = zip(chosen, margins.cpu().numpy(), strict=True)
            roads = {i: Road(margin[0], width, height) for i, margin in found}
        if self.weather and (asked := [i for i in chosen if weather[i]]):
            own = _some(margins, [chosen.index(i) for i in asked])
            chances, outdoors, night = self.weather.classify(_some(frames, asked), own)
            nights = [None] * len(asked) if night is None else night.tolist()
            classes = self.weather.config.classes
            answers = zip(asked, chances.tolist(), outdoors.tolist(), nights, strict=True)
            for i, row, outside, dark in answers:
                weathers[i] = Weather(dict(zip(classes, row, strict=True)), outside, dark)
        return roads, weathers


def _some(batch: Tensor, indices: list[int]) -> Tensor:
    return batch if len(indices) == len(batch) else batch[indices]


def _signs(found: Detections, classes: Sequence[str]) -> list[Sign]:
    boxes = np.rint(found.boxes).astype(int).tolist()
    rows = zip(found.labels.tolist(), found.scores.tolist(), boxes, strict=True)
    return [Sign(classes[label], score, tuple(box)) for label, score, box in rows]
