"""Do the default models' heatmaps show what the models use? Two checks that can fail."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from roadlens.explain.heatmaps import branches, sign_heatmap, sign_window
from roadlens.media.photo import Picture
from roadlens.pipeline import Lens
from roadlens.results import Box, Scene
from zoo.predictors.base import Model
from zoo.predictors.signs_fast import FastDetector

HIDDEN = 0.2  # the share of the area that is hidden


def _scrambled(model: Model) -> Model:
    """A copy whose eager network has each layer's weights shuffled."""
    twin, order = copy.copy(model), torch.Generator().manual_seed(0)
    with model.eager() as network:
        twin._eager = copy.deepcopy(network)
    for weight in (w for w in twin._eager.parameters() if w.ndim > 1):
        weight.copy_(
            weight.flatten()[torch.randperm(weight.numel(), generator=order)].view(weight.shape)
        )
    return twin


def _trial(
    picture: Picture,
    box: Box,
    heat: np.ndarray,
    blind: np.ndarray,
    score: Callable[[Picture], float],
) -> list[float]:
    """The score's drop with the hottest area hidden, and with that shape hidden elsewhere."""
    x1, y1, x2, y2 = box
    rng, large = np.random.default_rng(0), cv2.resize(heat, (x2 - x1, y2 - y1))
    hottest = large > np.quantile(large, 1 - HIDDEN)
    drops, before = [], score(picture)
    for shift in [(0, 0), *rng.integers(0, hottest.shape, (4, 2))]:
        hidden = picture.copy()
        part = hidden[y1:y2, x1:x2]
        part[np.roll(hottest, shift, (0, 1))] = part.mean((0, 1))
        drops.append(before - score(hidden))
    alike = np.corrcoef(heat.ravel(), blind.ravel())[0, 1] if heat.std() and blind.std() else 0.0
    return [drops[0], float(np.mean(drops[1:])), alike]


def faithfulness(lens: Lens, photos: Sequence[Path]) -> dict[str, dict[str, float]]:
    """By heatmap, means over the photos. The drops are in the explained class's own score."""
    detector, weather = lens.detector, lens.weather
    assert isinstance(detector, FastDetector) and weather
    blind = copy.copy(lens)
    blind.detector, blind.weather = _scrambled(detector), _scrambled(weather)  # type: ignore[assignment]
    assert blind.weather
    trials: dict[str, list[list[float]]] = {"signs": [], "weather-global": [], "weather-road": []}
    for photo in photos:
        scene = lens.analyze(photo)
        found = branches(weather, scene)
        others = branches(blind.weather, scene, found.label).maps
        for branch, heat in found.maps.items():

            def evidence(
                p: Picture, scene: Scene = scene, label: str = found.label, b: str = branch
            ) -> float:
                return branches(weather, Scene(p, [], scene.road, None), label).evidence[b]

            if branch == "global" or (scene.road and scene.road.fraction > 0.05):
                whole = 0, 0, scene.width, scene.height
                trials[f"weather-{branch}"].append(
                    _trial(scene.picture, whole, heat, others[branch], evidence)
                )
        maps, blind_maps = (
            sign_heatmap(d, scene)["signs"].patches for d in (detector, blind.detector)
        )
        for sign, (_, heat), (_, other) in zip(scene.signs, maps, blind_maps, strict=True):

            def belief(p: Picture, box: Box = sign.box, code: str = sign.code) -> float:
                frame = detector.runtime.upload([p])[0]
                chances = detector.read(frame, torch.tensor([box], device=frame.device).float())[0]
                return float(chances[0, detector.config.classes.index(code)])

            window = sign_window(detector, sign.box)
            if min(window) >= 0 and window[2] <= scene.width and window[3] <= scene.height:
                trials["signs"].append(_trial(scene.picture, window, heat, other, belief))
    names = ("drop, hottest hidden", "drop, random hidden", "correlation with random weights")
    return {
        name: {"cases": len(rows), **dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))}
        for name, rows in trials.items()
        if rows
    }
