"""The papers' ablations: variants of one recipe with one budget, measured on the same pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modeling.baselines import NAMES
from roadlens.datasets.boxes import read_boxes
from roadlens.errors import DataError
from roadlens.evaluation.cost import cost
from roadlens.evaluation.evaluate import evaluate, lens_for
from roadlens.evaluation.report import Report, interval
from roadlens.evaluation.signs import around_signs, evaluate_scenes
from roadlens.pipeline import Lens
from roadlens.signs import TT100K_45
from roadlens.training.recipe import load_recipe
from roadlens.training.train import train
from zoo.store.config import read_config


@dataclass(frozen=True)
class Study:
    recipe: str
    test_set: str
    variants: dict[str, list[str]]  # name -> settings
    usual: Sequence[str]  # the first is what the others are compared with
    measures: Sequence[str]  # the first is the one compared
    side: int  # of the picture for which cost is given


def _yolo(cbam: bool, asff: bool) -> list[str]:
    return [f"options.cbam={str(cbam).lower()}", f"options.asff={str(asff).lower()}"]


def _baseline(name: str) -> list[str]:
    """The ResNets start and freeze as RSFN does. The Hub has no weights for the others' layouts."""
    settings = ["architecture=baseline", f"options.name={name}", "schedule.slow={'net.fc'=3.0}"]
    if not name.startswith("resnet"):
        return [*settings, "backbone=", "schedule.frozen=[]"]
    frozen = ["net.conv1", "net.bn1", "net.layer1", "net.layer2"]
    return [*settings, f"backbone=timm/{name}.a1_in1k", f"schedule.frozen={frozen}"]


_YOLOS = {
    "yolov5s": _yolo(False, False),
    "yolov5s-cbam": _yolo(True, False),
    "yolov5s-asff": _yolo(False, True),
    "yolov5s-cbam-asff": _yolo(True, True),
}
STUDIES = {
    "detector": Study(
        "yolov5s-cbam-asff",
        "signs/tt100k",
        _YOLOS,
        list(_YOLOS),
        ("mAP50", "mAP50-95", "precision", "recall", "F1"),
        640,
    ),
    "weather": Study(
        "rsfn-base",
        "weather",
        {"rsfn": [], "rsfn-all-road": ["options.masked=false"]} | {n: _baseline(n) for n in NAMES},
        ("resnet18", "rsfn-all-road", "rsfn"),
        ("accuracy", "road scenes"),
        224,
    ),
}


def _test(lens: Lens, data: Path) -> Report:
    """Detectors see the part of each test scene that holds signs: whole scenes cost more than training."""
    if not lens.detector:
        return evaluate(lens, data)
    parts, read = around_signs(read_boxes(data, "test"), margin=80)
    return evaluate_scenes(lens, parts, TT100K_45, read)


def ablate(
    name: str, data: Path, runs: Path, steps: int, variants: Sequence[str], settings: Sequence[str]
) -> str:
    """Train (or resume) each variant for `steps`, and return a Markdown table with 95% intervals."""
    if name not in STUDIES:
        raise DataError(f"The ablation is {' or '.join(STUDIES)}, not {name!r}.")
    study = STUDIES[name]
    if unknown := set(variants) - set(study.variants):
        raise DataError(f"{min(unknown)} is not one of the variants {', '.join(study.variants)}.")
    lines: list[list[str]] = []
    reference: dict[str, np.ndarray] = {}
    for variant in variants or study.usual:
        budget = [f"name=ablation-{steps}-{variant}", f"schedule.steps={steps}"]
        budget += [f"schedule.validate_every={steps}", "eight_bit=false"]
        budget += ["data.indoors="] * (name == "weather")
        folder = train(
            load_recipe(study.recipe, budget + study.variants[variant] + [*settings]), data, runs
        )
        report = _test(lens_for(folder), data / study.test_set)
        report.save(folder.parent / "test")
        figures, draws = report.figures, report.resampled()
        reference = reference or draws
        measures = [measure for measure in study.measures if measure in figures]
        compared = measures if name == "weather" else measures[:1]
        cells = [
            "{:.3f} ({:.3f} to {:.3f})".format(figures[m], *interval(draws[m])) for m in measures
        ]
        cells += ["{:+.3f} to {:+.3f}".format(*interval(draws[m] - reference[m])) for m in compared]
        costs = cost(read_config(folder), study.side)
        lines.append([variant, *cells, *(f"{value:.1f}" for value in costs.values())])
    header = ["Variant", *measures, *(f"{m} against the first" for m in compared), *costs]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *lines))
