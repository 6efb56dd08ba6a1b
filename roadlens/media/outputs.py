"""Writing results: under names that nothing else has, and whole or not at all."""

import csv
import errno
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from roadlens.errors import RoadLensError

ENDINGS = {
    "json": ".json",
    "panel": ".panel.jpg",
    "road_mask": ".road.png",
    "video": ".video.mp4",
    "csv": ".signs.csv",
    "heatmap_signs": ".heatmap-signs.jpg",
    "heatmap_weather_global": ".heatmap-weather-global.jpg",
    "heatmap_weather_road": ".heatmap-weather-road.jpg",
}


def is_result(path: Path) -> bool:
    """Whether a file is one of ours: the record beside it lists it."""
    for kind, ending in ENDINGS.items():
        if path.name.endswith(ending):
            with suppress(OSError, ValueError, LookupError, TypeError):
                record = path.with_name(path.name.removesuffix(ending) + ".json")
                return kind in json.loads(record.read_bytes())["files"]
    return False


class Outputs:
    """One input's files. They are written in a hidden folder, and moved out once all are whole."""

    def __init__(self, folder: Path, scratch: Path, stem: str) -> None:
        self.folder, self._scratch, self._stem = folder, scratch, stem
        self._kinds: list[str] = []

    def file(self, kind: str) -> Path:
        self._kinds.append(kind)
        return self._scratch / f"part{ENDINGS[kind]}"

    def _claim(self) -> str:
        """`street`, or `street-2` if any file of that name exists. Creating the record claims it."""
        for number in itertools.count(1):
            stem = self._stem + (f"-{number}" if number > 1 else "")
            if not any(os.path.lexists(self.folder / (stem + e)) for e in ENDINGS.values()):
                try:
                    (self.folder / f"{stem}.json").touch(exist_ok=False)
                    return stem
                except FileExistsError:
                    continue
        raise AssertionError

    def finish(self, record: dict[str, Any]) -> dict[str, Any]:
        """Add `files` to the record, save it, and put everything in its place, the record last."""
        draft, stem = self.file("json"), self._claim()
        final = {kind: self.folder / (stem + ENDINGS[kind]) for kind in self._kinds}
        record = record | {"files": {kind: str(path) for kind, path in final.items()}}
        try:
            draft.write_text(json.dumps(record, indent=1) + "\n")
            for kind, path in final.items():
                (self._scratch / f"part{ENDINGS[kind]}").replace(path)
        except BaseException:
            for path in final.values():
                path.unlink(missing_ok=True)
            raise
        return record


@lru_cache(maxsize=8)
def _sweep(folder: Path) -> None:
    """Remove, once, what killed runs left. A run that is alive holds the lock in its folder."""
    for scratch in {part.parent for part in folder.glob(".partial-*/part.*")}:
        with suppress(OSError):  # a lock that is held raises a TimeoutError
            FileLock(scratch / "lock").acquire(timeout=0).lock.release()
            shutil.rmtree(scratch)


@contextmanager
def outputs(folder: Path, source: str) -> Iterator[Outputs]:
    stem = os.fsencode(Path(source).stem)[:180].decode(errors="ignore").lstrip(".") or "result"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _sweep(folder.absolute())
        with (
            tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch,
            FileLock(Path(scratch, "lock"), thread_local=False),
        ):
            yield Outputs(folder, Path(scratch), stem)
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or error
        name = Path(source).name
        raise RoadLensError(f"Cannot write the results of {name} to {folder}: {cause}.") from None


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """For spreadsheets: UTF-8 with its mark, and text that would run as a formula kept as text."""

    def cell(value: Any) -> Any:
        formula = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@")
        return f"'{value}" if formula else value

    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(map(cell, row) for row in itertools.chain([header], rows))
