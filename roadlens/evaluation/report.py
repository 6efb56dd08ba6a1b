"""What an evaluation gives: figures, a table per class, and plots."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from roadlens.media.outputs import write_csv

Figures = dict[str, float]


@dataclass
class Report:
    pictures: int
    measured: Figures
    rows: list[dict[str, Any]] = field(default_factory=list)
    plots: dict[str, Callable[[Path], None]] = field(default_factory=dict)

    @property
    def figures(self) -> Figures:
        rounded = {name: round(float(value), 4) for name, value in self.measured.items()}
        return {"pictures": self.pictures} | rounded

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "figures.json").write_text(json.dumps(self.figures, indent=1) + "\n")
        if self.rows:
            write_csv(folder / "classes.csv", [*self.rows[0]], ([*r.values()] for r in self.rows))
        for name, plot in self.plots.items():
            plot(folder / f"{name}.png")


def ratio(above: np.ndarray, below: np.ndarray) -> float:
    """One sum over the other, and 0 where there is nothing to count."""
    return float(above.sum() / max(below.sum(), 1e-9))
