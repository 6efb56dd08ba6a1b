"""Teaching signs-fast new classes without taking away the ones that it has.

Only the reader's last layer learns, and of that only the rows of the user's classes, so the other
classes keep their order among themselves. What stops a new class from claiming every sign is
rehearsal: on all that the user did not label, the tuned model must answer as the old one did.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from matplotlib import font_manager
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from modeling.signs_fast import CROP, Reader, SignsFast
from roadlens.datasets.boxes import BoxedPicture, overlaps
from roadlens.errors import DataError
from roadlens.evaluation.tuning import review_tuning
from roadlens.signs import as_code, family
from roadlens.training.recipe import checked
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.cutouts import NOT_A_SIGN
from roadlens.training.synthesis.drawn_signs import SignPainter
from roadlens.training.synthesis.reader_crops import (
    Crop,
    as_photographed,
    pasted_crop,
    real_crop,
    with_surroundings,
)
from roadlens.training.synthesis.sign_bank import BankSettings, SignBank, load
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from roadlens.training.tasks.finder import looker
from roadlens.training.tasks.reader import far_apart, reader_view
from zoo import registry
from zoo.predictors.sign_search import find
from zoo.runtime import ops
from zoo.store.config import read_config
from zoo.store.sources import locate

KEPT_PER_CLASS = 24  # exemplars of each of the user's classes, for the next tuning to rehearse


class Settings(BankSettings):
    corrupted: float = 0.1
    own_signs: float = 0.5  # the share of a batch's crops that show the user's labelled signs
    rehearsed: int = 512  # the exemplars that each step rehearses
    rehearsal_weight: float = 8.0  # raise it if other signs get a new name; lower it if too few do


class TunedReader(nn.Module):
    """The old reader, frozen, and a learnt correction to some of its logits."""

    def __init__(self, reader: Reader, rows: list[int], new: int) -> None:
        super().__init__()
        self.reader, self.rows, self.new = reader.requires_grad_(False), rows, new
        self.correction = nn.Linear(reader.classify.in_features, len(rows))
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, crops: Tensor, exemplars: Tensor) -> tuple[Tensor, Tensor]:
        """Logits before and after the correction: those of the crops, then of the exemplars."""
        x = torch.cat([self.reader.eval().embed(crops).float(), exemplars])
        with torch.autocast(x.device.type, enabled=False):
            before = self.reader.classify(x)
            after = before.index_add(1, torch.tensor(self.rows).to(x.device), self.correction(x))
        before[:, -1 - self.new : -1] = -torch.inf  # the old model never answered these
        return before, after


class TunerTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        if not run.recipe.start:
            raise DataError("The task tuner needs a `start`, such as signs-fast.")
        self.settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        self.bank = bank = SignBank(self.settings, run.data, run.cache)
        self.start = locate(run.model(run.recipe.start))
        self.old = old = read_config(self.start)
        known = {as_code(code).casefold(): code for code in reversed(old.classes)}
        self.class_of = {code: known.get(code.casefold(), code) for code in bank.classes}
        self.new = [code for code in self.class_of.values() if code not in old.classes]
        super().__init__(run, "detector", old.classes + self.new, len(bank.scenes))
        self._inherit()
        network = registry.load_network(old, self.start)
        self.exemplars = network.get_buffer("exemplars")
        self.signs, self.others = self._places(network.get_submodule("finder"))
        self.painter = SignPainter([], [], [font_manager.findfont("DejaVu Sans:bold")])
        own = set(self.class_of.values())
        self.drawable = [c for c in old.classes if self.painter.can_draw(c) and c not in own]

    def _inherit(self) -> None:
        config, old = self.config, self.old
        kept = old.options.get("exemplars", 0) + KEPT_PER_CLASS * len(self.class_of)
        config.options = old.options | {"exemplars": kept}
        config.input_ranges, config.thresholds = old.input_ranges, old.thresholds
        families = {code: str(family(code)) for code in self.new}
        config.families = old.families | {c: f for c, f in families.items() if f in old.classes}

    @torch.no_grad()
    def _places(self, finder: nn.Module) -> tuple[dict[str, list[Crop]], list[Crop]]:
        """The labelled signs, through their own boxes and the finder's, and all else that it marks."""
        signs, others = defaultdict(list), []
        for scene in self.bank.scenes:
            picture = load(scene.path)
            found = find(torch.from_numpy(picture)[None], looker(finder, self), 0.1)[0][0].numpy()
            boxes = np.concatenate([scene.boxes, found[scene.judged(found)][:60]])
            for box, near in zip(boxes, overlaps(boxes, scene.boxes), strict=True):
                if near.max(initial=0) >= 0.6 and scene.labels[near.argmax()] in self.class_of:
                    code = scene.labels[near.argmax()]
                    signs[code].append(with_surroundings(picture, box, code))
                elif near.max(initial=0) < 0.3:
                    others.append(with_surroundings(picture, box, NOT_A_SIGN))
        return dict(signs), others

    def network(self) -> nn.Module:
        """The old network, with rows of zeros for the new classes before that of "not a sign"."""
        state = registry.load_network(self.old, self.start).state_dict()
        for name in ("reader.classify.weight", "reader.classify.bias"):
            rows = state[name]
            blank = rows.new_zeros(len(self.new), *rows.shape[1:])
            state[name] = torch.cat([rows[:-1], blank, rows[-1:]])
        network = registry.build(self.config)
        network.load_state_dict(state | {"exemplars": network.get_buffer("exemplars")})
        return network

    def _label(self, code: str) -> int:
        return self.config.classes.index(self.class_of[code])

    def learner(self, network: nn.Module) -> nn.Module:
        assert isinstance(network, SignsFast)
        rows = sorted({self._label(code) for code in self.class_of})
        self.tuned = TunedReader(network.reader, rows, len(self.new))
        return self.tuned

    def _own_sign(self, code: str, rng: Generator) -> Crop:
        if rng.random() < 0.5:
            return real_crop(self.signs[code][rng.integers(len(self.signs[code]))], rng)
        cutout = self.bank.real[code][rng.integers(len(self.bank.real[code]))]
        return pasted_crop(self.bank, cutout, augment.log_uniform(rng, 16, 64), rng, whole=True)

    def _other(self, rng: Generator) -> Crop:
        if self.others and rng.random() < 0.6:
            return real_crop(self.others[rng.integers(len(self.others))], rng)
        if self.drawable and rng.random() < 0.9:
            cutout = self.painter.draw(self.drawable[rng.integers(len(self.drawable))], rng)
        else:
            cutout = self.bank.decoy(rng)
        return pasted_crop(self.bank, cutout, augment.log_uniform(rng, 16, 64), rng)

    def _pictures(self, crops: list[Crop], rng: Generator) -> Tensor:
        pictures = (as_photographed(crop.picture, self.settings.corrupted, rng) for crop in crops)
        return torch.cat([ops.resize(torch.from_numpy(p)[None], CROP, CROP) for p in pictures])

    def batch(self, rng: Generator) -> Batch:
        count = self.run.recipe.schedule.batch
        codes = rng.choice(list(self.signs), max(1, int(count * self.settings.own_signs))).tolist()
        crops = [self._own_sign(code, rng) for code in codes]
        crops += [self._other(rng) for _ in range(count - len(codes))]
        rehearsed = self.settings.rehearsed * bool(len(self.exemplars))
        first, second = rng.integers(max(1, len(self.exemplars)), size=(2, rehearsed))
        # Blends of two exemplars stand in for the many signs that lie between them.
        share = torch.from_numpy(rng.uniform(-0.5, 0.5, (rehearsed, 1)).clip(0)).float()
        return {
            "crops": self._pictures(crops, rng),
            "labels": torch.tensor([self._label(code) for code in codes]),
            "exemplars": self.exemplars[first].lerp(self.exemplars[second], share),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        crops, labels = ops.normalise(batch["crops"], self.config.preprocessing), batch["labels"]
        before, after = learner(crops, batch["exemplars"])
        own, rest = slice(len(labels)), slice(len(labels), None)
        drift = F.cross_entropy(after[rest], before[rest].softmax(1), reduction="none")
        on_crops, on_exemplars = drift.tensor_split([len(crops) - len(labels)])
        rehearsal = sum(part.mean() for part in (on_crops, on_exemplars) if len(part))
        return F.cross_entropy(after[own], labels) + self.settings.rehearsal_weight * rehearsal

    def validate(self, learner: nn.Module) -> dict[str, float]:
        held = [
            with_surroundings(load(scene.path), box, code)
            for scene in self.bank.val_scenes
            for box, code in zip(scene.boxes, scene.labels, strict=True)
            if code in self.class_of
        ]
        if not held:
            return {"accuracy": 0.0}
        crops = torch.stack([reader_view(crop) for crop in held]).to(device_of(learner))
        none = self.exemplars[:0].to(crops.device)
        answers = learner(ops.normalise(crops, self.config.preprocessing), none)[1].argmax(1)
        right = answers.cpu() == torch.tensor([self._label(crop.code) for crop in held])
        return {"accuracy": float(right.float().mean())}

    @torch.no_grad()
    def finish(self, network: nn.Module) -> None:
        assert isinstance(network, SignsFast)
        reader, tuned = network.reader, self.tuned
        reader.classify.weight[tuned.rows] += tuned.correction.weight
        reader.classify.bias[tuned.rows] += tuned.correction.bias
        rng, kept = np.random.default_rng(0), [self.exemplars]
        for code in self.class_of:
            crops = self._pictures([self._own_sign(code, rng) for _ in range(96)], rng)
            crops = ops.normalise(crops.to(device_of(reader)), self.config.preprocessing)
            kept.append(far_apart(reader.embed(crops).float().cpu(), KEPT_PER_CLASS))
        network.exemplars = torch.cat(kept)

    def review(self, folder: Path) -> None:
        def spelt(scenes: list[BoxedPicture]) -> list[BoxedPicture]:
            return [
                replace(s, labels=tuple(self.class_of.get(code, code) for code in s.labels))
                for s in scenes
            ]

        splits = {"validation": spelt(self.bank.val_scenes), "training": spelt(self.bank.scenes)}
        print(review_tuning(self.start, folder, splits, folder.parent / "mistakes.jpg"))
