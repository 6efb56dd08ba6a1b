"""Training YOLOv5s and its variants on small windows packed with signs."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.cluster.vq import kmeans
from torch import Tensor, nn

from modeling.yolo.loss import BoxLoss, yolo_loss
from roadlens.evaluation.boxes import Matches
from roadlens.training.recipe import checked
from roadlens.training.synthesis.sign_bank import SignBank
from roadlens.training.synthesis.windows import Window, WindowSettings, pasted_window, sign_windows
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from zoo.predictors.yolo import yolo_detect
from zoo.runtime import ops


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
        self.bank = SignBank(self.settings, run.data, run.cache)
        super().__init__(run, "detector", self.bank.classes, len(self.bank.scenes))
        rng = np.random.default_rng(run.recipe.seed)
        boxes = np.concatenate([self._targets(self._window(rng), 0)[:, 2:] for _ in range(200)])
        anchors = fit_anchors((boxes[:, 2:] - boxes[:, :2]).astype(float))
        self.config.options = {"anchors": anchors} | self.config.options
        self.anchors = torch.tensor(self.config.options["anchors"], dtype=torch.float32)
        self.validation = sign_windows(self.bank, self.settings)

    def _window(self, rng: Generator) -> Window:
        return pasted_window(self.bank, self.settings, rng)

    def _targets(self, window: Window, number: int) -> np.ndarray:
        rows = [
            [number, self.bank.label(code), *box]
            for box, code in zip(window.boxes, window.codes, strict=True)
            if code and (box[2:] - box[:2]).max() < 1.5 * self.settings.sizes[1]
        ]
        return np.array(rows, np.float32).reshape(-1, 6)

    def batch(self, rng: Generator) -> Batch:
        windows = [self._window(rng) for _ in range(self.run.recipe.schedule.batch)]
        targets = [self._targets(window, number) for number, window in enumerate(windows)]
        return {
            "pictures": torch.from_numpy(np.stack([window.picture for window in windows])),
            "targets": torch.from_numpy(np.concatenate(targets)),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        heads = learner(ops.normalise(batch["pictures"], self.config.preprocessing))
        anchors, settings = self.anchors.to(heads[0].device), self.settings
        return yolo_loss(heads, batch["targets"], anchors, settings.box_loss, settings.focal)

    def validate(self, learner: nn.Module) -> dict[str, float]:
        def run(pictures: Tensor) -> list[Tensor]:
            return list(learner(ops.normalise(pictures, self.config.preprocessing)))

        device, classes = device_of(learner), self.config.classes
        matches = Matches(classes)
        for window in self.validation:
            frames = torch.from_numpy(window.picture)[None].to(device)
            found = yolo_detect(frames, run, self.anchors.to(device), 0.01)[0]
            codes = [classes[label] for label in found.labels]
            matches.add(np.array(window.boxes), window.codes, found.boxes, codes, found.scores)
        figures = matches.figures()
        return {name: figures[name] for name in ("mAP50", "mAP50-95")}
