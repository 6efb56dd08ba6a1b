"""Measuring a weather model: accuracy, calibration and the outdoor gate."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from roadlens.datasets.classes import LabelledPicture
from roadlens.errors import DataError
from roadlens.evaluation import plots
from roadlens.evaluation.report import Figures, Report, ratio
from roadlens.media.photo import Picture, read_photo
from roadlens.pipeline import Lens
from roadlens.results import Weather

BINS = 10


def answers(
    lens: Lens, paths: Sequence[Path], read: Callable[[Path], Picture] = read_photo
) -> list[Weather]:
    found = (
        lens.analyze(read(p)).weather for p in tqdm(paths, "weather", mininterval=2, leave=False)
    )
    return [weather for weather in found if weather]


def evaluate_weather(lens: Lens, items: Sequence[LabelledPicture]) -> Report:
    """Accuracy is of the class probabilities. The gate's refusals are a figure of their own."""
    assert lens.weather
    classes = lens.weather.config.classes
    if strangers := [item for item in items if item.label not in classes]:
        raise DataError(f"{strangers[0].path} is of a class that the model does not have.")
    found = answers(lens, [item.path for item in items])
    truth = np.array([classes.index(item.label) for item in items])
    said = np.array([classes.index(weather.likeliest) for weather in found])
    sureness = np.array([max(weather.probabilities.values()) for weather in found])
    refused = np.array([weather.label is None for weather in found])
    right, each, views = truth == said, np.ones(len(items)), np.array([i.view for i in items])
    groups = {"accuracy": each} | {view: views == view for view in np.unique(views) if view}
    if "generic" in groups:
        groups["road scenes"] = views != "generic"
    groups |= {name: truth == n for n, name in enumerate(classes) if (truth == n).any()}
    bins = np.minimum(sureness * BINS, BINS - 1).astype(int)

    def measure(counts: np.ndarray) -> Figures:
        gaps = np.bincount(bins, (right - sureness) * counts)
        return {str(name): ratio(right * own, own, counts) for name, own in groups.items()} | {
            "calibration error": np.abs(gaps).sum() / counts.sum(),
            "called not outdoors": ratio(refused, each, counts),
        }

    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion, (truth, said), 1)
    rows = [
        {
            "class": name,
            "pictures": int(confusion[n].sum()),
            "precision": round(confusion[n, n] / max(confusion[:, n].sum(), 1), 4),
            "recall": round(confusion[n, n] / max(confusion[n].sum(), 1), 4),
        }
        for n, name in enumerate(classes)
    ]
    drawn = partial(plots.confusion_matrix, confusion, classes)
    return Report(len(items), measure, rows, {"confusion": drawn})


def evaluate_indoors(lens: Lens, paths: Sequence[Path]) -> Report:
    refused = np.array([weather.label is None for weather in answers(lens, paths)])
    return Report(
        len(paths), lambda counts: {"called not outdoors": refused @ counts / counts.sum()}
    )
