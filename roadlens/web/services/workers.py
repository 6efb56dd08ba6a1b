"""Threads by kind of work, so that clips and heatmaps never keep a photo waiting."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from roadlens.errors import RoadLensError
from roadlens.words import word

LANES = {"photo": 2, "clip": 2, "live": 2, "light": 4}
LANES |= dict.fromkeys(("heat", "inside-weather", "inside-signs", "lab", "zoo"), 1)
MOST_JOBS = 200  # waiting or running


class BusyError(RoadLensError):
    """Too many jobs are waiting."""


class Workers:
    def __init__(self) -> None:
        self._pools = {lane: ThreadPoolExecutor(count, lane) for lane, count in LANES.items()}
        self._places = threading.Semaphore(MOST_JOBS)

    def submit[Result](
        self, lane: str, work: Callable[..., Result], *arguments: Any
    ) -> Future[Result]:
        if not self._places.acquire(blocking=False):
            raise BusyError(word("server-busy"))
        context = copy_context()  # ZeroGPU finds the visitor's quota in it
        future = self._pools[lane].submit(context.run, work, *arguments)
        future.add_done_callback(lambda _: self._places.release())
        return future

    async def run[Result](self, lane: str, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self.submit(lane, work, *arguments))

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)
