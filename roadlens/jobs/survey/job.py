"""A survey from start to end: list the files, examine those that need it, write the results."""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from roadlens.errors import MediaError, RoadLensError
from roadlens.jobs.survey import store
from roadlens.jobs.survey.findings import Outcome, Settings, examine
from roadlens.jobs.survey.metadata import clip_metadata, has_exiftool
from roadlens.jobs.survey.places import Locator
from roadlens.jobs.survey.report import write_report
from roadlens.jobs.survey.store import Input, Store
from roadlens.jobs.survey.tables import CROPS, Tables
from roadlens.media.background import in_pairs
from roadlens.media.inputs import find_media
from roadlens.media.photo import SUFFIXES
from roadlens.media.video import Clip
from roadlens.words import word

OUTPUTS = ("signs.csv", "weather.csv", "signs.geojson", "report.html", CROPS)
PREVIEWS = (".lrv", ".lrf", ".thm")  # the small copies that action cameras and drones save
NO_EXIFTOOL = "ExifTool is not installed or failed, so a GPS track inside the clip was not read."


@contextmanager
def open_survey(folder: Path) -> Iterator[Store]:
    """A folder that holds a survey, or has nothing that a survey would overwrite."""
    if not (folder / store.NAME).exists():
        for name in OUTPUTS:
            if os.path.lexists(folder / name):
                raise RoadLensError(f"{folder / name} is not from a survey: choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    with store.open_store(folder) as opened:
        yield opened


def footage(paths: Sequence[Path]) -> Iterator[Path]:
    """The photos and clips, without what shows the same signs again: previews, and our crops."""
    files = find_media(paths).files

    def recording(path: Path) -> tuple[Path, str]:
        """GoPro's GL010042.LRV is the preview of GX010042.MP4 or GH010042.MP4."""
        return path.parent, re.sub(r"^G[HLX](?=\d{6}$)", "G", path.stem)

    previews = {recording(path) for path in files if path.suffix.lower() in PREVIEWS}
    doubled = previews.intersection(
        recording(path) for path in files if path.suffix.lower() not in PREVIEWS
    )
    for path in files:
        preview = path.suffix.lower() in PREVIEWS and recording(path) in doubled
        crop = path.parent.name == CROPS and os.path.exists(path.parent.with_name(store.NAME))
        if not (preview or crop):
            yield path


def examine_here(
    settings: Settings, inputs: Iterator[Input], progress: Callable[[Input, float], object]
) -> Generator[tuple[Input, Outcome], None, None]:
    """`progress` is told each file's share that is done."""
    lens = settings.lens()

    def start(file: Input) -> tuple[Input, Outcome | None]:
        """Photos go two at a time. A clip fills the cores alone, and Ctrl-C must reach it."""
        photo = file.path.suffix.lower() in SUFFIXES
        return file, examine(lens, file.path, settings.every_frame) if photo else None

    for file, outcome in in_pairs(partial(start, file) for file in inputs):
        told = partial(progress, file)
        yield file, outcome or examine(lens, file.path, settings.every_frame, told)


def write_results(kept: Store, folder: Path, locator: Locator, every: float) -> Tables:
    """All rows are made anew, which is quick: so a new track or offset needs no model to run."""
    tables = Tables(kept.database, folder, every)
    exiftool = has_exiftool()
    for path, source, outcome in kept.outcomes():
        if isinstance(outcome, str):
            tables.add_failure(source, outcome)
            continue
        if outcome.metadata.fixes is None and exiftool:  # installed since the clip was examined
            with suppress(MediaError), Clip(path) as clip:
                outcome.metadata.fixes = clip_metadata(clip).fixes
                kept.save(path, outcome)
        where = locator.locate(path, outcome.metadata, outcome.duration)
        if outcome.metadata.fixes is None and not where.tracks:
            where.notes.append(NO_EXIFTOOL)
        where.notes += map(word, outcome.warnings)
        tables.add(source, outcome, where)
    tables.write()
    write_report(tables)
    tables.remove_old_crops()
    return tables
