"""Training the finder: a centre heatmap with the loss of "Objects as Points", and a box per cell."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_iou

from modeling.signs_fast import STRIDE, finder_boxes
from modeling.yolo.loss import box_loss
from roadlens.training.recipe import checked
from roadlens.training.synthesis.cutouts import BOARD
from roadlens.training.synthesis.sign_bank import load, sign_bank
from roadlens.training.synthesis.windows import Window, WindowSettings, pasted_window
from roadlens.training.tasks import Batch, Run, TrainingTask, device_of
from zoo.predictors.sign_search import Look, find, with_peaks
from zoo.runtime import ops

Settings = WindowSettings


def looker(finder: nn.Module, task: TrainingTask) -> Look:
    """An eager finder in the form that `zoo.predictors.sign_search.find` calls."""
    return lambda x: with_peaks(finder(ops.normalise(x, task.config.preprocessing)))


class FinderTask(TrainingTask):
    def __init__(self, run: Run) -> None:
        self.settings = checked(Settings, run.recipe.data, "The recipe's [data]")
        self.bank = sign_bank(self.settings, run)
        super().__init__(run, "detector", ["sign"], len(self.bank.scenes))

    def _targets(self, window: Window) -> np.ndarray:
        """Per cell: heat, whether it counts as a negative, the box and the box's weight."""
        cells = self.settings.side // STRIDE
        target = np.zeros((7, cells, cells), np.float32)
        target[1] = window.fully_labelled
        middles = (np.arange(cells) + 0.5) * STRIDE
        smallest, largest = self.settings.sizes
        for box, code in zip(window.boxes, window.codes, strict=True):
            centre, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
            if not code or size.max() > 1.5 * largest:
                continue
            away = (middles - centre[:, None]) / np.maximum(size / 7, 3.5)[:, None]
            bump = np.exp(-(away[0] ** 2 + away[1, :, None] ** 2) / 2)
            inside = (centre >= 0).all() and (centre < self.settings.side).all()
            wanted = inside and code != BOARD and 0.8 * smallest <= size.max() <= 1.15 * largest
            target[1][bump > 0.01] = wanted  # the rest is neither wanted nor wrong
            if not wanted:
                continue
            bump /= bump.max()
            near = bump > np.maximum(target[0], 0.25)
            target[2:6, near] = box[:, None]
            target[6, near] = bump[near] / bump[near].sum()
            target[0] = np.maximum(target[0], bump)
        return target

    def batch(self, rng: Generator) -> Batch:
        count = self.run.recipe.schedule.batch
        windows = [pasted_window(self.bank, self.settings, rng) for _ in range(count)]
        return {
            "pictures": torch.from_numpy(np.stack([window.picture for window in windows])),
            "targets": torch.from_numpy(np.stack([self._targets(window) for window in windows])),
        }

    def loss(self, learner: nn.Module, batch: Batch) -> Tensor:
        pictures, target = batch["pictures"], batch["targets"]
        out = learner(ops.normalise(pictures, self.config.preprocessing))
        logit, heat, centres = out[:, 0], target[:, 0], target[:, 0] == 1
        chance = logit.sigmoid()
        missed = -F.logsigmoid(logit) * (1 - chance) ** 2 * centres
        false = -F.logsigmoid(-logit) * chance**2 * (1 - heat) ** 4 * target[:, 1]
        cells = torch.arange(out.shape[2], device=out.device)
        boxes = finder_boxes(out.permute(0, 2, 3, 1), *torch.meshgrid(cells, cells, indexing="xy"))
        misplaced = box_loss(boxes, target[:, 2:6].permute(0, 2, 3, 1), "ciou") * target[:, 6]
        return (missed.sum() + false.sum() + 2 * misplaced.sum()) / centres.sum().clamp(min=1)

    def validate(self, learner: nn.Module) -> dict[str, float]:
        """The share of signs found among the 10 best candidates of a scene, and how exactly."""
        best = []
        for scene in self.bank.val_scenes:
            frames = torch.from_numpy(load(scene.path))[None].to(device_of(learner))
            boxes = find(frames, looker(learner, self), 0.05)[0][0][:10].cpu()
            overlaps = box_iou(torch.from_numpy(scene.boxes), boxes)
            best.append(F.pad(overlaps, (0, 1)).amax(1))
        ious = torch.cat(best)
        return {"mean IoU": float(ious.mean()), "recall": float((ious > 0.5).float().mean())}
