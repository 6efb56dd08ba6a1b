"""Results kept in memory, within a number of bytes."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field, is_dataclass
from typing import Any


def _size(value: Any) -> int:
    """Roughly: only arrays are large."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = [*value.values()]
    if isinstance(value, list | tuple):
        return 1000 + sum(map(_size, value))
    return getattr(value, "nbytes", 0)


@dataclass
class _Item:
    future: Future[Any] = field(default_factory=Future)
    size: int = 0
    used: float = 0.0


class Cache:
    """The least recently used goes first. Those who ask for one thing at once share the work."""

    def __init__(self, most_bytes: int, keep_seconds: float) -> None:
        self._most_bytes, self._keep_seconds = most_bytes, keep_seconds
        self._items: OrderedDict[Hashable, _Item] = OrderedDict()
        self._lock = threading.Lock()

    def get[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            new = key not in self._items
            item = self._items.setdefault(key, _Item())
            item.used = time.monotonic()
            self._items.move_to_end(key)
        if new:
            try:
                value = make()
            except BaseException as error:
                with self._lock:
                    self._items.pop(key, None)
                item.future.set_exception(error)
                raise
            item.size = _size(value)
            item.future.set_result(value)
            self._trim()
        return item.future.result()

    def _trim(self) -> None:
        """The newest stays, however large."""
        with self._lock:
            excess = sum(item.size for item in self._items.values()) - self._most_bytes
            for key, item in [*self._items.items()][:-1]:
                if excess <= 0 and time.monotonic() - item.used < self._keep_seconds:
                    break
                excess -= self._items.pop(key).size
