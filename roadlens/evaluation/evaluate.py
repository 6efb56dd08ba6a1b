"""From a model and a data set to reports. The suite is every set of the project's own data."""

from pathlib import Path

from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.files import files_in, unpacked
from roadlens.datasets.masks import read_masks
from roadlens.evaluation.report import Report
from roadlens.evaluation.road import evaluate_road
from roadlens.evaluation.signs import evaluate_crops, evaluate_scenes, evaluate_sign_free
from roadlens.evaluation.weather import evaluate_indoors, evaluate_weather
from roadlens.pipeline import Lens
from roadlens.signs import TT100K_45
from zoo import loader
from zoo.predictors.road import road_label
from zoo.predictors.signs_fast import FastDetector
from zoo.runtime.machine import cache_folder
from zoo.store import cards
from zoo.store.config import read_config, write_config
from zoo.store.sources import DEFAULTS, Name, locate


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


def evaluate(lens: Lens, data: Path, split: str = "test", tt100k_45: bool = False) -> Report:
    if lens.detector:
        return evaluate_scenes(lens, read_boxes(data, split), TT100K_45 if tt100k_45 else ())
    if lens.weather:
        return evaluate_weather(lens, read_classes(data, split))
    items, classes = read_masks(data, split)
    return evaluate_road(lens, items, road_label(classes, data))


def evaluate_suite(lens: Lens, data: Path, split: str = "test") -> dict[str, Report]:
    """`data` is laid out as docs/training.md describes."""
    indoors = files_in(data / "not-road" / split)
    if lens.weather:
        outdoors = evaluate(lens, data / "weather", split)
        return {"weather": outdoors, "indoors": evaluate_indoors(lens, indoors)}
    if not lens.detector:
        return {"road": evaluate(lens, data / "road", split)}
    reports = {"tt100k": evaluate(lens, data / "signs/tt100k", split, tt100k_45=True)}
    if isinstance(lens.detector, FastDetector):
        reports["gtsdb"] = evaluate(lens, data / "signs/gtsdb", split)
        tourists = [i.path for i in read_classes(data / "weather", split) if i.view == "generic"]
        reports["sign-free"] = evaluate_sign_free(lens, indoors + tourists)
        if split == "test":
            crops = unpacked(data / "signs/tt100k-crops.tar.xz", cache_folder()).rglob("test/*/*")
            wanted = sorted(path for path in crops if path.parent.name in TT100K_45)
            reports["tt100k-crops"] = evaluate_crops(lens.detector, wanted)
    return reports


def record(reports: dict[str, Report], folder: Path) -> None:
    """Put figures and the first report's plots into a model folder, and rewrite its card."""
    config = read_config(folder)
    config.figures |= {name: report.figures for name, report in reports.items()}
    write_config(config, folder)
    for name, plot in next(iter(reports.values())).plots.items():
        plot(folder / f"{name}.png")
    cards.write_card(config, folder)
