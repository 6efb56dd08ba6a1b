"""Training RSFN or a baseline: the weather, the light and the outdoor gate together."""

from dataclasses import replace
from functools import partial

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
from roadlens.media.photo import read_photo
from roadlens.predictions import ALIKE_AT_NIGHT
from roadlens.training.cache import AT_ONCE
from roadlens.training.distillation.features import Student, bare
from roadlens.training.distillation.weather import Siglip, Taught, second_opinion
from roadlens.training.recipe import checked
from roadlens.training.synthesis import on_device, weather_views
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
    with_partial_labels,
)
from zoo import loader
from zoo.predictors.weather import weather_inputs
from zoo.runtime import ops

SMOOTHING = 0.1  # of a label that is sure, and of any when there is no teacher
NO_ROAD = np.full((1, 1), -10, np.float32)
INDOORS, NON_SCENE, ILLUSTRATION = 0.05, 0.05, 0.004  # shares of a batch, when the gate is trained
REFUSED = 0.003  # the share of outdoor validation pictures on which the gate closes, at most
STRICTEST = 1.0  # the logit up to which the gate's threshold may rise


class Settings(Sources):
    crop: int = 176
    indoors: str | None = (
        None  # a folder whose train pictures, with drawn non-scenes, teach the gate
    )
    signs: str | None = None  # a folder or archive of RGBA drawings, to stand in the pictures
    drawn: dict[str, float] = {}  # view -> how often its cloudy pictures get drawn fog or snow
    drawn_night: float = 0.0  # how often a picture by day gets drawn night
    branch_loss: float = 0.0  # the weight of each of RSFN's branches answering alone
    doubt: float = 0.4  # the teacher's share in a labelled picture's target
    feature_loss: float = 4.0  # the weight of imitating the teacher's features


class WeatherTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        train, val, classes = labelled(settings, run.data)
        super().__init__(run, "weather", classes, len(train))
        segmenter = loader.load(run.model(settings.segmenter), "segmenter")
        weights = with_partial_labels(train, settings, run.data)
        self.odds = np.cumsum([*weights.values()])
        indoors = files_in(run.data / settings.indoors / "train") if settings.indoors else []
        self.indoors = [shrink(read_photo(path), STORED_SIDE) for path in indoors]
        self.train = read_examples([*weights], segmenter, run.cache)
        self.val = read_examples(val, segmenter, run.cache)
        self.teacher = Siglip(settings.teacher) if settings.teacher else None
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
        if not (self.teacher or self.settings.branch_loss):
            return network
        self.rsfn, fc = network, part(network, "fc", "data.teacher or data.branch_loss")
        if self.teacher:
            return Taught(network, fc, self.teacher.width, len(self.config.classes))
        return Student(network, fc)

    def _example(self, rng: Generator) -> Example:
        kind = rng.random() if self.indoors else 1.0
        if kind < INDOORS:
            room = self.indoors[rng.integers(len(self.indoors))]
            picture = effects.darkness(room, rng.random() * (rng.random() < 0.2), rng)
            picture = in_a_studio(picture, rng) if rng.random() < 0.15 else picture
            return Example(picture, NO_ROAD, outdoors=False)
        if kind < INDOORS + NON_SCENE:
            return Example(non_scene(str(rng.choice([*NON_SCENES])), rng), NO_ROAD, outdoors=False)
        if kind < INDOORS + NON_SCENE + ILLUSTRATION:
            street = self.illustrations[rng.integers(len(self.illustrations))]
            return Example(effects.fog(street, rng.random() ** 3, rng), NO_ROAD, night=0.0)
        return self.train[self.odds.searchsorted(rng.random() * self.odds[-1])]

    def _augmented(self, example: Example, rng: Generator) -> tuple[Example, np.ndarray]:
        """The example as the network sees it, and its mask. Drawn weather changes the labels."""
        settings = self.settings
        margin = cv2.resize(example.margin, example.picture.shape[1::-1])
        mask = (margin > rng.normal(0, 1)).astype(np.uint8)  # another segmenter draws other edges
        if example.label == "cloudy" and rng.random() < settings.drawn.get(example.view, 0):
            picture, label = weather_views.drawn_weather(example.picture, mask, rng)
            example = replace(example, picture=picture, label=label, sure=True)
        # Close-ups with neither sky nor road are mostly of dry weather: no sign of rain is no rain.
        close = rng.random() < (0.25 if example.label in (*ALIKE_AT_NIGHT, "dry") else 0.03)
        if close:
            example, mask = _corner(example, mask, rng)
        darkened = example.night == 0 and example.label and rng.random() < settings.drawn_night
        darken = partial(weather_views.drawn_night, foggy=example.label == "foggy")
        picture, mask = weather_views.view(
            example.picture,
            mask,
            settings.crop,
            0.7 if close else 0.45,
            self.signs if example.outdoors else [],
            darken if darkened else None,
            rng,
        )
        if darkened:
            label = "dry" if example.label in ALIKE_AT_NIGHT else example.label
            example = replace(example, label=label, night=1.0)
        return replace(example, picture=picture), mask

    def batch(self, rng: Generator) -> Batch:
        count = self.run.recipe.schedule.fresh
        examples, masks = zip(
            *(self._augmented(self._example(rng), rng) for _ in range(count)), strict=True
        )
        doubt = self.settings.doubt if self.settings.teacher else SMOOTHING
        columns = {
            "allowed": [allowed(example.label, self.config.classes) for example in examples],
            "doubt": [SMOOTHING if example.sure else doubt for example in examples],
            "outdoors": [example.outdoors for example in examples],
            "night": [example.night for example in examples],
        }
        return {
            "pictures": torch.from_numpy(np.stack([example.picture for example in examples])),
            "roads": torch.from_numpy(np.stack(masks)),
        } | {name: torch.tensor(np.array(values, np.float32)) for name, values in columns.items()}

    def prepare(self, batch: Batch) -> Batch:
        if not self.teacher:
            return batch
        if device_of(self.teacher) != str(batch["pictures"].device):
            self.teacher.to(batch["pictures"].device)
        return batch | {"features": self.teacher(batch["pictures"])}

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        settings, outdoors = self.settings, batch["outdoors"]
        pictures, masks = on_device.mirror(batch["pictures"], batch["roads"])
        x = ops.normalise(on_device.recolour(pictures, 0.5), self.config.preprocessing)
        roads, opinion = masks[:, None].float(), None
        losses = []
        if self.teacher:
            outputs, joined, opinion, missed, penalty = learner(x, roads, batch["features"])
            losses += [settings.feature_loss * missed, penalty + _probe_loss(opinion, batch)]
        elif settings.branch_loss:
            outputs, joined, _ = learner(x, roads)
        else:
            outputs = learner(x, roads)
        logits, gate, *night = outputs
        targets, light = _targets(batch, opinion)
        losses.append(F.cross_entropy(logits, targets))
        if settings.branch_loss:
            losses.append(settings.branch_loss * self._branch_loss(joined, targets, roads))
        if settings.indoors:
            losses.append(F.binary_cross_entropy_with_logits(gate, outdoors.clamp(0.01, 0.998)))
        if night:
            losses.append(0.5 * _known_binary_loss(night[0], light))
        return torch.stack(losses).sum()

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
        for start in range(0, len(self.val), AT_ONCE):
            inputs = [
                weather_inputs(
                    torch.from_numpy(example.picture)[None],
                    torch.from_numpy(example.margin)[None, None],
                    preprocessing,
                )
                for example in self.val[start : start + AT_ONCE]
            ]
            pictures, roads = (torch.cat(parts).to(device) for parts in zip(*inputs, strict=True))
            found.append(network(ops.normalise(pictures, preprocessing), roads))
        logits, outdoors = (torch.cat([each[n] for each in found]).float().cpu() for n in (0, 1))
        right = [allowed(example.label, self.config.classes) for example in self.val]
        return logits, outdoors, torch.from_numpy(np.stack(right))

    def validate(self, learner: nn.Module) -> dict[str, float]:
        logits, _, wanted = self._on_validation(bare(learner))
        chances = logits.softmax(1)
        right = ((chances * wanted).sum(1) > (chances * ~wanted).amax(1)).numpy()
        views = np.array(["night" if example.night == 1 else example.view for example in self.val])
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
            network.gate.bias.sub_(outdoors.quantile(REFUSED).clamp(max=STRICTEST))
        else:  # a gate that came with a `start` model read features that have since moved
            network.gate.load_state_dict(RSFN().gate.state_dict())


