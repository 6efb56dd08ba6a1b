"""Parameters, arithmetic and eager time of every variant in the two ablations."""

from collections.abc import Iterator

from roadlens.evaluation.cost import cost
from roadlens.training.ablation import STUDIES
from roadlens.training.recipe import load_recipe
from zoo.store.config import ModelConfig


def network_table() -> Iterator[str]:
    yield "| Network | Input, px | M parameters | GFLOPs | ms |\n|---|---|---|---|---|"
    for task, study in STUDIES.items():
        for variant, settings in study.variants.items():
            recipe = load_recipe(study.recipe, settings)
            classes = [str(n) for n in range(45 if task == "detector" else 5)]
            shape = {"architecture": recipe.architecture, "options": recipe.options}
            costs = cost(ModelConfig(task=task, classes=classes, **shape), study.side, repeats=3)
            yield f"| {variant} | {study.side} | {' | '.join(f'{v:.1f}' for v in costs.values())} |"
