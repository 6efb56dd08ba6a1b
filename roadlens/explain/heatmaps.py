"""The heatmaps of a scene: RSFN's two branches, and each sign."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from modeling.rsfn import RSFN, convolutional_feature_masking
from modeling.yolo import STRIDES, by_anchor
from roadlens.explain.cam import grad_cam
from roadlens.results import Box, Heatmap, Scene, Sign, Weather
from zoo.predictors.base import Detector, WeatherModel
from zoo.predictors.weather import weather_inputs
from zoo.predictors.yolo import YoloDetector
from zoo.runtime import ops

FAINTEST = 0.1  # a branch that speaks against the class still shows, faintly, where it looked
YOLO_VIEW = 160  # the side at which the paper's detector is shown a sign's surroundings
YOLO_CONTEXT = 3.5  # those surroundings, in sign widths


@dataclass(frozen=True)
class Branches:
    """RSFN's working on one picture, for one class."""

    weather: Weather
    label: str
    evidence: dict[str, float]  # by branch: its part of the class's logit, over the other classes'
    maps: dict[str, np.ndarray]  # by branch: Grad-CAM++ at full range, however weak
    heatmaps: dict[str, Heatmap]  # the same, dimmed
    masked_features: np.ndarray  # the mean of what the road branch is given, from 0 to 1

    @property
    def shares(self) -> dict[str, float]:
        """Each branch's share of the evidence, for or against."""
        total = sum(map(abs, self.evidence.values())) or 1.0
        return {branch: value / total for branch, value in self.evidence.items()}


def branches(
    model: WeatherModel,
    scene: Scene,
    label: str | None = None,
    mask: np.ndarray | None = None,
    road_branch: bool = True,
) -> Branches:
    """Explain a class (by default the likeliest), perhaps with another mask or no road branch.

    The library stretches every map to full range. Here a map is dimmed by its branch's evidence
    and by the class's probability, so that weak evidence looks weak.
    """
    margin = scene.road.margin if scene.road else np.full((1, 1), -1.0)
    margins = torch.tensor(margin if mask is None else mask - 0.5).float()[None, None]
    preprocessing, classes = model.config.preprocessing, model.config.classes
    pictures, road = weather_inputs(torch.from_numpy(scene.picture)[None], margins, preprocessing)
    seen: dict[str, Tensor] = {}
    network: RSFN

    def score(x: Tensor) -> Tensor:
        shallow = network.shallow(x)
        whole, surface = network.global_branch(shallow), network.road_branch(shallow, road)
        weights = (network.fc.weight - network.fc.weight.mean(0)).split(512, dim=1)
        parts = torch.cat([whole[:, 256:] @ weights[0].T, road_branch * surface @ weights[1].T])
        logits = parts.sum(0) + network.fc.bias
        index = classes.index(label) if label else int(logits.argmax())
        masked = convolutional_feature_masking(shallow, road).mean(1)[0]
        seen.update(parts=parts[:, index].detach(), logits=logits.detach(), masked=masked)
        seen["outdoors"] = network.gate(whole.detach()).sigmoid()
        return logits[None, index]

    with model.eager() as network:
        # Not g_block_4: it gathers a blue sky's evidence in one cell at the picture's edge.
        layers = [network.g_block_3, network.r_block_2]
        maps = grad_cam(network, layers, ops.normalise(pictures, preprocessing), score, signed=True)
    chances = dict(zip(classes, seen["logits"].softmax(0).tolist(), strict=True))
    weather = Weather(chances, float(seen["outdoors"]))
    label = label or weather.likeliest
    evidence = dict(zip(("global", "road"), seen["parts"].tolist(), strict=True))
    relative = np.array([*evidence.values()]) / max(*evidence.values(), 1e-6)
    strength = np.sqrt(relative.clip(min=FAINTEST) * chances[label] ** 0.5)
    strength[1] *= road_branch and bool(road.any())
    whole_picture = (0, 0, scene.width, scene.height)
    heatmaps = {
        f"weather-{name}": Heatmap(
            [(whole_picture, values[0] * float(s))], scene.width, scene.height
        )
        for name, values, s in zip(evidence, maps, strength, strict=True)
    }
    masked = seen["masked"].numpy()
    undimmed = {name: values[0] for name, values in zip(evidence, maps, strict=True)}
    return Branches(weather, label, evidence, undimmed, heatmaps, masked / max(masked.max(), 1e-6))


def weather_heatmaps(model: WeatherModel | None, scene: Scene) -> dict[str, Heatmap]:
    if not model or not model.heatmaps or not scene.weather:
        return {}
    if scene.weather.label is None:  # no answer, so nothing to explain
        return {name: Heatmap([], scene.width, scene.height) for name in model.heatmaps}
    return branches(model, scene, scene.weather.label).heatmaps


def sign_window(detector: Detector, box: Box) -> Box:
    """The part of the picture that a sign's heatmap covers."""
    if not isinstance(detector, YoloDetector):
        return tuple(ops.crop_windows(torch.tensor([box]).float())[0].int().tolist())
    half = round(YOLO_CONTEXT * max(box[2] - box[0], box[3] - box[1]) / 2)
    x, y = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
    return x - half, y - half, x + half, y + half


def sign_heatmap(
    detector: Detector | None, scene: Scene, signs: list[Sign] | None = None
) -> dict[str, Heatmap]:
    """Grad-CAM++ for the class of each sign (or of those given), dimmed by its score."""
    if not detector or not detector.heatmaps:
        return {}
    signs = scene.signs if signs is None else signs
    frame, patches = torch.from_numpy(scene.picture), []
    for start in range(0, len(signs), 16):
        part = signs[start : start + 16]
        windows = [sign_window(detector, sign.box) for sign in part]
        labels = torch.tensor([detector.config.classes.index(sign.code) for sign in part])
        maps = _sign_maps(detector, frame, windows, labels)
        patches += [(w, m * s.score) for w, m, s in zip(windows, maps, part, strict=True)]
    return {"signs": Heatmap(patches, scene.width, scene.height)}


def _sign_maps(detector: Detector, frame: Tensor, windows: list[Box], labels: Tensor) -> np.ndarray:
    each, preprocessing = torch.arange(len(labels)), detector.config.preprocessing
    with detector.eager() as network:
        if not isinstance(detector, YoloDetector):
            reader = network.reader
            x = ops.normalise(torch.stack([ops.cut(frame, w) for w in windows]), preprocessing)
            layer = reader.features[3]  # the last at 12 x 12
            return grad_cam(reader, [layer], x, lambda x: reader(x)[0][each, labels])[0]

        def score(x: Tensor) -> Tensor:
            """Objectness plus the class's logit, at the best anchor of the central cells."""
            logits = []
            for head, stride in zip(network(x), STRIDES, strict=True):
                cells = YOLO_VIEW // stride
                middle = slice((cells - 1) // 2, cells // 2 + 1)
                raw = by_anchor(head)[:, middle, middle].flatten(1, 3)
                logits.append(raw[:, :, 4] + raw[each, :, 5 + labels])
            return torch.cat(logits, dim=1).amax(1)

        views = torch.stack([ops.cut(frame, window, YOLO_VIEW) for window in windows])
        return grad_cam(network, [network.neck.fpn3], ops.normalise(views, preprocessing), score)[0]
