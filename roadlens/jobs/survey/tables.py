"""From the files' findings to rows, and from rows to the CSV and GeoJSON files and the crops."""

import hashlib
import json
import math
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from roadlens.jobs.survey.findings import Findings, Reading
from roadlens.jobs.survey.places import Whereabouts
from roadlens.jobs.survey.store import as_text
from roadlens.media.outputs import write_csv
from roadlens.signs import sign_name

WHEN_AND_WHERE = ("source", "time", "clock", "latitude", "longitude")
SIGN_COLUMNS = (*WHEN_AND_WHERE, "code", "name", "score", "crop")
WEATHER_COLUMNS = (*WHEN_AND_WHERE, "label", "light")
SCHEMA = f"""
CREATE TEMP TABLE files (source, duration, error);
CREATE TEMP TABLE notes (note, source);
CREATE TEMP TABLE signs ({", ".join(SIGN_COLUMNS)});
CREATE INDEX crops ON signs (crop);
CREATE TEMP TABLE weather ({", ".join(WEATHER_COLUMNS)}, folder);
CREATE TEMP TABLE route (stretch, latitude, longitude);
"""
TOTALS = """SELECT
    (SELECT count(*) FROM signs) AS signs,
    (SELECT count(latitude) FROM signs) AS placed,
    (SELECT count(*) FROM route) AS points,
    (SELECT count(*) FROM weather) AS readings,
    (SELECT count(*) FROM notes) AS notes,
    (SELECT min(clock) FROM weather) AS first,
    (SELECT max(clock) FROM weather) AS last,
    count(duration) AS clips,
    total(duration) AS seconds,
    count(*) - count(duration) - count(error) AS photos,
    count(error) AS failed
FROM files"""
CROPS = "crops"
CROP_NAME = re.compile(r"[A-Za-z0-9_-]*-[0-9a-f]{16}\.jpg")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def thinned(readings: list[Reading], every: float) -> Iterator[Reading]:
    """The first reading of each interval."""
    due = 0.0
    for reading in readings:
        if (reading.time or 0) >= due:
            due = ((reading.time or 0) // every + 1) * every
            yield reading


class Tables:
    """This run's rows. They are kept in temporary tables on disk, so memory does not grow."""

    def __init__(self, database: sqlite3.Connection, folder: Path, every: float) -> None:
        self.database, self.folder, self.every = database, folder, every
        self._stretch = 0  # the number of an unbroken part of the route
        self._previous: tuple[Whereabouts, float] | None = None  # with its duration
        database.executescript(SCHEMA)
        (folder / CROPS).mkdir(exist_ok=True)

    def rows(self, query: str, *values: Any) -> sqlite3.Cursor:
        return self.database.execute(query, values)

    def totals(self) -> dict[str, Any]:
        return dict(self.rows(TOTALS).fetchone())

    def _insert(self, table: str, *row: Any) -> None:
        self.rows(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

    def add_failure(self, source: str, error: str) -> None:
        self._insert("files", source, None, error)

    def add(self, source: str, findings: Findings, where: Whereabouts) -> None:
        def when_and_where(time: float | None) -> tuple[Any, ...]:
            return source, time, where.clock(time), *(where.position(time) or (None, None))

        self._insert("files", source, findings.duration, None)
        for note in where.notes:
            self._insert("notes", as_text(note), source)
        for number, (time, code, score, jpeg) in enumerate(findings.signs):
            crop = self._save_crop(code, f"{source} {number}", jpeg)
            self._insert("signs", *when_and_where(time), code, sign_name(code), score, crop)
        for time, label, light in thinned(findings.readings, self.every):
            self._insert("weather", *when_and_where(time), label, light, str(Path(source).parent))
        self._add_route(where, findings.duration or 0)

    def _add_route(self, where: Whereabouts, duration: float) -> None:
        """A point each second. A file that follows on from the one before continues its line."""
        if not (self._previous and where.follows(*self._previous)):
            self._stretch += 1
        self._previous = where, duration
        for second in range(math.ceil(duration) + 1):
            if position := where.position(second):
                self._insert("route", self._stretch, *position)
            else:
                self._stretch += 1

    def _save_crop(self, code: str, sighting: str, jpeg: bytes) -> str:
        """Named after its content, so that a crop that is already there is the right one."""
        digest = hashlib.sha256(sighting.encode() + jpeg).hexdigest()[:16]
        name = f"{CROPS}/{re.sub(r'[^A-Za-z0-9-]', '_', code)[:40]}-{digest}.jpg"
        path = self.folder / name
        if not path.exists() or path.stat().st_size != len(jpeg):
            path.write_bytes(jpeg)
        return name

    def write(self) -> None:
        for table, columns in (("signs", SIGN_COLUMNS), ("weather", WEATHER_COLUMNS)):
            with replacing(self.folder / f"{table}.csv") as draft:
                write_csv(draft, columns, self.rows(f"SELECT {', '.join(columns)} FROM {table}"))
        with replacing(self.folder / "signs.geojson") as draft, draft.open("w") as file:
            file.write('{"type": "FeatureCollection", "features": [')
            for number, row in enumerate(self.rows("SELECT * FROM signs")):
                file.write((",\n" if number else "\n") + json.dumps(_feature(dict(row))))
            file.write("\n]}\n")

    def remove_old_crops(self) -> None:
        """Ours that no row names. Other files in the folder are the user's."""
        with os.scandir(self.folder / CROPS) as entries:
            for entry in filter(lambda entry: CROP_NAME.fullmatch(entry.name), entries):
                named = self.rows("SELECT 1 FROM signs WHERE crop = ?", f"{CROPS}/{entry.name}")
                if not named.fetchone():
                    os.unlink(entry)


def _feature(sign: dict[str, Any]) -> dict[str, Any]:
    """GeoJSON has the longitude first, and a null geometry for what has no place."""
    point = {"type": "Point", "coordinates": [sign["longitude"], sign["latitude"]]}
    geometry = None if sign["latitude"] is None else point
    return {"type": "Feature", "geometry": geometry, "properties": sign}
