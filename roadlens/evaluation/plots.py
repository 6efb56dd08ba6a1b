"""Plots of training runs and of evaluations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def _plain(name: str) -> str:
    """A class name that matplotlib will not read as a formula."""
    return name.replace("$", r"\$")


def training_curves(
    losses: Sequence[float], validations: Sequence[Mapping[str, float]], path: Path
) -> None:
    figure = Figure((10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    window = max(1, len(losses) // 100)
    left.plot(np.convolve(losses, np.ones(window) / window, "valid"))
    left.set(xlabel="step", title="Training loss")
    for name in [name for name in validations[-1] if name != "step"]:
        values = [row.get(name, np.nan) for row in validations]
        right.plot([row["step"] for row in validations], values, "o-", label=_plain(name))
    right.set(xlabel="step", title="Validation")
    right.legend(fontsize="small")
    figure.savefig(path, dpi=90)


def precision_recall(curves: Mapping[str, np.ndarray], path: Path) -> None:
    """One faint line per class and a bold mean, from precision at 101 recall levels."""
    figure = Figure((5, 4), layout="constrained")
    axes = figure.subplots()
    recall = np.linspace(0, 1, 101)
    for precision in curves.values():
        axes.plot(recall, precision, color="#999999", linewidth=0.6)
    axes.plot(recall, np.mean(list(curves.values()), axis=0), linewidth=2.5, label="mean")
    axes.set(xlabel="recall", ylabel="precision", title="Each class at IoU 0.5", ylim=(0, 1.03))
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=90)


def confusion_matrix(counts: np.ndarray, names: Sequence[str], path: Path) -> None:
    side = min(14, 3.5 + 0.14 * len(names))
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    labels, size = [_plain(name) for name in names], 9 if len(names) < 15 else 6
    axes.set_xticks(range(len(names)), labels, rotation=90, fontsize=size)
    axes.set_yticks(range(len(names)), labels, fontsize=size)
    axes.set(xlabel="answer", ylabel="truth")
    for row, column in np.argwhere(counts) if len(names) <= 8 else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{counts[row, column]:,.0f}", ha="center", va="center", c=colour)
    figure.savefig(path, dpi=90)
