"""Handing files to a Dask cluster. Workers read the files, and only the client writes results."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError

from roadlens.errors import ModelError, RoadLensError
from roadlens.jobs.survey.findings import Outcome, Settings, examine
from roadlens.jobs.survey.store import Input
from roadlens.pipeline import Lens
from zoo.store.sources import DEFAULTS, locate

FILES_PER_THREAD = 2  # in flight: enough to keep workers busy, and few enough to keep memory flat
RECOUNT_SECONDS = 5.0  # workers come and go


@cache
def _workers_lens(settings: Settings, fingerprint: str) -> Lens:
    if replace(settings).fingerprint != fingerprint:  # a copy, which reads this machine's files
        raise ModelError("A worker has other models or another RoadLens release than this machine.")
    return settings.lens()


def _examine_on_worker(settings: Settings, fingerprint: str, path: Path) -> Outcome:
    return examine(_workers_lens(settings, fingerprint), path, settings.every_frame)


def _with_full_paths(settings: Settings) -> Settings:
    """A worker does not start in our folder."""
    names = {task: getattr(settings, task) for task in DEFAULTS}
    own: dict[str, Any] = {
        task: os.path.abspath(name)
        for task, name in names.items()
        if name and locate(name) == Path(name)
    }
    return replace(settings, **own)


def _connect(address: str) -> Client:
    try:
        if not address.strip():  # Dask would start a cluster of its own, with a dashboard
            raise ValueError("the address is empty")
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise RoadLensError(f"Cannot reach a Dask scheduler at {address!r}: {error}.") from None


def examine_on_cluster(
    address: str, settings: Settings, inputs: Iterator[Input], say: Callable[[str], object]
) -> Generator[tuple[Input, Outcome], None, None]:
    """Each input once, as it finishes. Dask gives the files of a lost worker to another."""
    settings = _with_full_paths(settings)
    running: dict[Future, Input] = {}
    finished: SimpleQueue[Future] = SimpleQueue()
    threads, counted = None, -RECOUNT_SECONDS
    with _connect(address) as client:
        try:
            while True:
                if threads is None or time.monotonic() - counted >= RECOUNT_SECONDS:
                    before, threads = threads, sum(client.nthreads().values())
                    counted = time.monotonic()
                    if not threads and before != 0:
                        say("The cluster has no workers: waiting for one.")
                room = max(FILES_PER_THREAD * threads, 1) - len(running)
                for file in islice(inputs, max(room, 0)):
                    future = client.submit(
                        _examine_on_worker, settings, settings.fingerprint, file.path, pure=False
                    )
                    running[future] = file
                    future.add_done_callback(finished.put)
                if not running:
                    return
                with suppress(Empty):
                    future = finished.get(timeout=RECOUNT_SECONDS)
                    file = running.pop(future)
                    yield file, _outcome(future, file)
        except (OSError, FutureCancelledError):
            raise RoadLensError(
                f"The connection to {address} broke off. Run the same command again to go on."
            ) from None


def _outcome(future: Future, file: Input) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except KilledWorker:
        return f"Cannot survey {file.path.name}: every worker that tried it died."
    return outcome
