"""One stage of a recipe, with where it reads and writes."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from roadlens.errors import DataError
from roadlens.training.recipe import Recipe
from zoo.store.config import About, read_config
from zoo.store.sources import locate


@dataclass(frozen=True)
class Run:
    """The training of one stage of a recipe."""

    recipe: Recipe
    data: Path
    runs: Path  # holds one folder per run, and a cache that they share
    last: bool = True  # the last stage gives the recipe's model
    workers: int = 0  # processes that make samples
    # What is slow to prepare, left for the later stages and variants of the same command.
    prepared: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def folder(self) -> Path:
        name = self.recipe.name
        return self.runs / (name if self.last else f"{name}.{self.recipe.stage}")

    @property
    def cache(self) -> Path:
        return self.runs / "cache"

    def earlier(self) -> list["Run"]:
        return [replace(self, recipe=stage, last=False) for stage in self.recipe.earlier]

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
