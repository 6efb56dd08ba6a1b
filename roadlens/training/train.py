"""From a recipe to a model folder."""

from importlib import import_module
from pathlib import Path

from roadlens.errors import DataError
from roadlens.training.loop import fit, make_accelerator
from roadlens.training.recipe import Recipe, load_recipe
from roadlens.training.tasks import Run
from zoo.store.cards import write_card


def train(recipe: Recipe, data: Path, runs: Path, workers: int = 0) -> Path:
    """Train the recipes that this one needs and `runs` lacks, then this one."""
    if not data.is_dir():
        raise DataError(f"The data folder {data} does not exist.")
    for name in recipe.needs:
        if not (runs / name / "model" / "config.json").exists():
            train(load_recipe(name), data, runs, workers)
    accelerator = make_accelerator()
    module = import_module(f"roadlens.training.tasks.{recipe.task}")
    with accelerator.main_process_first():  # which fills the cache for the others
        task = getattr(module, f"{recipe.task.title()}Task")(Run(recipe, data, runs))
    folder = fit(task, accelerator, workers)
    if accelerator.is_main_process:
        write_card(task.config, folder, recipe.name)
    return folder
