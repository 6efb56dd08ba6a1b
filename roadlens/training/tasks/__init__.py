"""What the loop needs to know about each kind of model."""

import math
from abc import ABC, abstractmethod
from pathlib import Path

import timm
from numpy.random import Generator
from torch import Tensor, nn

from roadlens.errors import DataError
from roadlens.training.run import Run
from zoo import registry
from zoo.store.config import ModelConfig, Preprocessing, Task, read_config
from zoo.store.folder import read_weights
from zoo.store.sources import locate

__all__ = ["Batch", "Run", "TrainingTask", "device_of", "part"]
Batch = dict[str, Tensor]


class TrainingTask(ABC):
    def __init__(self, run: Run, task: Task, classes: list[str], pictures: int) -> None:
        self.run, recipe = run, run.recipe
        self.pictures = pictures  # in an epoch
        self.config = ModelConfig(
            task=task,
            architecture=recipe.architecture,
            options=recipe.options,
            classes=classes,
            preprocessing=self._preprocessing(),
            about=run.about(),
        )

    def origin(self) -> str | None:
        """The trained model whose scaling of the input this one keeps."""
        return self.run.recipe.start

    def _preprocessing(self) -> Preprocessing:
        own = self.run.recipe.preprocessing
        if not (origin := self.origin()):
            return own
        theirs = read_config(locate(self.run.model(origin))).preprocessing
        unset = {"mean", "std"} - own.model_fields_set
        return own.model_copy(update={key: getattr(theirs, key) for key in unset})

    def network(self) -> nn.Module:
        """The whole network as training starts."""
        recipe, network = self.run.recipe, registry.build(self.config)
        if recipe.start:
            stored = registry.architecture(self.config).stored
            self._load_start(network.get_submodule(stored), recipe.start)
        elif recipe.backbone:
            backbone = timm.create_model(f"hf-hub:{recipe.backbone}", pretrained=True)
            network.start_from(backbone)  # type: ignore[operator]
        return network

    def _load_start(self, network: nn.Module, start: str) -> None:
        own, stored = network.state_dict(), read_weights(locate(self.run.model(start)))
        fitting = {k: v for k, v in stored.items() if k in own and v.shape == own[k].shape}
        if len(fitting) < len(own) / 2:
            raise DataError(f"Few weights of {start} fit this network: use the same [options].")
        network.load_state_dict(own | fitting)  # layers sized by the classes start afresh

    def length(self, processes: int) -> tuple[int, int]:
        """The steps of the run, and of an epoch."""
        schedule = self.run.recipe.schedule
        per_epoch = math.ceil(self.pictures / (schedule.batch * processes))
        return schedule.steps or schedule.epochs * per_epoch, per_epoch

    def learner(self, network: nn.Module) -> nn.Module:
        """The part that `loss` and `validate` are given."""
        return network

    @abstractmethod
    def batch(self, rng: Generator) -> Batch:
        """One batch, decided by the generator alone."""

    @abstractmethod
    def loss(self, learner: nn.Module, batch: Batch) -> Tensor: ...

    @abstractmethod
    def validate(self, learner: nn.Module) -> dict[str, float]:
        """Figures on validation data. The checkpoint with the highest first figure is kept."""

    def finish(self, network: nn.Module) -> None:  # noqa: B027
        """Last touches to the chosen checkpoint."""

    def review(self, folder: Path) -> None:  # noqa: B027
        """Tell the user how the saved model in this folder does."""


def device_of(network: nn.Module) -> str:
    return str(next(network.parameters()).device)


def part(network: nn.Module, name: str, key: str) -> nn.Module:
    """The module that a recipe names under `key`."""
    try:
        return network.get_submodule(name)
    except AttributeError:
        raise DataError(f"{key} names {name!r}, which the network lacks.") from None
