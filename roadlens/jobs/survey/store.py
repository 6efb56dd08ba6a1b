"""The survey's memory: an SQLite file in its folder, so that a finished file is never lost."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from roadlens.errors import RoadLensError
from roadlens.jobs.survey.findings import Findings, Outcome

NAME = ".survey.sqlite"
FORMAT = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS findings (path BLOB PRIMARY KEY, source TEXT, stamp TEXT, findings TEXT);
CREATE TEMP TABLE inputs (path BLOB UNIQUE, source TEXT, stamp TEXT, size INTEGER, error TEXT);
"""
PENDING = """FROM inputs LEFT JOIN findings USING (path) WHERE inputs.stamp IS NOT findings.stamp"""


class Input(NamedTuple):
    path: Path  # absolute
    source: str  # as the user named it
    size: int


def as_text(text: object) -> str:
    """A file's name need not be valid Unicode, but a table's cell must be."""
    return str(text).encode(errors="backslashreplace").decode()


class Store:
    """`findings` lasts from run to run. `inputs` lists this run's files, on disk and not in memory.

    A stamp is a file's size and time of change, with the fingerprint of the settings.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def add_inputs(self, paths: Iterable[Path], fingerprint: str) -> None:
        for path in paths:
            size, stamp = 0, "unreadable"
            with suppress(OSError):
                stat = path.stat()
                size, stamp = stat.st_size, f"{stat.st_size} {stat.st_mtime_ns} {fingerprint}"
            # Links to folders are followed. A link to a clip is not, since its GPX lies beside it.
            key = os.fsencode(os.path.join(os.path.realpath(path.parent), path.name))
            self.database.execute(
                "INSERT OR IGNORE INTO inputs VALUES (?, ?, ?, ?, NULL)",
                (key, as_text(path), stamp, size),
            )

    def count_inputs(self) -> int:
        return int(self.database.execute("SELECT count(*) FROM inputs").fetchone()[0])

    def count_pending(self) -> tuple[int, int]:
        """Files and bytes."""
        files, size = self.database.execute(f"SELECT count(*), total(size) {PENDING}").fetchone()
        return files, int(size)

    def pending(self) -> Iterator[Input]:
        """This run's files that are new or changed, or whose settings changed."""
        query = f"""SELECT inputs.rowid, path, inputs.source, size {PENDING} AND inputs.rowid > ?
                    ORDER BY inputs.rowid LIMIT 1"""
        last = 0
        while row := self.database.execute(query, (last,)).fetchone():
            last, path, source, size = row
            yield Input(Path(os.fsdecode(path)), source, size)

    def save(self, path: Path, outcome: Outcome) -> None:
        """A failure is not kept beyond this run, so that the next tries the file again."""
        if isinstance(outcome, str):
            query, value = "UPDATE inputs SET error = ? WHERE path = ?", as_text(outcome)
        else:
            query = """INSERT OR REPLACE INTO findings
                       SELECT path, source, stamp, ? FROM inputs WHERE path = ?"""
            value = outcome.model_dump_json()
        self.database.execute(query, (value, os.fsencode(path)))

    def count_earlier(self) -> int:
        """Files that an earlier run surveyed, and that this run does not name."""
        query = "SELECT count(*) FROM findings WHERE path NOT IN (SELECT path FROM inputs)"
        return int(self.database.execute(query).fetchone()[0])

    def add_earlier(self) -> None:
        self.database.execute(
            """INSERT OR IGNORE INTO inputs
               SELECT path, source, stamp, 0, NULL FROM findings ORDER BY source"""
        )

    def outcomes(self) -> Iterator[tuple[Path, str, Outcome]]:
        """Each input's path, source and outcome, in the order in which they were listed."""
        for number in range(1, self.count_inputs() + 1):
            path, source, error, findings = self.database.execute(
                """SELECT path, inputs.source, error, findings
                   FROM inputs LEFT JOIN findings USING (path) WHERE inputs.rowid = ?""",
                (number,),
            ).fetchone()
            yield Path(os.fsdecode(path)), source, error or Findings.model_validate_json(findings)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Each statement is saved as it runs. The lock ends with the process, however that ends."""
    path = folder / NAME
    try:
        with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as database:
            for pragma in ("locking_mode=EXCLUSIVE", "journal_mode=WAL", "synchronous=NORMAL"):
                database.execute(f"PRAGMA {pragma}")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise RoadLensError(f"{folder} holds the survey of a newer RoadLens: upgrade.")
            database.executescript(f"PRAGMA user_version={FORMAT}; {SCHEMA}")
            database.row_factory = sqlite3.Row
            yield Store(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise RoadLensError(f"Another survey is writing to {folder}.") from None
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise RoadLensError(f"{path} is damaged: start afresh with another --out.") from None
        raise RoadLensError(f"Cannot keep the survey in {path}: {error}.") from None
