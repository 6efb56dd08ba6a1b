"""`roadlens survey` and `roadlens label`."""

import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roadlens.cli import console
from roadlens.errors import MediaError, RoadLensError
from zoo.store.sources import DEFAULTS

if TYPE_CHECKING:
    from roadlens.jobs.survey.findings import Settings
    from roadlens.jobs.survey.store import Store

Paths = Annotated[list[Path], typer.Argument(help="Photos, videos and folders.", readable=False)]
MinScore = Annotated[float, typer.Option(help="The lowest score of a sign.", min=0, max=1)]
MOST_WARNINGS = 20  # on the console; the report has the rest


def _check_interval(every: float) -> None:
    if not 0 < every < math.inf:
        raise RoadLensError(f"--every is more than 0 seconds, not {every:g}.")


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def _examine_pending(store: "Store", settings: "Settings", cluster: str | None) -> None:
    """A line for each file and, on a terminal, one bar for the whole job, by the files' sizes."""
    from tqdm import tqdm

    from roadlens.jobs.survey.job import examine_here

    files, size = store.count_pending()
    console.say(f"{_count(files, 'file')} to survey, {store.count_inputs() - files} already done.")
    if not files:
        return
    done = 0
    shape = "{percentage:3.0f}%|{bar}| {remaining} left"
    with tqdm(total=size, bar_format=shape, disable=None, leave=False, smoothing=0) as bar:
        if cluster is None:
            outcomes = examine_here(
                settings,
                store.pending(),
                lambda file, share: bar.update(done + int(share * file.size) - bar.n),
            )
        else:
            from roadlens.jobs.survey.cluster import examine_on_cluster

            outcomes = examine_on_cluster(cluster, settings, store.pending(), console.complain)
        with closing(outcomes):
            for number, (file, outcome) in enumerate(outcomes, 1):
                store.save(file.path, outcome)
                done += file.size
                bar.update(done - bar.n)
                line = f"[{number}/{files}] {file.source}: "
                with tqdm.external_write_mode():
                    if isinstance(outcome, str):
                        console.complain(line + outcome)
                    else:
                        console.say(line + _count(len(outcome.signs), "sign"))


def survey(
    paths: Paths,
    out: Annotated[Path, typer.Option(help="The survey's folder. A survey found there goes on.")],
    gpx: Annotated[
        list[Path] | None, typer.Option(help="A GPS track for all files. Repeat it for more.")
    ] = None,
    clock_offset: Annotated[
        str | None, typer.Option(help="How far the camera's clock is ahead of UTC: +02:00, -5.")
    ] = None,
    every: Annotated[float, typer.Option(help="Seconds between a clip's weather rows.")] = 5.0,
    keep: Annotated[
        bool, typer.Option("--keep", help="Also list earlier runs' files that are not given now.")
    ] = False,
    cluster: Annotated[
        str | None, typer.Option(help="A Dask scheduler's address.", metavar="ADDRESS")
    ] = None,
    every_frame: Annotated[bool, typer.Option("--every-frame", help="As for analyze.")] = False,
    min_score: MinScore = 0.5,
    detector: console.Detector = DEFAULTS["detector"],
    segmenter: console.Segmenter = DEFAULTS["segmenter"],
    weather: console.Weather = DEFAULTS["weather"],
    device: console.Device = "auto",
) -> None:
    """Turn folders of footage into a sign inventory, a weather log and a report with a map."""
    from roadlens.jobs.survey.findings import Settings
    from roadlens.jobs.survey.job import footage, open_survey, write_results
    from roadlens.jobs.survey.places import Locator, parse_offset, read_gpx

    _check_interval(every)
    for path in paths:  # a slip, or a card that is not mounted, must not empty the tables
        if not path.exists():
            raise RoadLensError(f"{path} does not exist.")
    offset = None if clock_offset is None else parse_offset(clock_offset)
    locator = Locator([track for path in gpx or () for track in read_gpx(path)], offset)
    models = [console.model_name(name) for name in (detector, segmenter, weather)]
    settings = Settings(models[0], models[1], models[2], min_score, every_frame, device)
    with open_survey(out) as store:
        store.add_inputs(footage(paths), settings.fingerprint)
        _examine_pending(store, settings, cluster)
        if keep:
            store.add_earlier()
        elif earlier := store.count_earlier():
            console.complain(f"Left out: {_count(earlier, 'file')} of earlier runs. See --keep.")
        tables = write_results(store, out, locator, every)
        for note, source in tables.rows("SELECT note, source FROM notes LIMIT ?", MOST_WARNINGS):
            console.complain(f"{source}: {note}")
        totals = tables.totals()
    if totals["notes"] > MOST_WARNINGS:
        console.complain(f"The report has {totals['notes'] - MOST_WARNINGS} more warnings.")
    console.say(
        f"{_count(totals['signs'], 'sign')} ({totals['placed']} with a place), "
        f"{_count(totals['readings'], 'weather reading')}, "
        f"{_count(totals['failed'], 'file')} failed -> {out / 'report.html'}"
    )
    raise typer.Exit(int(totals["failed"] > 0))


def label(
    paths: Paths,
    out: Annotated[Path, typer.Option(help="The data set's folder, new or empty.")],
    every: Annotated[float, typer.Option(help="Seconds between a clip's frames.")] = 1.0,
    min_score: MinScore = 0.5,
    detector: console.Detector = DEFAULTS["detector"],
    segmenter: console.Segmenter = DEFAULTS["segmenter"],
    weather: console.Weather = DEFAULTS["weather"],
    device: console.Device = "auto",
) -> None:
    """Save the models' answers as a data set to correct in Label Studio or CVAT, and train on."""
    from roadlens.jobs.label import new_data_set
    from roadlens.jobs.survey.job import footage
    from roadlens.pipeline import Lens

    _check_interval(every)
    models = [console.model_name(name) for name in (detector, segmenter, weather)]
    lens, failed = Lens(models[0], models[1], models[2], device, min_score), False
    files = list(footage(paths))
    with new_data_set(lens, out) as data_set:
        for number, path in enumerate(files, 1):
            line = f"[{number}/{len(files)}] {path}: "
            try:
                console.say(line + _count(data_set.add_file(path, every), "picture"))
            except MediaError as error:
                console.complain(line + str(error))
                failed = True
    console.say(f"{_count(len(data_set.pictures), 'model-labelled picture')} -> {out}")
    raise typer.Exit(int(failed))
