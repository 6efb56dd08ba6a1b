"""The state of a run in one file, which is replaced whole or not at all."""

import math
import pickle
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from roadlens.errors import DataError
from roadlens.training.tasks import TrainingTask
from zoo.store.config import ModelConfig

FORMAT_VERSION = 1


@dataclass
class Progress:
    step: int = 0
    losses: list[float] = field(default_factory=list)
    validations: list[dict[str, float]] = field(default_factory=list)
    best_score: float = -math.inf
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)


def network_identity(config: ModelConfig) -> dict[str, Any]:
    return config.model_dump(include={"architecture", "options", "classes"})


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
        raise DataError(f"{path} is cut off or damaged: delete it to train afresh.") from None
    if state["format_version"] > FORMAT_VERSION:
        raise DataError(f"{path} is from a later RoadLens: upgrade to resume it.")
    return state


class Checkpoint:
    def __init__(self, task: TrainingTask, learner: nn.Module, optimizer: Any) -> None:
        self.path = task.run.folder / "checkpoint.pt"
        self.learner, self.optimizer = learner, optimizer
        self.identity = network_identity(task.config)
        self.saved = time.monotonic()

    def save(self, progress: Progress) -> None:
        state = {
            "format_version": FORMAT_VERSION,
            "identity": self.identity,
            "weights": self.learner.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.optimizer.scaler and self.optimizer.scaler.state_dict(),  # of fp16
            "progress": vars(progress),
        }
        partial = self.path.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self.path)
        self.saved = time.monotonic()

    def load(self) -> Progress:
        if not self.path.exists():
            return Progress()
        state = read_checkpoint(self.path)
        try:
            self.learner.load_state_dict(state["weights"])
            self.optimizer.load_state_dict(state["optimizer"])
        except (RuntimeError, ValueError):
            raise DataError(
                f"{self.path} is from a recipe that trained other parts: "
                "resume it with that recipe, or choose another --out."
            ) from None
        if self.optimizer.scaler and state.get("scaler"):
            self.optimizer.scaler.load_state_dict(state["scaler"])
        return Progress(**state["progress"])
