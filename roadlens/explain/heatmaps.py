"""The heatmaps of a scene: RSFN's two branches, and each sign."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from roadlens.errors import RoadLensError
from roadlens.explain.cam import full_range, grad_cam
from roadlens.predictions import ALIKE_AT_NIGHT, Box, Heatmap, Predictions, Sign, Weather
from zoo.predictors.base import Detector, WeatherModel
from zoo.predictors.probes import BranchOutputs, Probe

FAINTEST = 0.1  # a branch that speaks against the class still shows, faintly, where it looked
SIGNS_AT_ONCE = 16


@dataclass(frozen=True)
class Branches:
    """RSFN's working on one picture, for one class."""

    weather: Weather
    label: str
    evidence: dict[str, float]  # by branch: its part of the class's logit, over the other classes'
    maps: dict[str, np.ndarray]  # by branch: Grad-CAM++ at full range, however weak
    heatmaps: dict[str, Heatmap]  # the same, dimmed
    masked_features: np.ndarray  # the mean of what the road branch is given, from 0 to 1
    signed: dict[str, np.ndarray]  # by branch: the map before its ReLU, from -1 (against) to 1
    window: Box  # what all these maps cover: the picture without any plain bars

    @property
    def shares(self) -> dict[str, float]:
        """Each branch's share of the evidence, for or against."""
        total = sum(map(abs, self.evidence.values())) or 1.0
        return {branch: value / total for branch, value in self.evidence.items()}


def branches(
    model: WeatherModel,
    scene: Predictions,
    label: str | None = None,
    mask: np.ndarray | None = None,
    road_branch: bool = True,
) -> Branches:
    """Explain a label (by default the likeliest), perhaps with another mask or no road branch.

    A map is dimmed by its branch's evidence and by the label's probability, so that weak evidence
    looks weak.
    """
    margin = scene.road.margin if scene.road else np.full((1, 1), -1.0)
    margin = margin if mask is None else mask - 0.5
    answers: list[_Answer] = []
    with model.eager() as network:
        frame = torch.from_numpy(scene.picture)
        probe = model.branch_probe(network, frame, torch.tensor(margin).float()[None])

        def score(x: Tensor) -> Tensor:
            answers.append(_answer(probe.run(x), model.config.classes, label, road_branch))
            return answers[0].evidence.sum()[None]

        found = grad_cam(network, Probe(probe.inputs, probe.layers, score, probe.method))
    (answer,) = answers
    names = [name.removeprefix("weather-") for name in model.heatmaps]
    evidence = dict(zip(names, answer.evidence.tolist(), strict=True))
    raw = {name: values[0] for name, values in zip(names, found, strict=True)}
    masked, window = answer.outputs.road_features.mean(0).numpy(), answer.outputs.window
    if not masked.any():  # without a road, its branch sees nothing but its own padding
        raw["road"] = np.zeros_like(raw["road"])
    maps, heatmaps = {name: full_range(values) for name, values in raw.items()}, {}
    for name, values in maps.items():
        relative = max(evidence[name] / max(*evidence.values(), 1e-6), FAINTEST)
        dimmed = values * (relative * answer.probability**0.5) ** 0.5
        heatmaps[f"weather-{name}"] = Heatmap([(window, dimmed)], scene.width, scene.height)
    signed = {name: values / (np.abs(values).max() or 1) for name, values in raw.items()}
    masked = masked / (masked.max() or 1)
    return Branches(answer.weather, answer.label, evidence, maps, heatmaps, masked, signed, window)


class _Answer(NamedTuple):
    outputs: BranchOutputs
    weather: Weather
    label: str
    probability: float
    evidence: Tensor  # each branch's, with its gradients


def _answer(
    outputs: BranchOutputs, classes: list[str], label: str | None, road_branch: bool
) -> _Answer:
    used = torch.tensor([[1.0], [float(road_branch)]])
    logits = (outputs.logits - ((1 - used) * outputs.evidence).sum(0)).detach()
    chances = dict(zip(classes, logits.softmax(0).tolist(), strict=True))
    weather = Weather(chances, outputs.outdoors, outputs.night)
    label = label or max(weather.choices, key=weather.choices.__getitem__)
    meant = ALIKE_AT_NIGHT if label == "dry" and label not in classes else [label]
    members = [number for number, name in enumerate(classes) if name in meant]
    if not members:
        raise RoadLensError(f"{label!r} is not one of the model's classes: {', '.join(classes)}.")
    over_the_others = used * (outputs.evidence - outputs.evidence.mean(1, keepdim=True))
    # "dry" is two classes, and each counts by its share of their probability.
    evidence = over_the_others[:, members] @ logits[members].softmax(0)
    return _Answer(outputs, weather, label, sum(chances[classes[n]] for n in members), evidence)


def weather_heatmaps(model: WeatherModel | None, scene: Predictions) -> dict[str, Heatmap]:
    if not model or not model.heatmaps or not scene.weather:
        return {}
    if scene.weather.label is None:  # no answer, so nothing to explain
        return {name: Heatmap([], scene.width, scene.height) for name in model.heatmaps}
    return branches(model, scene, scene.weather.label).heatmaps


def sign_window(detector: Detector, box: Box) -> Box:
    """The part of the picture that a sign's heatmap covers."""
    return detector.sign_window(box)


def sign_heatmap(
    detector: Detector | None, scene: Predictions, signs: list[Sign] | None = None
) -> dict[str, Heatmap]:
    """Grad-CAM++ for the class of each sign (or of those given), dimmed by its score."""
    if not detector or not detector.heatmaps:
        return {}
    signs = scene.signs if signs is None else signs
    patches = []
    with detector.eager() as network:
        frame = torch.from_numpy(scene.picture)
        for start in range(0, len(signs), SIGNS_AT_ONCE):
            part = signs[start : start + SIGNS_AT_ONCE]
            windows = [detector.sign_window(sign.box) for sign in part]
            labels = torch.tensor([detector.config.classes.index(sign.code) for sign in part])
            (maps,) = grad_cam(network, detector.sign_probe(network, frame, windows, labels))
            patches += [
                (window, full_range(values) * sign.score)
                for window, values, sign in zip(windows, maps, part, strict=True)
            ]
    return {"signs": Heatmap(patches, scene.width, scene.height)}
