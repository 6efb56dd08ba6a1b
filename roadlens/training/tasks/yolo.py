"""Training YOLOv5s and its variants on windows of real scenes, with signs pasted in."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from scipy.cluster.vq import kmeans
from torch import Tensor, nn

from modeling.yolo.loss import NO_OBJECT, BoxLoss, yolo_loss
from roadlens.evaluation.boxes import Matches
from roadlens.training.recipe import checked
from roadlens.training.synthesis.sign_bank import load, sign_bank
from roadlens.training.synthesis.windows import Window, WindowSettings, pasted_window, sign_windows
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from zoo.predictors.yolo import yolo_detect
from zoo.runtime import ops
from zoo.store.config import read_config
from zoo.store.sources import locate

OWN_OBJECTS = 24  # the most that a window's scene may add to the pasted ones
WHOLE_SCENES = 24  # to validate on
AT_ONCE = 32  # windows, in validation


class Settings(WindowSettings):
    box_loss: BoxLoss = "ciou"
    focal: bool = True


def fit_anchors(sizes: np.ndarray) -> list[list[float]]:
    """Nine (width, height) by k-means on log sizes, smallest first."""
    logs = np.log(sizes)
    start = np.quantile(logs, np.linspace(0.05, 0.95, 9), axis=0)
    centres = kmeans(logs, start)[0]
    anchors = np.exp(centres if len(centres) == 9 else start)
    return anchors[anchors.prod(1).argsort()].round(1).tolist()


class YoloTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        self.bank = sign_bank(self.settings, run)
        super().__init__(run, "detector", self.bank.classes, len(self.bank.scenes))
        rng = np.random.default_rng(run.recipe.seed)
        targets = np.concatenate([self._targets(self._window(rng)) for _ in range(200)])
        boxes = targets[targets[:, 0] != NO_OBJECT, 1:]
        anchors = fit_anchors((boxes[:, 2:] - boxes[:, :2]).astype(float))
        self.config.options = {"anchors": anchors} | self._inherited() | self.config.options
        self.anchors = torch.tensor(self.config.options["anchors"], dtype=torch.float32)
        self.validation = sign_windows(self.bank, self.settings)

    def _inherited(self) -> dict[str, Any]:
        """The options of the `start` model without which its weights would not fit."""
        start = self.run.recipe.start
        theirs = read_config(locate(self.run.model(start))).options if start else {}
        return {
            name: theirs[name] for name in ("gate_norm", "width", "reduction") if name in theirs
        }

    def _window(self, rng: Generator) -> Window:
        return pasted_window(self.bank, self.settings, rng)

    def _targets(self, window: Window) -> np.ndarray:
        """A fixed number of rows, each a class and a box."""
        rows = [
            [self.bank.label(code), *box]
            for box, code in zip(window.boxes, window.codes, strict=True)
            if code and (box[2:] - box[:2]).max() < 1.5 * self.settings.sizes[1]
        ]
        most = self.settings.pasted[1] + OWN_OBJECTS
        return np.array((rows + [[NO_OBJECT, 0, 0, 1, 1]] * most)[:most], np.float32)

    def batch(self, rng: Generator) -> Batch:
        windows = [self._window(rng) for _ in range(self.run.recipe.schedule.batch)]
        return {
            "pictures": torch.from_numpy(np.stack([window.picture for window in windows])),
            "targets": torch.from_numpy(np.stack([self._targets(window) for window in windows])),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        settings, anchors = self.settings, self.anchors.to(batch["targets"].device)
        heads = learner(ops.normalise(batch["pictures"], self.config.preprocessing))
        return yolo_loss(heads, batch["targets"], anchors, settings.box_loss, settings.focal)

    def validate(self, learner: nn.Module) -> dict[str, float]:
        """On windows around many signs, and on whole scenes, where false boxes show."""
        device, classes = device_of(learner), self.config.classes

        def run(pictures: Tensor) -> list[Tensor]:
            heads = learner(ops.normalise(pictures.to(device), self.config.preprocessing))
            return [head.cpu() for head in heads]

        def figures(groups: Iterable[Sequence[Window]]) -> dict[str, float]:
            matches = Matches(classes)
            for windows in groups:
                frames = torch.from_numpy(np.stack([window.picture for window in windows]))
                answers = yolo_detect(frames, run, self.anchors, 0.01)
                for window, found in zip(windows, answers, strict=True):
                    truth = np.reshape(window.boxes, (-1, 4))
                    wanted = [self.bank.class_of(code) for code in window.codes]
                    codes = [classes[label] for label in found.labels]
                    matches.add(truth, wanted, found.boxes, codes, found.scores)
            return matches.figures()

        held, scenes = self.validation, self.bank.val_scenes[:WHOLE_SCENES]
        near = figures(held[start : start + AT_ONCE] for start in range(0, len(held), AT_ONCE))
        whole = figures([Window(load(s.path), list(s.boxes), list(s.labels))] for s in scenes)
        return {
            "mAP50-95": near["mAP50-95"],
            "mAP50": near["mAP50"],
            **{f"{name} on scenes": whole[name] for name in ("mAP50", "precision", "recall")},
        }
