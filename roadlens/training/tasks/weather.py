"""Training RSFN or a baseline, then calibrating it and fitting its outdoor gate."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import torch
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from modeling.rsfn import RSFN
from roadlens.datasets.classes import LabelledPicture, read_classes
from roadlens.datasets.files import files_in, held_out
from roadlens.drawing import effects
from roadlens.errors import DataError
from roadlens.media.photo import Picture, read_photo
from roadlens.training.cache import cached
from roadlens.training.distillation.features import Hinted
from roadlens.training.distillation.weather import lessons, siglip_features
from roadlens.training.picks import Pick, pick
from roadlens.training.recipe import Strict, checked, label_rows
from roadlens.training.synthesis import augment
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of, part
from zoo import loader
from zoo.predictors.weather import weather_inputs
from zoo.runtime import ops

WEATHERS = ["sunny", "cloudy", "rainy", "foggy", "snowy"]
STORED_SIDE = 320
SMOOTHING = 0.1
HINT_WEIGHT = 2.0
TAUGHT_SHARE = 0.5  # of a labelled picture's target


class Settings(Strict):
    folder: str = "."
    more_labels: str | None = None  # a CSV of path and label, beside the shipped recipes
    indoors: str | None = None  # a folder with train and val pictures for the gate
    segmenter: str = "road-fast"
    crop: int = 176
    weights: dict[str, float] = {}  # view -> how often its pictures are drawn
    held_out_views: list[str] = []  # views that val lacks, and gets a fifth of the groups of
    left_out: str | None = None  # pictures whose source starts so are all validated on
    drawn: dict[str, float] = {}  # view -> how often its cloudy pictures get drawn fog or snow
    teacher: str | None = None  # a SigLIP model
    unlabelled: list[Pick] = []  # pictures that only the teacher labels


@dataclass(frozen=True)
class Example:
    picture: Picture
    margin: Tensor  # the segmenter's
    label: int
    view: str
    taught: np.ndarray | None = None  # the teacher's probabilities
    hint: np.ndarray | None = None


class WeatherTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        train, val = (read_classes(run.data / settings.folder, s) for s in ("train", "val"))
        val += [i for i in train if i.view in settings.held_out_views and held_out(i.group, 0.2)]
        val += [i for i in train if settings.left_out and i.source.startswith(settings.left_out)]
        train = sorted(set(train) - set(val), key=lambda item: item.path)
        for row in label_rows(settings.more_labels):
            train.append(LabelledPicture(run.data / row["path"], row["label"], view="dashcam"))
        found = {item.label for item in train}
        if strangers := [item for item in val if item.label not in found]:
            raise DataError(f"{strangers[0].path} is of a class that has no training pictures.")
        classes = [name for name in WEATHERS if name in found] + sorted(found - set(WEATHERS))
        super().__init__(run, "weather", classes, len(train))
        self.segmenter = loader.load(run.model(settings.segmenter), "segmenter")
        self.train, self.val = self._examples(train), self._examples(val)
        weights = np.array([settings.weights.get(example.view, 1.0) for example in self.train])
        labels = [example.label for example in self.train]
        weights /= np.bincount(labels, weights)[labels] ** 0.7
        if settings.teacher:
            unlabelled = pick(run.data, settings.unlabelled)
            self.train += self._examples([LabelledPicture(path, "") for path in unlabelled])
            self._teach(settings.teacher, [*(item.path for item in train), *unlabelled])
            weights = np.append(weights / weights.mean(), list(unlabelled.values()))
        self.chances = weights / weights.sum()

    def _teach(self, teacher: str, paths: list[Path]) -> None:
        labels = np.array([example.label for example in self.train])
        given = lessons(siglip_features(teacher, paths, self.run.cache), labels)
        self.train = [
            replace(example, taught=taught, hint=hint)
            for example, taught, hint in zip(self.train, *given, strict=True)
        ]

    def learner(self, network: nn.Module) -> nn.Module:
        if self.settings.teacher:
            return Hinted(network, part(network, "fc", "data.teacher"))
        return network

    def _examples(self, items: list[LabelledPicture]) -> list[Example]:
        """Road masks are cached by the segmenter's weights and the picture's pixels."""
        weights = sorted(self.segmenter.folder.glob("*.safetensors"))[0].read_bytes()
        folder = self.run.cache / f"masks-{hashlib.sha1(weights).hexdigest()}"
        folder.mkdir(parents=True, exist_ok=True)
        examples = []
        for item in tqdm(items, "road masks", mininterval=2):
            picture = augment.shrink(read_photo(item.path), STORED_SIDE)
            file = folder / f"{hashlib.sha1(picture.tobytes()).hexdigest()}.npy"
            margin = cached(file, partial(self._margin, picture))
            label = self.config.classes.index(item.label) if item.label else -1
            examples.append(Example(picture, torch.from_numpy(margin), label, item.view))
        return examples

    def _margin(self, picture: Picture) -> np.ndarray:
        return self.segmenter.segment(self.segmenter.runtime.upload([picture])).cpu().numpy()

    def _augmented(self, example: Example, rng: Generator) -> tuple[Picture, np.ndarray, int]:
        picture, label, classes = example.picture, example.label, self.config.classes
        margin = cv2.resize(example.margin[0, 0].numpy(), picture.shape[1::-1])
        mask = (margin > rng.normal(0, 1)).astype(np.uint8)  # another segmenter draws other edges
        if classes[label] == "cloudy" and rng.random() < self.settings.drawn.get(example.view, 0):
            if rng.random() < 0.75:
                picture, label = (
                    effects.fog(picture, rng.uniform(0.55, 1), rng),
                    classes.index("foggy"),
                )
            else:
                white = effects.snow(effects.snow(picture, 1, rng), rng.uniform(0.4, 1), rng)
                road = effects.snow(picture, rng.uniform(0.2, 0.9), rng)
                picture, label = np.where(mask[:, :, None], road, white), classes.index("snowy")
        picture, mask = augment.random_view(picture, mask, (self.settings.crop,) * 2, 0.4, rng)
        picture = augment.recolour(picture, 0.45, rng)
        if rng.random() < 0.1:
            picture = effects.blur(picture, rng.uniform(0.3, 0.8), rng)
        return augment.recompress(picture, rng, 40) if rng.random() < 0.3 else picture, mask, label

    def _stack(self, examples: list[Example], rng: Generator) -> Batch:
        pictures, masks, labels = zip(*(self._augmented(e, rng) for e in examples), strict=True)
        return {
            "pictures": torch.from_numpy(np.stack(pictures)),
            "roads": torch.from_numpy(np.stack(masks))[:, None].float(),
            "targets": torch.from_numpy(np.stack([*map(self._target, examples, labels)])).float(),
        }

    def _target(self, example: Example, label: int) -> np.ndarray:
        """The teacher did not see drawn weather, so it has no say in that."""
        count = len(self.config.classes)
        given = np.eye(count)[label]
        if example.taught is None or label != example.label:
            return given + SMOOTHING * (1 / count - given)
        return example.taught if label < 0 else given + TAUGHT_SHARE * (example.taught - given)

    def batch(self, rng: Generator) -> Batch:
        chosen = rng.choice(len(self.train), self.run.recipe.schedule.batch, p=self.chances)
        examples = [self.train[i] for i in chosen]
        batch = self._stack(examples, rng)
        if self.settings.teacher:
            batch["hints"] = torch.tensor(np.array([example.hint for example in examples])).float()
        return batch

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        x = ops.normalise(batch["pictures"], self.config.preprocessing)
        if not self.settings.teacher:
            return F.cross_entropy(learner(x, batch["roads"])[0], batch["targets"])
        (logits, _), guess = learner(x, batch["roads"])
        missed = (guess - batch["hints"]).square().sum(1).mean()
        return F.cross_entropy(logits, batch["targets"]) + HINT_WEIGHT * missed

    def _inputs(self, example: Example, device: str) -> tuple[Tensor, Tensor]:
        frames = torch.from_numpy(example.picture)[None]
        pictures, road = weather_inputs(frames, example.margin, self.config.preprocessing)
        return ops.normalise(pictures.to(device), self.config.preprocessing), road.to(device)

    def _val_logits(self, network: nn.Module) -> tuple[Tensor, Tensor]:
        logits = [network(*self._inputs(e, device_of(network)))[0].float().cpu() for e in self.val]
        return torch.cat(logits), torch.tensor([example.label for example in self.val])

    def validate(self, learner: nn.Module) -> dict[str, float]:
        logits, labels = self._val_logits(
            learner.network if isinstance(learner, Hinted) else learner
        )
        right, views = (logits.argmax(1) == labels).numpy(), np.array([e.view for e in self.val])
        by_view = {
            str(view): float(right[views == view].mean()) for view in np.unique(views) if view
        }
        loss = float(F.cross_entropy(logits, labels))
        return {"accuracy": float(right.mean()), **by_view, "loss": loss}

    @torch.no_grad()
    def finish(self, network: nn.Module) -> None:
        if not isinstance(network, RSFN):
            return
        logits, labels = self._val_logits(network)
        sharpness = min(np.geomspace(0.3, 3, 60), key=lambda s: F.cross_entropy(logits * s, labels))
        network.fc.weight.mul_(sharpness)  # a temperature, which changes no answer
        network.fc.bias.mul_(sharpness)
        if self.settings.indoors:
            self._fit_gate(network)
        else:  # a gate that came with a `start` model read features that have since moved
            network.gate.load_state_dict(RSFN().gate.state_dict())

    def _fit_gate(self, network: RSFN) -> None:
        """Logistic regression, with the threshold that closes on 1% of outdoor validation pictures."""
        device, rng = device_of(network), np.random.default_rng(self.run.recipe.seed)
        folder = self.run.data / cast(str, self.settings.indoors) / "train"
        indoors = self._examples([LabelledPicture(path, "") for path in files_in(folder)])
        labelled = [example for example in self.train if example.label >= 0]
        outdoors = labelled[:: max(1, len(labelled) // 1000)]
        examples, features = indoors * 4 + outdoors, []
        for start in range(0, len(examples), 16):
            pictures = self._stack(examples[start : start + 16], rng)["pictures"].to(device)
            features.append(network.scene(ops.normalise(pictures, self.config.preprocessing)))
        x = torch.cat(features).float().cpu().numpy()
        mean, spread = x.mean(0), x.std(0) + 1e-3
        truth = [example.label >= 0 for example in examples]
        fit = LogisticRegression(C=0.01, class_weight="balanced", max_iter=500)
        weight = torch.tensor(fit.fit((x - mean) / spread, truth).coef_ / spread).float()
        held = torch.cat([network.scene(self._inputs(e, device)[0]) for e in self.val])
        threshold = (held.float().cpu() @ weight[0]).quantile(0.01)
        network.gate.load_state_dict({"weight": weight, "bias": -threshold[None]})
