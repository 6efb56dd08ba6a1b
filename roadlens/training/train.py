"""From a recipe to a model folder."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from accelerate import Accelerator

from roadlens.datasets.files import mark_as_output
from roadlens.errors import DataError
from roadlens.training.history.folders import claim, is_finished
from roadlens.training.history.provenance import identity, training_record
from roadlens.training.loop import fit, make_accelerator
from roadlens.training.recipe import Recipe, checked, load_recipe
from roadlens.training.tasks import Run
from zoo.store.cards import write_card
from zoo.store.config import read_config, write_config


def train(recipe: Recipe, data: Path, runs: Path, workers: int = 0) -> Path:
    """Train what the recipe needs, then its stages in order. Only what is out of date is trained."""
    if not data.is_dir():
        raise DataError(f"The data folder {data} does not exist.")
    last = Run(recipe, data, runs)
    stages = [*last.earlier(), last]
    settings = [_settings(run.recipe) for run in stages]  # a misspelt key is found before any step
    for name in dict.fromkeys(name for run in stages for name in run.recipe.needs):
        train(load_recipe(name), data, runs, workers)
    accelerator = make_accelerator()
    for run, own in zip(stages, settings, strict=True):
        _train_stage(run, own, accelerator, workers)
    return last.folder / "model"


def _task_module(recipe: Recipe) -> ModuleType:
    return import_module(f"roadlens.training.tasks.{recipe.task}")


def _settings(recipe: Recipe) -> dict[str, Any]:
    """The recipe's `[data]`, with its task's defaults."""
    if not (kind := getattr(_task_module(recipe), "Settings", None)):
        return {"scenes": ["."]} | recipe.data
    return dict(checked(kind, recipe.data, "The recipe's [data]").model_dump(mode="json"))


def _train_stage(
    run: Run, settings: dict[str, Any], accelerator: Accelerator, workers: int
) -> None:
    recipe, folder = run.recipe, run.folder / "model"
    with accelerator.main_process_first():  # which readies the folder and the cache for the others
        made_from = identity(run, settings, accelerator.num_processes)
        if accelerator.is_main_process:
            mark_as_output(run.cache, run.runs / "replaced")
            if news := claim(run, made_from):
                print(news, file=sys.stderr)
            mark_as_output(run.folder)
        if is_finished(run.folder):
            if accelerator.is_main_process:
                print(f"{folder} is already trained by this recipe on this data.", file=sys.stderr)
                config = read_config(folder).model_copy(update={"about": recipe.about})
                write_config(config, folder)  # the card's prose may have changed
                write_card(config, folder, recipe.name)
            return
        task = getattr(_task_module(recipe), f"{recipe.task.title()}Task")(run)
    task.config.training |= training_record(run, made_from)
    fit(task, accelerator, workers)
    if accelerator.is_main_process:
        write_card(task.config, folder, recipe.name)
    accelerator.wait_for_everyone()
