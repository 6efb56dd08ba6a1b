"""Making data on several cores."""

import io
import pickle
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cloudpickle
import cv2
from torch import nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from roadlens.pipeline import Lens
from zoo.predictors.base import Model
from zoo.runtime.machine import usable_cores


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], title: str
) -> list[Result]:
    """For work that libraries do outside Python, such as decoding."""
    with ThreadPoolExecutor(min(usable_cores(), 6)) as pool:
        results = pool.map(function, items)
        return list(tqdm(results, title, len(items), mininterval=2, delay=2))


def in_processes[Result](
    function: Callable[[int], Result], numbers: Sequence[int], workers: int
) -> Iterable[Result]:
    """The results in order, made a little ahead of their use."""
    return DataLoader(
        Calls(function),
        batch_size=None,
        sampler=numbers,
        num_workers=workers,
        collate_fn=_unchanged,
        worker_init_fn=_use_one_core,
        prefetch_factor=6 if workers else None,
    )


class Calls(Dataset[Any]):
    def __init__(self, function: Callable[[int], Any]) -> None:
        self.function = function

    def __getitem__(self, number: int) -> Any:
        return self.function(number)

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers that are not forked (macOS, Windows, Python 3.14+) are sent a pickled copy."""
        file = io.BytesIO()
        _Pickler(file).dump(self.function)
        return _unpickled, (file.getvalue(),)


class _Pickler(cloudpickle.Pickler):
    """Takes local functions too. Models and networks stay behind: no worker runs one."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Model | Lens | nn.Module):
            return object, ()
        return super().reducer_override(value)


def _unpickled(function: bytes) -> Calls:
    return Calls(pickle.loads(function))


def _unchanged[Result](result: Result) -> Result:
    return result


def _use_one_core(_: int) -> None:
    cv2.setNumThreads(0)