def _targets(batch: Batch, opinion: Tensor | None) -> tuple[Tensor, Tensor]:
    """The class probabilities and the light to learn, from the labels and the teacher's logits.

    What is not outdoors has equally likely classes. With no target but the gate's, its activations
    would grow until batch norm saw little else.
    """
    open_, outdoors, light = batch["allowed"], batch["outdoors"][:, None] > 0, batch["night"]
    even = torch.full_like(open_, 1 / open_.shape[1])
    if opinion is None:
        taught = (open_.amin(1, keepdim=True) == 0) | ~outdoors
        return second_opinion(even, open_, batch["doubt"]) * taught, light
    chances = torch.where(outdoors, opinion[:, :-1].detach().softmax(1), even)
    guessed = light.isnan() & outdoors[:, 0]
    light = torch.where(guessed, opinion[:, -1].detach().sigmoid(), light)
    return second_opinion(chances, open_, batch["doubt"]), light


def _probe_loss(opinion: Tensor, batch: Batch) -> Tensor:
    """A label that leaves several classes open is met by any of them."""
    logs = opinion[:, :-1].log_softmax(1).masked_fill(batch["allowed"] == 0, -1e4)
    return _known_binary_loss(opinion[:, -1], batch["night"]) - logs.logsumexp(1).mean()


def _known_binary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), truth.isfinite().float())


def _corner(example: Example, mask: np.ndarray, rng: Generator) -> tuple[Example, np.ndarray]:
    """A part with a tenth to a third of the picture's area."""
    size = (np.array(mask.shape) * rng.uniform(0.3, 0.6, 2)).astype(int) + 1
    y, x = rng.integers(np.array(mask.shape) - size + 1)
    place = np.s_[y : y + size[0], x : x + size[1]]
    return replace(example, picture=example.picture[place]), mask[place]


def _log_loss(logits: Tensor, wanted: Tensor) -> float:
    return float(-(logits.softmax(1) * wanted).sum(1).log().mean())
