"""Training RSFN or a baseline: the weather, the light and the outdoor gate together."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from modeling.rsfn import RSFN
from roadlens.datasets.files import files_in
from roadlens.drawing import effects
from roadlens.drawing.non_scenes import NON_SCENES, in_a_studio, non_scene
from roadlens.evaluation.weather_suite import LEAST_ROAD
from roadlens.examples.drawn import SKIES, draw_scene
from roadlens.media.photo import Picture, read_photo
from roadlens.predictions import ALIKE_AT_NIGHT
from roadlens.training.distillation.features import DISTILLED_CHANNELS, Student, bare
from roadlens.training.recipe import checked
from roadlens.training.synthesis import weather_views
from roadlens.training.synthesis.augment import shrink
from roadlens.training.synthesis.foreground_signs import read_drawings
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of, part
from roadlens.training.tasks.weather_examples import (
    STORED_SIDE,
    Example,
    Sources,
    allowed,
    labelled,
    read_examples,
    target_of,
    with_partial_labels,
    with_teacher,
)
from zoo import loader
from zoo.predictors.weather import weather_inputs
from zoo.runtime import ops

FEATURE_WEIGHT = 2.0
NO_ROAD = np.full((1, 1), -10, np.float32)
INDOORS, NON_SCENE, ILLUSTRATION = 0.05, 0.05, 0.004  # shares of a batch, when the gate is trained
REFUSED = 0.003  # the share of outdoor validation pictures on which the gate closes, at most


class Settings(Sources):
    crop: int = 176
    indoors: str | None = (
        None  # a folder whose train pictures, with drawn non-scenes, teach the gate
    )
    signs: str | None = None  # a folder or archive of RGBA drawings, to stand in the pictures
    drawn: dict[str, float] = {}  # view -> how often its cloudy pictures get drawn fog or snow
    drawn_night: float = 0.0  # how often a picture by day gets drawn night
    branch_loss: float = 0.0  # the weight of each of RSFN's branches answering alone


class WeatherTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        train, val, classes = labelled(settings, run.data)
        super().__init__(run, "weather", classes, len(train))
        segmenter = loader.load(run.model(settings.segmenter), "segmenter")
        weights = with_partial_labels(train, settings, run.data)
        self.chances = np.array([*weights.values()]) / sum(weights.values())
        indoors = files_in(run.data / settings.indoors / "train") if settings.indoors else []
        self.indoors = [shrink(read_photo(path), STORED_SIDE) for path in indoors]
        self.train = read_examples([*weights], classes, segmenter, run.cache)
        self.val = read_examples(val, classes, segmenter, run.cache)
        if settings.teacher:
            self.train = with_teacher(self.train, [*weights], classes, settings.teacher, run.cache)
        self.signs = read_drawings(settings.signs, run.data, run.cache)
        # A drawn street is outdoors. Without these, the gate would refuse whatever is drawn.
        self.illustrations = [
            draw_scene(sky, [], (320, 220), far) for sky in SKIES for far in (3, 30, 70) if indoors
        ]

    def network(self) -> nn.Module:
        network = super().network()
        if self.indoors and isinstance(network, RSFN) and not network.gate.weight.any():
            nn.init.constant_(network.gate.bias, 2.0)  # from wide open to the odds in a batch
        return network

    def learner(self, network: nn.Module) -> nn.Module:
        if self.settings.teacher or self.settings.branch_loss:
            self.rsfn = network
            return Student(network, part(network, "fc", "data.teacher or data.branch_loss"))
        return network

    def _no_weather(self, picture: Picture) -> Example:
        """Its classes are equally likely, and its features are the mean.

        With no target but the gate's, its activations grow until batch norm sees little else.
        """
        even = np.full(len(self.config.classes), 1 / len(self.config.classes))
        features = np.zeros(DISTILLED_CHANNELS)
        return Example(picture, NO_ROAD, target=even, features=features, outdoors=False)

    def _example(self, rng: Generator) -> Example:
        kind = rng.random() if self.indoors else 1.0
        if kind < INDOORS:
            room = self.indoors[rng.integers(len(self.indoors))]
            picture = effects.darkness(room, rng.random() * (rng.random() < 0.2), rng)
            picture = in_a_studio(picture, rng) if rng.random() < 0.15 else picture
            return self._no_weather(picture)
        if kind < INDOORS + NON_SCENE:
            return self._no_weather(non_scene(str(rng.choice([*NON_SCENES])), rng))
        if kind < INDOORS + NON_SCENE + ILLUSTRATION:
            street = self.illustrations[rng.integers(len(self.illustrations))]
            return Example(effects.fog(street, rng.random() ** 3, rng), NO_ROAD, night=0.0)
        return self.train[rng.choice(len(self.train), p=self.chances)]

    def _augmented(self, example: Example, rng: Generator) -> tuple[Example, np.ndarray]:
        """The example as the network sees it, and its mask. Drawn weather changes the targets."""
        settings, classes = self.settings, self.config.classes
        margin = cv2.resize(example.margin, example.picture.shape[1::-1])
        mask = (margin > rng.normal(0, 1)).astype(np.uint8)  # another segmenter draws other edges
        if example.label == "cloudy" and rng.random() < settings.drawn.get(example.view, 0):
            picture, label = weather_views.drawn_weather(example.picture, mask, rng)
            target = target_of(label, classes)
            example = replace(example, picture=picture, label=label, target=target, features=None)
        # Close-ups with neither sky nor road are mostly of dry weather: no sign of rain is no rain.
        close = rng.random() < (0.25 if example.label in (*ALIKE_AT_NIGHT, "dry") else 0.03)
        darkened = example.night == 0 and example.label and rng.random() < settings.drawn_night
        signs = self.signs if example.outdoors and not darkened else []
        if close:
            example, mask = _corner(example, mask, rng)
        picture, mask = weather_views.view(
            example.picture, mask, settings.crop, 0.7 if close else 0.45, signs, rng
        )
        if darkened:
            picture = weather_views.drawn_night(picture, mask, example.label == "foggy", rng)
            target = target_of("dry" if example.label in ALIKE_AT_NIGHT else example.label, classes)
            example = replace(example, target=target, night=1.0, features=None)
        return replace(example, picture=picture), mask

    def batch(self, rng: Generator) -> Batch:
        count = self.run.recipe.schedule.batch
        examples, masks = zip(
            *(self._augmented(self._example(rng), rng) for _ in range(count)), strict=True
        )

        def column(name: str, *shape: int) -> Tensor:
            """NaN where an example has no such target."""
            values = (getattr(example, name) for example in examples)
            filled = [np.full(shape, np.nan) if value is None else value for value in values]
            return torch.tensor(np.array(filled, np.float32))

        return {
            "pictures": torch.from_numpy(np.stack([example.picture for example in examples])),
            "roads": torch.from_numpy(np.stack(masks))[:, None].float(),
            "targets": column("target", len(self.config.classes)),
            "features": column("features", DISTILLED_CHANNELS),
            "outdoors": column("outdoors"),
            "night": column("night"),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        settings, targets = self.settings, batch["targets"].nan_to_num()
        outputs = learner(
            ops.normalise(batch["pictures"], self.config.preprocessing), batch["roads"]
        )
        extra: Tensor | float = 0.0
        if settings.teacher or settings.branch_loss:
            outputs, joined, guess = outputs
            known = batch["features"].isfinite()
            missed = ((guess - batch["features"].nan_to_num()) * known).square().sum(1)
            extra = FEATURE_WEIGHT * missed.mean()
            if settings.branch_loss:
                extra = extra + settings.branch_loss * self._branch_loss(
                    joined, targets, batch["roads"]
                )
        logits, outdoors, *night = outputs
        if settings.indoors:
            extra = extra + F.binary_cross_entropy_with_logits(
                outdoors, batch["outdoors"].clamp(0.01, 0.998)
            )
        if night:
            light, known = batch["night"].nan_to_num(), batch["night"].isfinite().float()
            extra = extra + 0.5 * F.binary_cross_entropy_with_logits(night[0], light, known)
        return F.cross_entropy(logits, targets) + extra

    def _branch_loss(self, joined: Tensor, targets: Tensor, roads: Tensor) -> Tensor:
        """Each branch answers alone, with its evidence doubled to stand in for the other's.

        Without this the global branch, which sees everything, leaves the road branch nothing to say.
        """
        assert isinstance(self.rsfn, RSFN)
        whole, road = (2 * self.rsfn.evidence(joined) + self.rsfn.fc.bias).unbind(1)
        has_road = roads.mean((1, 2, 3))[:, None] > LEAST_ROAD
        return F.cross_entropy(whole, targets) + F.cross_entropy(road, targets * has_road)

    def _on_validation(self, network: nn.Module) -> tuple[Tensor, Tensor, Tensor]:
        """The class logits, the gate's logits, and the classes that each label allows."""
        device, preprocessing, found = device_of(network), self.config.preprocessing, []
        for example in self.val:
            frame, margin = torch.from_numpy(example.picture), torch.from_numpy(example.margin)
            pictures, road = weather_inputs(frame[None], margin[None, None], preprocessing)
            found.append(
                network(ops.normalise(pictures.to(device), preprocessing), road.to(device))
            )
        logits, outdoors = (torch.cat([each[n] for each in found]).float().cpu() for n in (0, 1))
        right = [allowed(example.label, self.config.classes) for example in self.val]
        return logits, outdoors, torch.from_numpy(np.stack(right))

    def validate(self, learner: nn.Module) -> dict[str, float]:
        logits, _, wanted = self._on_validation(bare(learner))
        chances = logits.softmax(1)
        right = ((chances * wanted).sum(1) > (chances * ~wanted).amax(1)).numpy()
        views = np.array(["night" if example.night else example.view for example in self.val])
        by_view = {
            str(view): float(right[views == view].mean()) for view in np.unique(views) if view
        }
        return {"accuracy": float(right.mean()), **by_view, "loss": _log_loss(logits, wanted)}

    @torch.no_grad()
    def finish(self, network: nn.Module) -> None:
        """Calibration, which changes no picture's likeliest class."""
        if not isinstance(network, RSFN):
            return
        logits, outdoors, wanted = self._on_validation(network)
        sharpness = min(np.geomspace(0.3, 3, 60), key=lambda s: _log_loss(logits * s, wanted))
        network.fc.weight.mul_(sharpness)
        network.fc.bias.mul_(sharpness)
        if self.settings.indoors:
            network.gate.bias.sub_(outdoors.quantile(REFUSED).clamp(max=0))
        else:  # a gate that came with a `start` model read features that have since moved
            network.gate.load_state_dict(RSFN().gate.state_dict())


def _corner(example: Example, mask: np.ndarray, rng: Generator) -> tuple[Example, np.ndarray]:
    """A part with a tenth to a third of the picture's area."""
    size = (np.array(mask.shape) * rng.uniform(0.3, 0.6, 2)).astype(int) + 1
    y, x = rng.integers(np.array(mask.shape) - size + 1)
    place = np.s_[y : y + size[0], x : x + size[1]]
    features = None if example.outdoors else example.features
    return replace(example, picture=example.picture[place], features=features), mask[place]


def _log_loss(logits: Tensor, wanted: Tensor) -> float:
    return float(-(logits.softmax(1) * wanted).sum(1).log().mean())
