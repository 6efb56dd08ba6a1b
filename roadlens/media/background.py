"""Overlapping the stages of a clip. Codecs and models release the GIL, so threads are enough."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

_END: Any = object()


def ahead[Item](items: Generator[Item, None, None], depth: int = 2) -> Generator[Item, None, None]:
    """The same items, made on another thread and at most `depth` ahead. Closing stops that thread."""
    pool = ThreadPoolExecutor(1, "roadlens")
    context = copy_context()  # ZeroGPU finds the visitor's quota in it

    def step() -> Item:
        return next(items, _END)

    try:
        waiting = deque(pool.submit(context.run, step) for _ in range(depth))
        while (item := waiting.popleft().result()) is not _END:
            waiting.append(pool.submit(context.run, step))
            yield item
            del item  # a large picture is not held while the next is made
    finally:
        pool.shutdown(cancel_futures=True)
        items.close()


def in_pairs[Item](jobs: Iterator[Callable[[], Item]]) -> Iterator[Item]:
    """The jobs' results in order. Each job starts while the one before it is still running."""
    with ThreadPoolExecutor(2, "roadlens") as pool:
        running: deque[Future[Item]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) == 2:
                yield running.popleft().result()
        yield from (last.result() for last in running)
