"""The papers' ablations: variants of one recipe with one budget, measured on the same pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from modeling.baselines import NAMES
from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.drives import read_drives
from roadlens.errors import DataError
from roadlens.evaluation.cost import cost
from roadlens.evaluation.evaluate import evaluate, lens_for
from roadlens.evaluation.report import Figures
from roadlens.evaluation.signs import evaluate_scenes
from roadlens.evaluation.weather_suite import evaluate_drives
from roadlens.media.outputs import write_csv
from roadlens.pipeline import Lens
from roadlens.signs import UNKNOWN, family
from roadlens.training.recipe import load_recipe
from roadlens.training.train import train
from zoo.store.config import read_config


@dataclass(frozen=True)
class Study:
    recipe: str
    settings: Sequence[str]  # of every variant
    variants: dict[str, list[str]]  # name -> its own settings
    usual: Sequence[str]
    test: Callable[[Lens, Path], Figures]
    side: int  # of the picture for which cost is given


def _yolo(cbam: bool, asff: bool) -> list[str]:
    return [f"options.cbam={str(cbam).lower()}", f"options.asff={str(asff).lower()}"]


def _rsfn(masked: bool) -> list[str]:
    """With the paper's one loss."""
    return [
        f"options={{masked={str(masked).lower()}}}",
        "data.branch_loss=0",
        "schedule.frozen=['conv_1', 'g_block_1']",
        "schedule.lr_scale={fc=3.0}",
    ]


def _baseline(name: str) -> list[str]:
    """The ResNets start and freeze as RSFN does. The Hub has no weights for the others' layouts."""
    settings = ["architecture=baseline", f"options={{name='{name}'}}", "data.branch_loss=0"]
    settings += ["schedule.lr_scale={'net.fc'=3.0}"]
    if not name.startswith("resnet"):
        return [*settings, "backbone=", "schedule.frozen=[]"]
    frozen = ["net.conv1", "net.bn1", "net.layer1"]
    return [*settings, f"backbone=timm/{name}.tv_in1k", f"schedule.frozen={frozen}"]


def _test_detector(lens: Lens, data: Path) -> Figures:
    """A box is right if it has the sign's family: prohibitory, mandatory or warning."""
    scenes = [
        replace(scene, labels=tuple(family(code) or code for code in scene.labels))
        for scene in read_boxes(data / "signs/tt100k", "test")
    ]
    figures = evaluate_scenes(lens, scenes, UNKNOWN).figures
    return {name: figures[name] for name in ("mAP50", "mAP50-95", "precision", "recall", "F1")}


def _test_weather(lens: Lens, data: Path) -> Figures:
    """The variants do not tell the light, so at night sunny and cloudy both count as dry."""
    photos = evaluate(lens, data / "weather").figures
    figures: Figures = {
        name: photos[name] for name in ("accuracy", "road scenes") if name in photos
    }
    if not (data / "drives").is_dir():
        return figures
    drives = evaluate_drives(lens, read_drives(data / "drives", "test")).figures
    return figures | {
        f"drives {when}": drives[f"accuracy {when}"] for when in ("by day", "at night")
    }


# A network and a task that are small enough to be nearly learnt in ten minutes on a processor.
_NARROW_YOLO = [
    "options.width=32",
    "options.reduction=4",  # which leaves the channel gates' hidden layers as wide as they were
    "data.classes=families",
    "data.pasted=[2,24]",
    "schedule.lr=8e-3",
]
_YOLOS = {
    "yolov5s": _yolo(False, False),
    "yolov5s-cbam": _yolo(True, False),
    "yolov5s-asff": _yolo(False, True),
    "yolov5s-cbam-asff": _yolo(True, True),
    "yolov5s-cbam-asff-giou": [*_yolo(True, True), "data.box_loss=giou", "data.focal=false"],
}
_RSFNS = {
    "rsfn-all-road": _rsfn(masked=False),
    "rsfn": _rsfn(masked=True),
    "rsfn-branch-loss": ["options={}", "schedule.lr_scale={'network.fc'=3.0}"],
}
STUDIES = {
    "detector": Study(
        "yolov5s-cbam-asff",
        _NARROW_YOLO,
        _YOLOS,
        list(_YOLOS),
        _test_detector,
        640,
    ),
    "weather": Study(
        "rsfn",
        ["data.teacher=", "data.unlabelled=[]", "data.indoors="],
        _RSFNS | {name: _baseline(name) for name in NAMES},
        ("resnet18", *_RSFNS),
        _test_weather,
        224,
    ),
}


def ablate(
    name: str,
    data: Path,
    runs: Path,
    steps: int,
    variants: Sequence[str],
    settings: Sequence[str],
    seeds: int = 3,
    workers: int = 0,
) -> str:
    """Train (or resume) each variant for `steps` with each seed, and return a Markdown table.

    A figure is the mean over the seeds, with the worst and the best. `runs` gets the table, and the
    same figures as CSV.
    """
    if name not in STUDIES:
        raise DataError(f"The ablation is {' or '.join(STUDIES)}, not {name!r}.")
    study = STUDIES[name]
    if unknown := set(variants) - set(study.variants):
        raise DataError(f"{min(unknown)} is not one of the variants {', '.join(study.variants)}.")
    budget = [f"schedule.steps={steps}", f"schedule.validate_every={steps}", "eight_bit=false"]
    lines, rows, prepared = [], [], dict[str, Any]()
    for variant in variants or study.usual:
        tested = []
        for seed in range(seeds):
            own = [
                f"name=ablation-{steps}-{variant}-{seed}",
                f"seed={seed}",
                *study.variants[variant],
            ]
            recipe = load_recipe(study.recipe, [*budget, *study.settings, *own, *settings])
            folder = train(recipe, data, runs, workers, prepared=prepared)
            tested.append(study.test(lens_for(folder), data))
        spreads = {measure: _spread([each[measure] for each in tested]) for measure in tested[0]}
        costs = cost(read_config(folder), study.side)
        cells = ["{:.3f} ({:.3f} to {:.3f})".format(*spread) for spread in spreads.values()]
        lines.append([variant, *cells, *(f"{value:.1f}" for value in costs.values())])
        rows += [[variant, measure, *spread] for measure, spread in spreads.items()]
    header = ["Variant", *spreads, *costs]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *lines))
    (runs / f"ablation-{steps}-{name}.md").write_text(table + "\n", encoding="utf-8")
    write_csv(
        runs / f"ablation-{steps}-{name}.csv", ["variant", "measure", "mean", "low", "high"], rows
    )
    return table


def _spread(values: list[float]) -> tuple[float, float, float]:
    return round(float(np.mean(values)), 4), min(values), max(values)
