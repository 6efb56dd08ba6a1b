"""What an evaluation gives: figures, a table per class, plots, and intervals."""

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
    measure: Callable[[np.ndarray], Figures]  # given how many times each picture counts
    rows: list[dict[str, Any]] = field(default_factory=list)
    plots: dict[str, Callable[[Path], None]] = field(default_factory=dict)

    @property
    def figures(self) -> Figures:
        measured = self.measure(np.ones(self.pictures))
        return {"pictures": self.pictures} | {k: round(float(v), 4) for k, v in measured.items()}

    def resampled(self, rounds: int = 400) -> dict[str, np.ndarray]:
        """Each figure under bootstrap resampling. Reports on the same pictures get the same draws."""
        chances = np.full(self.pictures, 1 / self.pictures)
        draws = np.random.default_rng(0).multinomial(self.pictures, chances, rounds)
        measured = [self.measure(counts) for counts in draws]
        return {name: np.array([m.get(name, np.nan) for m in measured]) for name in measured[0]}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "figures.json").write_text(json.dumps(self.figures, indent=1) + "\n")
        if self.rows:
            write_csv(folder / "classes.csv", [*self.rows[0]], ([*r.values()] for r in self.rows))
        for name, plot in self.plots.items():
            plot(folder / f"{name}.png")


def interval(values: np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.nanquantile(values, (0.025, 0.975))
    return float(low), float(high)


def ratio(above: np.ndarray, below: np.ndarray, counts: np.ndarray) -> float:
    return float(above @ counts / max(below @ counts, 1e-9))
