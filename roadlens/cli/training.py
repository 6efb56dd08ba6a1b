"""`roadlens train`, `evaluate`, `ablate`, `robustness` and `frames`."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from roadlens.cli import console
from roadlens.errors import RoadLensError
from zoo.store.sources import DEFAULTS

Data = Annotated[Path, typer.Option(help="The data set's folder.", exists=True, file_okay=False)]
Runs = Annotated[Path, typer.Option(help="Holds a folder per run. The same run resumes.")]
Workers = Annotated[int, typer.Option(help="Processes that make batches.", min=0)]
Settings = Annotated[
    list[str] | None, typer.Option("--set", help="Change the recipe: schedule.steps=100.")
]
ClassMap = Annotated[
    list[str] | None,
    typer.Option("--map", help='Rename a class of the data: "Halt=stop". "car=" leaves one out.'),
]


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for line in record.getMessage().split("\n"):
            console.complain(line)


@contextmanager
def _telling() -> Iterator[None]:
    """Show what the library reads and decides. Of several processes, only the first speaks."""
    log, notes = logging.getLogger("roadlens"), _Notes()
    level = log.level
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    log.addHandler(notes)
    try:
        yield
    finally:
        log.removeHandler(notes)
        log.setLevel(level)


def _class_map(options: list[str] | None) -> dict[str, str]:
    pairs = [option.rpartition("=") for option in options or ()]
    if wrong := [new for _, equals, new in pairs if not equals]:
        raise RoadLensError(f"--map takes NAME=CLASS, not {wrong[0]!r}.")
    return {old.strip(): new.strip() for old, _, new in pairs}


def train(
    recipe: Annotated[str, typer.Argument(help="A shipped recipe's name, or a TOML file.")],
    data: Data,
    out: Runs = Path("runs"),
    settings: Settings = None,
    class_map: ClassMap = None,
    workers: Workers = 0,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
) -> None:
    """Train a model by a recipe, and print its folder."""
    from roadlens.training.recipe import load_recipe
    from roadlens.training.train import train

    loaded = load_recipe(recipe, settings or ())
    for stage in (*loaded.earlier, loaded) if class_map else ():
        stage.data["class_map"] = stage.data.get("class_map", {}) | _class_map(class_map)
    with _telling():
        console.say(str(train(loaded, data, out, workers, device)))


def evaluate(
    model: Annotated[str, typer.Argument(help="A shipped id, a folder, or owner/repo@revision.")],
    data: Data,
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "test",
    out: Annotated[Path | None, typer.Option(help="Where tables and plots go.")] = None,
    suite: Annotated[
        bool, typer.Option("--suite", help="Every set of the project's data.")
    ] = False,
    tt100k_45: Annotated[
        bool, typer.Option("--tt100k-45", help="Only TT100K's 45 classes.")
    ] = False,
    save: Annotated[
        bool, typer.Option("--save", help="Write figures into the model folder.")
    ] = False,
    class_map: ClassMap = None,
    segmenter: Annotated[str, typer.Option(help="Gives weather its mask.")] = DEFAULTS["segmenter"],
    device: console.Device = "auto",
) -> None:
    """Measure a model through the pipeline that users run."""
    from roadlens.evaluation import evaluate as measuring

    if save and not Path(model).is_dir():
        raise RoadLensError(f"--save needs a model folder, and {model} is not one.")
    lens = measuring.lens_for(model, segmenter, device)
    if suite:
        reports = measuring.evaluate_suite(lens, data, split)
    else:
        with _telling():
            report = measuring.evaluate(lens, data, split, tt100k_45, _class_map(class_map))
        reports = {data.resolve().name: report}
    out = out or Path("runs", "evaluations", f"{Path(model).name}-{split}")
    for name, report in reports.items():
        report.save(out / name)
        console.say(f"{name}: " + ", ".join(f"{k} {v:g}" for k, v in report.figures.items()))
    console.say(f"Tables and plots are in {out}.")
    if save:
        measuring.record(reports, Path(model))


def ablate(
    study: Annotated[str, typer.Argument(help="detector or weather.")],
    data: Data,
    steps: Annotated[int, typer.Option(help="Each variant's budget.", min=1)] = 500,
    variant: Annotated[
        list[str] | None, typer.Option(help="Variants; the paper's if none.")
    ] = None,
    out: Runs = Path("runs"),
    settings: Settings = None,
    seeds: Annotated[int, typer.Option(help="Runs of each variant.", min=1)] = 3,
    workers: Workers = 0,
) -> None:
    """Train and measure a paper's variants with equal budgets, and print the table."""
    from roadlens.training.ablation import ablate

    with _telling():
        print(ablate(study, data, out, steps, variant or (), settings or (), seeds, workers))


def robustness(
    data: Data,
    detector: str = DEFAULTS["detector"],
    segmenter: str = DEFAULTS["segmenter"],
    weather: str = DEFAULTS["weather"],
) -> None:
    """Print how three models fare under drawn fog, rain, snow, darkness, blur and occlusion."""
    from roadlens.evaluation.robustness import robustness_table

    for line in robustness_table(data, detector, segmenter, weather):
        console.say(line)


def frames(
    recordings: Annotated[list[Path], typer.Argument(help="Camera recordings.")],
    out: Annotated[Path, typer.Option(help="Gets one folder per class.")],
    every: Annotated[float, typer.Option(help="Seconds between frames.")] = 10.0,
    segmenter: console.Segmenter = DEFAULTS["segmenter"],
    weather: str = DEFAULTS["weather"],
) -> None:
    """Sample recordings into class folders, sorted by the weather model, for you to correct."""
    from roadlens.jobs.frames import collect_frames
    from roadlens.pipeline import Lens

    lens, failed = Lens(None, console.model_name(segmenter), weather), False
    for recording in recordings:
        try:
            for path in collect_frames(lens, recording, out, every):
                console.say(str(path))
        except RoadLensError as error:
            console.complain(str(error))
            failed = True
    raise typer.Exit(int(failed))
