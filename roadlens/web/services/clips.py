"""Clips being analysed in the background. One that nobody asks about any more stops by itself."""

import json
import threading
from collections.abc import Hashable
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic
from typing import Any

from roadlens.jobs.analyze import ClipJob, Record
from roadlens.pipeline import Lens
from roadlens.web import ZERO_GPU
from roadlens.web.services.storage import Storage
from roadlens.web.services.workers import Workers

ABANDONED_SECONDS = 15.0
CHECK_SECONDS = 1.0  # how often the growing video is held against the storage limits


def published(record: Record, storage: Storage) -> Record:
    """The record with addresses in place of the server's paths, in its saved copy too."""
    files = record["files"]
    record = record | {"files": {kind: storage.url(path) for kind, path in files.items()}}
    Path(files["json"]).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    return record


class Run:
    """One clip, waiting, running or done. `future` gives its record, or None if it was stopped."""

    def __init__(self, job: ClipJob, visitor: str, storage: Storage, workers: Workers) -> None:
        self.job, self._visitor, self._storage = job, visitor, storage
        self.started: float | None = None
        self.latest: Any = None  # the newest drawn frame
        self.asked, self._stopped = monotonic(), False
        with ExitStack() as stack:
            stack.enter_context(storage.holding(job.path, job.folder))
            self.future = workers.submit("clip", self._work)
            held = stack.pop_all()
        self.future.add_done_callback(lambda _: held.close())

    @property
    def waiting(self) -> bool:
        return not self.future.running() and not self.future.done()

    def _wanted(self) -> bool:
        return not self._stopped and monotonic() - self.asked < ABANDONED_SECONDS

    def _work(self) -> Record | None:
        job, record, checked = self.job, None, monotonic()
        try:
            with closing(job.steps()) as steps:
                while self._wanted() and (step := next(steps, None)):
                    self.started, self.latest = self.started or monotonic(), step[1]
                    if monotonic() - checked > CHECK_SECONDS:
                        self._storage.check(self._visitor, job.folder)
                        checked = monotonic()
            if job.record:
                self._storage.check(self._visitor, job.folder)
                record = published(job.record, self._storage)
            return record
        finally:
            self.latest = None
            if record is None:  # not `discard`: a quick failure comes before `future` is set
                self._storage.forget(job.folder, self._visitor)

    def discard(self) -> None:
        """Stop, and delete the results."""
        self._stopped = True
        self._storage.forget(self.job.folder, self._visitor)
        self.future.cancel()


class Clips:
    """The page has at most one run for each visitor: that of their present state."""

    def __init__(self, storage: Storage, workers: Workers, max_seconds: float) -> None:
        self._storage, self._workers, self._max_seconds = storage, workers, max_seconds
        self._current: dict[str, tuple[Hashable, Run]] = {}
        self._unfinished: list[Run] = []
        self._lock = threading.RLock()

    def start(
        self, visitor: str, path: Path, lens: Lens, panel: bool = False, language: str = "en"
    ) -> Run:
        folder = self._storage.new_folder(visitor)
        options = panel, panel, self._max_seconds, path.name, language
        job = ClipJob(lens, path, folder, *options, every_frame=ZERO_GPU)  # few, large GPU calls
        run = Run(job, visitor, self._storage, self._workers)
        with self._lock:
            self._unfinished = [r for r in self._unfinished if not r.future.done()] + [run]
        return run

    def place(self, run: Run) -> int:
        """In the queue, from 1."""
        waiting = [other for other in self._unfinished if other.waiting or other is run]
        return waiting.index(run) + 1 if run in waiting else 1

    def current(self, visitor: str, settings: Hashable) -> Run | None:
        """The visitor's run if it has these settings. One with others is discarded."""
        with self._lock:
            made_with, run = self._current.get(visitor, (None, None))
            if run is None:
                return None
            run.asked = monotonic()
            failed = run.future.done() and not run.future.cancelled() and run.future.exception()
            if made_with == settings and run.job.folder.exists():
                return run
            del self._current[visitor]
            run.discard()
            return run if failed and made_with == settings else None  # to tell why, once

    def keep(self, visitor: str, settings: Hashable, run: Run) -> None:
        with self._lock:
            since = monotonic() - self._storage.keep_seconds
            self._current = {k: v for k, v in self._current.items() if v[1].asked > since}
            self._current[visitor] = settings, run

    def close(self) -> None:
        for run in self._unfinished:
            run.discard()
