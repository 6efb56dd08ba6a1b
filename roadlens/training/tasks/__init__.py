"""What the loop needs to know about each kind of model."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import timm
from numpy.random import Generator
from torch import Tensor, nn

from roadlens.errors import DataError
from roadlens.training.recipe import Recipe
from zoo import registry
from zoo.store.config import About, ModelConfig, Preprocessing, Task, read_config
from zoo.store.folder import read_weights
from zoo.store.sources import locate

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Run:
    """The training of one stage of a recipe."""

    recipe: Recipe
    data: Path
    runs: Path  # holds one folder per run, and a cache that they share
    last: bool = True  # the last stage gives the recipe's model

    @property
    def folder(self) -> Path:
        name = self.recipe.name
        return self.runs / (name if self.last else f"{name}.{self.recipe.stage}")

    @property
    def cache(self) -> Path:
        return self.runs / "cache"

    def earlier(self) -> list["Run"]:
        return [Run(stage, self.data, self.runs, last=False) for stage in self.recipe.earlier]

    def model(self, name: str) -> str:
        """Where a model named by the recipe is: among the runs if it is a stage or a need."""
        folders = {need: self.runs / need for need in self.recipe.needs}
        folders |= {str(run.recipe.stage): run.folder for run in self.earlier()}
        return str(folders[name] / "model") if name in folders else name

    def about(self) -> About:
        """The card's prose. A fine-tuned model keeps the terms and credits of the one it began as."""
        own, start = self.recipe.about, self.recipe.start
        if not start:
            return own
        base = read_config(locate(self.model(start))).about
        added = "" if own.terms in base.terms else own.terms
        inherited = {
            "summary": own.summary or f"Fine-tuned from {Path(start).name}.",
            "terms": own.terms if base.terms in own.terms else f"{base.terms} {added}".strip(),
            "credits": list(dict.fromkeys(own.credits + base.credits)),
            "base_model": own.base_model or base.base_model,
        }
        return own.model_copy(update=inherited)

    def check_start(self) -> None:
        start, own = self.recipe.start, self.recipe.architecture
        if start and (theirs := read_config(locate(self.model(start))).architecture) != own:
            raise DataError(f"start names {start}, whose architecture is {theirs}, not {own}.")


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
