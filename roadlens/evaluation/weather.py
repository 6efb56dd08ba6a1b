"""Measuring a weather model: accuracy, calibration, the light and the outdoor gate."""

from collections.abc import Callable, Iterable, Sequence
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
from roadlens.predictions import ALIKE_AT_NIGHT
from roadlens.results import Weather

BINS = 10
SURE = 0.9


def answers_to(lens: Lens, pictures: Iterable[Picture]) -> list[Weather]:
    found = (lens.analyze(p).weather for p in tqdm(pictures, "weather", mininterval=2, leave=False))
    return [weather for weather in found if weather]


def answers(
    lens: Lens, paths: Sequence[Path], read: Callable[[Path], Picture] = read_photo
) -> list[Weather]:
    return answers_to(lens, map(read, paths))


def is_right(label: str | None, truth: str) -> bool:
    """A truth of "dry" allows sunny and cloudy. An answer of "dry" is wrong where the sky is known."""
    return label == truth or (truth == "dry" and label in ALIKE_AT_NIGHT)


def shares(rows: dict[str, tuple[np.ndarray, np.ndarray]]) -> Figures:
    """Figures from name -> (which pictures count, which pictures they are counted among)."""
    return {name: ratio(hits * among, among) for name, (hits, among) in rows.items() if among.any()}


def evaluate_weather(lens: Lens, items: Sequence[LabelledPicture]) -> Report:
    """Accuracy is of the likeliest class. The gate's refusals are a figure of their own."""
    assert lens.weather
    classes = lens.weather.config.classes
    if strangers := [item for item in items if item.label not in classes]:
        raise DataError(f"{strangers[0].path} is of a class that the model does not have.")
    found = answers(lens, [item.path for item in items])
    truth = np.array([classes.index(item.label) for item in items])
    likeliest = np.array([classes.index(weather.likeliest) for weather in found])
    sureness = np.array([max(weather.probabilities.values()) for weather in found])
    right, each = truth == likeliest, np.ones(len(items))
    views = np.array([item.view for item in items])
    sources = np.array([item.source.split("-")[0] for item in items])
    groups = {"accuracy": each} | {str(view): views == view for view in np.unique(views) if view}
    if "generic" in groups:
        groups["road scenes"] = views != "generic"
    groups |= {name: truth == n for n, name in enumerate(classes)}
    rows = {name: (right, among) for name, among in groups.items()}
    for source in np.unique(sources):
        rows[f"wrong when sure {source}".strip()] = ~right, (sureness >= SURE) & (sources == source)
    rows["called not outdoors"] = np.array([weather.label is None for weather in found]), each
    bins = np.minimum(sureness * BINS, BINS - 1).astype(int)
    gaps = np.bincount(bins, right - sureness)
    figures = shares(rows) | {"calibration error": np.abs(gaps).sum() / len(items)}

    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion, (truth, likeliest), 1)
    table = [
        {
            "class": name,
            "pictures": int(confusion[n].sum()),
            "precision": round(confusion[n, n] / max(confusion[:, n].sum(), 1), 4),
            "recall": round(confusion[n, n] / max(confusion[n].sum(), 1), 4),
        }
        for n, name in enumerate(classes)
    ]
    drawn = partial(plots.confusion_matrix, confusion, classes)
    return Report(len(items), figures, table, {"confusion": drawn})
