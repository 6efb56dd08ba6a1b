"""Training the reader on crops as the finder would cut them, and on the finder's false alarms."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_iou
from tqdm import tqdm

from modeling.signs_fast import CROP, MARGIN
from roadlens.media.photo import Picture
from roadlens.signs import family
from roadlens.training.recipe import checked
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.cutouts import Cutout, paste, random_pose
from roadlens.training.synthesis.sign_bank import BankSettings, SignBank, load
from roadlens.training.synthesis.windows import degrade, lit, mount
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from roadlens.training.tasks.finder import looker
from zoo.predictors.sign_search import find
from zoo.runtime import ops
from zoo.store.config import Ranges, read_config
from zoo.store.folder import read_weights
from zoo.store.sources import locate

Sample = tuple[Picture, int, np.ndarray]  # crop, label, box as fractions of the crop
NO_BOX = np.zeros(4)
REVIEWED_SIDE = 12  # px; from this size up, `more_signs` is taken to list every sign


class Settings(BankSettings):
    finder: str | None = None  # a trained finder; without one, that of the `start` model
    negatives: float = 0.16
    captions: float = 0.0  # the share of crops that are running text
    sizes: tuple[float, float] = (13, 64)


@dataclass(frozen=True)
class Spot:
    """A place in a real picture, with as much again around it."""

    surround: Picture
    box: np.ndarray
    label: int
    doubtful: bool = False  # a false alarm by labels that may be incomplete


def spot(picture: Picture, box: np.ndarray, label: int, doubtful: bool = False) -> Spot:
    size = box[2:] - box[:2]
    window = np.concatenate([box[:2] - size / 2, box[2:] + size / 2]).round().astype(int)
    side = int(np.clip(2 * size.max(), 16, 128))
    surround = ops.cut(torch.from_numpy(picture), window.tolist(), side).numpy().copy()
    scale = side / np.tile(window[2:] - window[:2], 2)
    return Spot(surround, (box - np.tile(window[:2], 2)) * scale, label, doubtful)


def jittered_window(box: np.ndarray, rng: Generator) -> np.ndarray:
    """The window that the reader would get if the finder's box were a little off."""
    error = rng.normal(0, rng.choice([0.02, 0.04, 0.075]), 4)
    size = box[2:] - box[:2]
    centre = (box[:2] + box[2:]) / 2 + error[:2] * size
    half = np.maximum(size * np.exp(1.3 * error[2:] + rng.normal(0, 0.04)) * MARGIN / 2, 2)
    return np.concatenate([centre - half, centre + half]).round().astype(int)


def fractions(box: np.ndarray, window: np.ndarray) -> np.ndarray:
    return (box - np.tile(window[:2], 2)) / np.tile(window[2:] - window[:2], 2)


def tight_crop(picture: Picture) -> Tensor:
    """The reader's view of a picture that a sign fills."""
    window = ops.crop_windows(torch.tensor([[0.0, 0, picture.shape[1], picture.shape[0]]]))
    return ops.cut(torch.from_numpy(picture), window[0].int().tolist())


class ReaderTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        self.bank = bank = SignBank(self.settings, run.data, run.cache)
        super().__init__(run, "detector", bank.classes, sum(map(len, bank.real.values())))
        families = {code: str(family(code)) for code in bank.classes}
        self.config.families = {c: f for c, f in families.items() if f in bank.classes}
        self.config.input_ranges = self._finder_ranges()
        self.nothing = len(bank.classes)
        self.signs = [
            spot(bank.pixels(scene), box, bank.label(code))
            for scene in bank.labelled
            for box, code in zip(scene.boxes, scene.labels, strict=True)
            if bank.label(code) >= 0
        ]
        self.alarms, self.alarm_odds = self._false_alarms(self.network())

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

    @torch.no_grad()
    def _false_alarms(self, network: nn.Module) -> tuple[list[Spot], np.ndarray]:
        """Those that the finder is surest of are drawn most, and those that fool the reader too."""
        network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        look, bank = looker(network.get_submodule("finder"), self), self.bank
        reviewed = REVIEWED_SIDE if self.settings.more_signs else np.inf
        alarms, scored = [], []
        for scene in tqdm(bank.scenes + bank.backgrounds, "false alarms", mininterval=2):
            picture, truth = bank.pixels(scene), scene.boxes
            boxes, scores = find(torch.from_numpy(picture)[None], look, 0.2, most=60)[0]
            overlap = F.pad(box_iou(boxes, torch.from_numpy(truth)), (0, 1)).amax(1)
            for box, score in zip(boxes[overlap < 0.2], scores[overlap < 0.2], strict=True):
                doubtful = score > 0.35 and (box[2:] - box[:2]).max() < reviewed
                alarms.append(spot(picture, box.numpy(), self.nothing, bool(doubtful)))
                scored.append(min(float(score), 0.55))
        odds = np.array(scored) ** 3
        if self.settings.more_signs and self.run.recipe.start and alarms:
            odds += np.array(scored) * self._believed(network.get_submodule("reader"), alarms) ** 2
        return alarms, np.cumsum(odds)

    def _believed(self, reader: nn.Module, places: list[Spot]) -> np.ndarray:
        """How likely the reader finds it that each is a sign."""
        windows = ops.crop_windows(torch.tensor(np.stack([p.box for p in places]))).int().tolist()
        crops = [
            ops.cut(torch.from_numpy(p.surround), w) for p, w in zip(places, windows, strict=True)
        ]
        return 1 - self._logits(reader, crops).softmax(1)[:, -1].numpy()

    def _logits(self, reader: nn.Module, crops: list[Tensor]) -> Tensor:
        parts = torch.stack(crops).to(device_of(reader)).split(128)
        return torch.cat(
            [reader(ops.normalise(x, self.config.preprocessing))[0].cpu() for x in parts]
        )

    def _from_spot(self, place: Spot, rng: Generator) -> Sample:
        window = jittered_window(place.box, rng)
        x1, y1, x2, y2 = window.clip(0)
        picture = augment.recolour(np.ascontiguousarray(place.surround[y1:y2, x1:x2]), 0.8, rng)
        if place.label == self.nothing:
            return np.ascontiguousarray(picture[:, :: rng.choice([1, -1])]), place.label, NO_BOX
        return picture, place.label, fractions(place.box, window)

    def _pasted(self, cutout: Cutout, rng: Generator) -> Sample:
        size = augment.log_uniform(rng, *self.settings.sizes)
        if not cutout.drawn:
            size = min(len(cutout.picture), 64 if rng.random() < 0.6 else 1.3 * size)
        pose = random_pose(cutout, max(size, 8), rng)
        box = pose.box
        window = jittered_window(box, rng)
        pose = pose.moved(-window[0], -window[1])
        width, height = (window[2:] - window[:2]).tolist()
        canvas = self.bank.patch(width, height, rng)
        if rng.random() < 0.15:  # a neighbour on the same pole or gantry
            other = self.bank.sign(rng)
            step = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])[rng.integers(4)] * size * 1.05
            beside = random_pose(other, size, rng).moved(*(step - window[:2]))
            paste(canvas, lit(other, rng), beside, other.shape)
        if not cutout.drawn and rng.random() < 0.3:  # it fills the picture
            paste(canvas, lit(cutout, rng), pose, None)
        else:
            mount(canvas, cutout, pose, rng)
        _hide_a_little(canvas, rng)
        label = self.bank.label(cutout.code) if cutout.code else self.nothing
        return canvas, label, fractions(box, window) if cutout.code else NO_BOX

    def batch(self, rng: Generator) -> Batch:
        crops, labels, boxes, doubts = [], [], [], []
        negatives = self.settings.negatives * bool(self.alarms)
        for kind in rng.random(self.run.recipe.schedule.batch):
            doubtful = False
            if kind < negatives:
                place = self.alarms[
                    self.alarm_odds.searchsorted(rng.random() * self.alarm_odds[-1])
                ]
                (picture, label, box), doubtful = self._from_spot(place, rng), place.doubtful
            elif kind < negatives + 0.03 and self.bank.painter:
                picture, label, box = self._pasted(self.bank.painter.decoy(rng), rng)
            elif kind < negatives + 0.03 + self.settings.captions and self.bank.painter:
                side = int(augment.log_uniform(rng, 14, 70))
                picture = self.bank.patch(int(side * rng.uniform(0.7, 1.3)), side, rng)
                self.bank.painter.caption(picture, rng)
                picture, label, box = augment.recolour(picture, 0.8, rng), self.nothing, NO_BOX
            elif kind > 0.95 and self.signs:
                picture, label, box = self._from_spot(
                    self.signs[rng.integers(len(self.signs))], rng
                )
            else:
                picture, label, box = self._pasted(self.bank.sign(rng), rng)
            if self.settings.spoilt and rng.random() < self.settings.spoilt:
                picture = augment.spoil(picture, len(picture) / MARGIN, rng)
            picture = degrade(picture, 0.8 if len(picture) > 22 else 0.4, rng)
            crops.append(ops.resize(torch.from_numpy(picture)[None], CROP, CROP)[0])
            labels.append(label)
            boxes.append(box)
            doubts.append(doubtful)
        return {
            "crops": torch.stack(crops),
            "labels": torch.tensor(labels),
            "boxes": torch.from_numpy(np.stack(boxes)).float(),
            "doubtful": torch.tensor(doubts),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        logits, boxes = learner(ops.normalise(batch["crops"], self.config.preprocessing))
        labels = batch["labels"]
        wrong = F.cross_entropy(
            logits, labels, reduction="none", label_smoothing=0.02, ignore_index=-1
        )
        # Backgrounds hold real signs that nobody labelled. They must not be taught as "not a sign".
        unlabelled = batch["doubtful"] & (logits.detach().softmax(1)[:, -1] < 0.15)
        misplaced = (boxes - batch["boxes"]).abs().sum(1) * (labels != self.nothing)
        return (wrong * ~unlabelled).mean() + 3 * misplaced.mean()

    def validate(self, learner: nn.Module) -> dict[str, float]:
        bank = self.bank
        held = [(tight_crop(cutout.picture), cutout.code) for cutout in bank.val_cutouts]
        for scene in bank.val_scenes:
            windows = ops.crop_windows(torch.from_numpy(scene.boxes)).int().tolist()
            frame = torch.from_numpy(load(scene.path))
            held += [(ops.cut(frame, w), c) for w, c in zip(windows, scene.labels, strict=True)]
        if not held:
            return {"accuracy": 0.0}
        answers = self._logits(learner, [crop for crop, _ in held]).argmax(1)
        right = answers == torch.tensor([bank.label(code) for _, code in held])
        return {"accuracy": float(right.float().mean())}


def _hide_a_little(canvas: Picture, rng: Generator) -> None:
    """At times a branch or pole in front, or the picture's edge cutting the sign."""
    height, width = canvas.shape[:2]
    chance = rng.random()
    if chance < 0.07:
        start, end = (rng.uniform(-0.2, 1.2, (2, 2)) * (width, height)).astype(int).tolist()
        colour = (rng.uniform(20, 150) * rng.uniform(0.7, 1, 3)).tolist()
        cv2.line(
            canvas, start, end, colour, max(1, int(height * rng.uniform(0, 0.09))), cv2.LINE_AA
        )
    elif chance < 0.13:
        turned = np.rot90(canvas, int(rng.integers(4)))
        edge = int(len(turned) * rng.uniform(0.08, 0.26))
        turned[:edge] = turned[edge]
