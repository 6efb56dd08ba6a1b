"""From a model and a data set to reports. The suite is every set of the project's own data."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roadlens.datasets.boxes import BoxedPicture, read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.masks import read_masks
from roadlens.errors import DataError
from roadlens.evaluation.report import Report
from roadlens.evaluation.road import evaluate_road, road_suite
from roadlens.evaluation.sign_suite import sign_suite
from roadlens.evaluation.signs import evaluate_scenes
from roadlens.evaluation.weather import evaluate_weather
from roadlens.evaluation.weather_suite import weather_suite
from roadlens.pipeline import Lens
from roadlens.signs import TT100K_45, as_code
from zoo import loader
from zoo.predictors.road import road_label
from zoo.store import cards
from zoo.store.config import read_config, write_config
from zoo.store.sources import DEFAULTS, Name, locate

log = logging.getLogger("roadlens.evaluation")


def lens_for(
    model: Name, segmenter: Name = DEFAULTS["segmenter"], device: str | None = None
) -> Lens:
    """The pipeline that users run, with this model alone (and a segmenter, for weather)."""
    task = loader.describe(locate(model)).task
    return Lens(
        model if task == "detector" else None,
        {"segmenter": model, "weather": segmenter}.get(task),
        model if task == "weather" else None,
        device,
        min_score=0.01,
    )


def evaluate(
    lens: Lens,
    data: Path,
    split: str = "test",
    tt100k_45: bool = False,
    class_map: Mapping[str, str] | None = None,
) -> Report:
    if lens.detector:
        scenes = read_boxes(data, split, class_map, every_class=not tt100k_45)
        scenes = in_words_of(lens.detector.config.classes, scenes, TT100K_45 if tt100k_45 else ())
        return evaluate_scenes(lens, scenes, TT100K_45 if tt100k_45 else ())
    if lens.weather:
        return evaluate_weather(lens, read_classes(data, split, class_map))
    if class_map:
        raise DataError("--map is for boxes and class folders. Name masks' classes in classes.txt.")
    items, classes = read_masks(data, split)
    return evaluate_road(lens, items, road_label(classes, data))


def in_words_of(
    classes: Sequence[str], scenes: list[BoxedPicture], scored: Sequence[str] = ()
) -> list[BoxedPicture]:
    """The scenes with each label spelt as the model's class of that meaning. Tells of the rest."""
    own = {as_code(name).casefold(): name for name in classes} | {c.casefold(): c for c in classes}
    labels = Counter(code for s in scenes for code in s.labels if not scored or code in scored)
    if strangers := {code: n for code, n in labels.most_common() if code.casefold() not in own}:
        listing = ", ".join(f"{code} ({n})" for code, n in strangers.items())
        advice = "Name the model's class with --map NAME=CLASS, or leave one out with --map NAME=."
        if len(strangers) == len(labels):
            raise DataError(f"The model has none of the data's classes: {listing}. {advice}")
        log.warning(f"The model lacks these classes, so their boxes score 0: {listing}. {advice}")
    return [replace(s, labels=tuple(own.get(c.casefold(), c) for c in s.labels)) for s in scenes]


def evaluate_suite(lens: Lens, data: Path, split: str = "test") -> dict[str, Report]:
    """`data` is laid out as docs/training.md describes."""
    if lens.weather:
        return weather_suite(lens, data, split)
    if not lens.detector:
        return road_suite(lens, data, split)
    return sign_suite(lens, data, split)


def record(reports: dict[str, Report], folder: Path) -> None:
    """Put figures and the first report's plots into a model folder, and rewrite its card."""
    config = read_config(folder)
    config.figures |= {name: report.figures for name, report in reports.items()}
    write_config(config, folder)
    for name, plot in next(iter(reports.values())).plots.items():
        plot(folder / f"{name}.png")
    cards.write_card(config, folder)
