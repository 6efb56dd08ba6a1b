"""From a recipe to a model folder."""

import logging
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from accelerate import Accelerator

from roadlens.datasets.files import mark_as_output
from roadlens.errors import DataError
from roadlens.training.history.folders import claim, is_trained, write_identity
from roadlens.training.history.provenance import identity, training_record
from roadlens.training.loop import fit, make_accelerator
from roadlens.training.recipe import Recipe, checked, load_recipe
from roadlens.training.tasks import Run
from zoo.store.cards import write_card
from zoo.store.config import read_config, write_config

log = logging.getLogger("roadlens.training")


def train(
    recipe: Recipe,
    data: Path,
    runs: Path,
    workers: int = 0,
    device: str | None = None,
    prepared: dict[str, Any] | None = None,
) -> Path:
    """Train what the recipe needs, then its stages in order. Only what is out of date is trained.

    Calls on the same data may share one `prepared`, which starts empty.
    """
    if not data.is_dir():
        raise DataError(f"The data folder {data} does not exist.")
    last = Run(recipe, data, runs, workers=workers, prepared={} if prepared is None else prepared)
    stages = [*last.earlier(), last]
    settings = [_settings(run.recipe) for run in stages]  # a misspelt key is found before any step
    for name in dict.fromkeys(name for run in stages for name in run.recipe.needs):
        train(load_recipe(name), data, runs, workers, device)
    accelerator = make_accelerator(device)
    for run, own in zip(stages, settings, strict=True):
        _train_stage(run, own, accelerator)
    return last.folder / "model"


def _task_module(recipe: Recipe) -> ModuleType:
    return import_module(f"roadlens.training.tasks.{recipe.task}")


def _settings(recipe: Recipe) -> dict[str, Any]:
    """The recipe's `[data]`, with its task's defaults."""
    if not (kind := getattr(_task_module(recipe), "Settings", None)):
        return {"scenes": ["."]} | recipe.data
    return dict(checked(kind, recipe.data, "The recipe's [data]").model_dump(mode="json"))


def _train_stage(run: Run, settings: dict[str, Any], accelerator: Accelerator) -> None:
    recipe, folder, main = run.recipe, run.folder / "model", accelerator.is_main_process
    with accelerator.main_process_first():  # which readies the folder and the cache for the others
        run.check_start()
        mark_as_output(run.cache)
        made_from, task = identity(run, settings, accelerator.num_processes), None
        if not is_trained(run, made_from):  # bad data is found here, before an old run is moved
            task = getattr(_task_module(recipe), f"{recipe.task.title()}Task")(run)
        if main and (news := claim(run, made_from, task)):
            log.warning(news)
        mark_as_output(run.folder)
    if task:
        task.config.training |= training_record(run, made_from)
        fit(task, accelerator, on_start=partial(write_identity, run, made_from))
        if main:
            write_card(task.config, folder, recipe.name)
            task.review(folder)
    elif main:
        log.info(f"{folder} is already trained by this recipe on this data.")
        _renew_card(run, folder)
    accelerator.wait_for_everyone()


def _renew_card(run: Run, folder: Path) -> None:
    config, about = read_config(folder), run.about()
    if config.about.model_dump() != about.model_dump():
        config.about = about
        write_config(config, folder)
        write_card(config, folder, run.recipe.name)
