"""The files that a recipe picks by pattern."""

from pathlib import Path

from pydantic import PositiveFloat, PositiveInt

from roadlens.errors import DataError
from roadlens.training.recipe import Strict


class Pick(Strict):
    """Every n-th file that matches a pattern, each drawn `weight` times as often as usual."""

    files: str
    every: PositiveInt = 1
    weight: PositiveFloat = 1.0


def pick(data: Path, picks: list[Pick]) -> dict[Path, float]:
    chosen: dict[Path, float] = {}
    for entry in picks:
        paths = sorted(data.glob(entry.files))[:: entry.every]
        if not paths:
            raise DataError(f"{data} has no files that match {entry.files}.")
        chosen |= dict.fromkeys(paths, entry.weight)
    return chosen
