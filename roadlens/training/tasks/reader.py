"""Training the reader on crops as the finder would cut them, and on the finder's false alarms."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_iou

from modeling.signs_fast import CROP, SignsFast
from roadlens.datasets.boxes import BoxedPicture
from roadlens.signs import UNKNOWN, family, split_number
from roadlens.signs.names import Label
from roadlens.training.engine.parallel import in_threads
from roadlens.training.recipe import checked
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.cutouts import BOARD, NOT_A_SIGN, SOME_SIGN
from roadlens.training.synthesis.reader_crops import (
    Crop,
    as_photographed,
    loose_crop,
    pasted_crop,
    real_crop,
    with_surroundings,
)
from roadlens.training.synthesis.sign_bank import BankSettings, draw_index, is_sign, load, sign_bank
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from roadlens.training.tasks.finder import looker
from zoo.predictors.sign_search import find
from zoo.runtime import ops
from zoo.runtime.devices import choose_device
from zoo.store.config import Ranges, read_config
from zoo.store.folder import read_weights
from zoo.store.sources import locate

REVIEWED_SIDE = 13  # px; below it, `more_signs` does not say which boxes and alarms are signs
SMOOTHING = 0.02
# The belief in one class below which the model answers with the family.
THRESHOLD, NUMBER_THRESHOLD = 0.6, 0.8


class Settings(BankSettings):
    finder: str | None = None  # a trained finder; without one, that of the `start` model
    sizes: tuple[float, float] = (13, 64)  # of pasted signs, in px
    # Shares of a batch. The rest is pasted signs.
    negatives: float = 0.16  # real things that are no signs
    decoys: float = 0.03
    in_scenes: float = 0.05  # signs where they really stand


def reader_view(crop: Crop) -> Tensor:
    """The window around a crop's box, as prediction cuts it."""
    window = ops.crop_windows(torch.tensor(crop.box, dtype=torch.float32)[None])[0]
    return ops.cut(torch.from_numpy(crop.picture), window.int().tolist())


class ReaderTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        self.bank = bank = sign_bank(settings, run)
        super().__init__(run, "detector", bank.classes, sum(map(len, bank.real.values())))
        families = {code: str(family(code)) for code in bank.classes}
        self.config.families = {c: f for c, f in families.items() if f in bank.classes}
        self.config.thresholds = {
            code: NUMBER_THRESHOLD if split_number(code)[1] else THRESHOLD
            for code in self.config.families
        }
        if run.recipe.start:
            started = read_config(locate(run.model(run.recipe.start)))
            self.config.options = started.options | self.config.options
        self.config.input_ranges = self._finder_ranges()
        self._allowed: dict[str, np.ndarray] = {}
        self.in_scenes = [
            with_surroundings(bank.pixels(scene), box, code)
            for scene in bank.labelled
            for box, code in zip(scene.boxes, scene.labels, strict=True)
            if is_sign(code) and code != SOME_SIGN and self.allowed(code).any()
        ]
        if run.recipe.start:
            self.negatives, odds = self._false_alarms(self.network())
        else:  # the reader cannot yet tell a false alarm from a sign that nobody labelled
            self.negatives = self._boards()
            odds = np.ones(len(self.negatives))
        self.negative_odds = np.cumsum(odds)

    def origin(self) -> str | None:
        return self.settings.finder or super().origin()

    def _finder_ranges(self) -> Ranges:
        """The finder does not learn here, so what was measured for its 8-bit arithmetic holds."""
        source = self.origin()
        ranges = read_config(locate(self.run.model(source))).input_ranges if source else {}
        prefix = "finder." if self.settings.finder else ""
        named = {prefix + name: span for name, span in ranges.items()}
        return {name: span for name, span in named.items() if name.startswith("finder.")}

    def network(self) -> nn.Module:
        network = super().network()
        if self.settings.finder:
            weights = read_weights(locate(self.run.model(self.settings.finder)))
            network.get_submodule("finder").load_state_dict(weights)
        return network

    def learner(self, network: nn.Module) -> nn.Module:
        return network.get_submodule("reader")

    def allowed(self, code: str) -> np.ndarray:
        """Which of the reader's outputs are right for a label. The last is "not a sign"."""
        if code not in self._allowed:
            right = np.zeros(len(self.bank.classes) + 1, bool)
            if not is_sign(code):
                right[-1] = True
            elif (number := self.bank.label(code)) >= 0 and "#" not in code:
                right[number] = True
            else:
                right[:-1] = [Label(tuple(code.split())).allows(c) for c in self.bank.classes]
            self._allowed[code] = right
        return self._allowed[code]

    def _boards(self) -> list[Crop]:
        return [
            with_surroundings(self.bank.pixels(scene), box, code)
            for scene in self.bank.backgrounds
            for box, code in zip(scene.boxes, scene.labels, strict=True)
            if code == BOARD and (box[2:] - box[:2]).min() >= REVIEWED_SIDE
        ]

    @torch.no_grad()
    def _false_alarms(self, network: nn.Module) -> tuple[list[Crop], np.ndarray]:
        """What the finder marks that is no sign, with the odds of drawing each.

        Those that fool the reader too are drawn most. But most pictures hold signs that their
        labels leave out, which must not be taught as "not a sign": so outside the pictures in which
        every sign is boxed, an alarm that the reader is sure it can name is dropped.
        """
        network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        bank, finder = self.bank, network.get_submodule("finder")
        pictures = bank.scenes + bank.backgrounds
        marked = in_threads(lambda p: list(self._alarms_in(p, finder)), pictures, "false alarms")
        found = [
            (alarm, score, side, picture.path in bank.fully_boxed and alarm.code != BOARD)
            for picture, alarms in zip(pictures, marked, strict=True)
            for alarm, score, side in alarms
        ]
        if not found:
            return [], np.zeros(0)
        alarms = [alarm for alarm, *_ in found]
        scores, sides, surely_false = np.array([facts for _, *facts in found]).T
        chances = (
            self._logits(self.learner(network).to(choose_device(None)), alarms).softmax(1).numpy()
        )
        believed = 1 - chances[:, -1]
        is_named = (chances[:, :-1] * np.isin(bank.classes, UNKNOWN, invert=True)).max(1) > 0.8
        is_tiny = (sides < REVIEWED_SIDE) & (believed > 0.5)
        kept = (surely_false > 0) | ~(is_named | is_tiny)
        return alarms, (scores.clip(max=0.55) ** 2 + 0.3 * believed**2) * kept

    @torch.no_grad()
    def _alarms_in(
        self, scene: BoxedPicture, finder: nn.Module
    ) -> Iterator[tuple[Crop, float, float]]:
        """Each alarm with its score and its longer side."""
        picture, truth = self.bank.pixels(scene), torch.from_numpy(scene.boxes).float()
        boxes, scores = find(torch.from_numpy(picture)[None], looker(finder, self), 0.16)[0]
        judged = np.flatnonzero(scene.judged(boxes.numpy()))[:60]
        boxes, scores = boxes[judged], scores[judged]
        reviewed = (truth[:, 2:] - truth[:, :2]).amin(1) >= REVIEWED_SIDE
        boards = reviewed & torch.tensor([code == BOARD for code in scene.labels], dtype=torch.bool)
        touches = box_iou(boxes, truth) > 0.15
        for box, score, touched in zip(boxes.numpy(), scores.tolist(), touches, strict=True):
            if not (touched & ~boards).any():
                crop = with_surroundings(picture, box, BOARD if touched.any() else NOT_A_SIGN)
                yield crop, score, float((box[2:] - box[:2]).max())

    def _logits(self, reader: nn.Module, crops: Sequence[Crop]) -> Tensor:
        parts = torch.stack([reader_view(crop) for crop in crops]).split(512)
        device, preprocessing = device_of(reader), self.config.preprocessing
        return torch.cat(
            [reader(ops.normalise(x.to(device), preprocessing))[0].float().cpu() for x in parts]
        )

    def _crop(self, rng: Generator) -> Crop:
        settings, bank, kind = self.settings, self.bank, rng.random()
        if kind < settings.negatives and self.negatives:
            return real_crop(self.negatives[draw_index(self.negative_odds, rng)], rng)
        if kind > 1 - settings.in_scenes and self.in_scenes:
            return real_crop(self.in_scenes[rng.integers(len(self.in_scenes))], rng)
        size = augment.log_uniform(rng, *settings.sizes)
        if not 0 <= kind - settings.negatives < settings.decoys:
            return pasted_crop(bank, bank.sign(rng), size, rng)
        if rng.random() < 0.12:
            return loose_crop(bank, size, rng)
        return pasted_crop(bank, bank.decoy(rng), size, rng)

    def batch(self, rng: Generator) -> Batch:
        crops = [self._crop(rng) for _ in range(self.run.recipe.schedule.batch)]
        pictures = (as_photographed(crop.picture, self.settings.corrupted, rng) for crop in crops)
        return {
            "crops": torch.cat(
                [ops.resize(torch.from_numpy(p)[None], CROP, CROP) for p in pictures]
            ),
            "allowed": torch.from_numpy(np.stack([self.allowed(crop.code) for crop in crops])),
            "boxes": torch.from_numpy(np.stack([crop.fractions() for crop in crops])).float(),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        """Cross-entropy, in which a label that leaves several classes open is met by any of them."""
        crops, truth = batch["crops"], batch["boxes"]
        logits, boxes = learner(ops.normalise(crops, self.config.preprocessing))
        logs, allowed = F.log_softmax(logits.float(), 1), batch["allowed"]
        wrong = -logs.masked_fill(~allowed, -1e4).logsumexp(1) * allowed.any(1)
        misplaced = (boxes - truth).abs().sum(1) * ~allowed[:, -1]
        return wrong.mean() - SMOOTHING * logs.mean() + 3 * misplaced.mean()

    def validate(self, learner: nn.Module) -> dict[str, float]:
        held = [
            Crop(c.picture, np.array([0, 0, *c.picture.shape[1::-1]]), c.code)
            for c in self.bank.val_cutouts
        ]
        for scene in self.bank.val_scenes:
            boxed = zip(scene.boxes, scene.labels, strict=True)
            held += [with_surroundings(load(scene.path), box, code) for box, code in boxed]
        if not held:
            return {"accuracy": 0.0}
        answers = self._logits(learner, held).argmax(1).tolist()
        right = [self.allowed(crop.code)[n] for crop, n in zip(held, answers, strict=True)]
        return {"accuracy": float(np.mean(right))}

    @torch.no_grad()
    def finish(self, network: nn.Module) -> None:
        """Keep the embeddings of some training crops, as different from each other as can be."""
        assert isinstance(network, SignsFast)
        if not (count := len(network.exemplars)):
            return
        rng, device, embeddings = np.random.default_rng(0), device_of(network.reader), []
        for _ in range(12 * count // self.run.recipe.schedule.batch + 1):
            crops = ops.normalise(self.batch(rng)["crops"].to(device), self.config.preprocessing)
            embeddings.append(network.reader.embed(crops).float().cpu())
        network.exemplars = far_apart(torch.cat(embeddings), count)


def far_apart(points: Tensor, count: int) -> Tensor:
    """Farthest-point sampling by direction: each point chosen is the least like those before."""
    directions, chosen = F.normalize(points), [0]
    likeness = torch.full((len(points),), -1.0)
    while len(chosen) < count:
        likeness = torch.maximum(likeness, directions @ directions[chosen[-1]])
        chosen.append(int(likeness.argmin()))
    return points[chosen]
