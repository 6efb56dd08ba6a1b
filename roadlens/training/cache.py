"""Arrays that are slow to make, kept beside the runs."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm


def cached(file: Path, make: Callable[[], np.ndarray]) -> np.ndarray:
    """An array that is made once and then read from its file."""
    if not file.exists():
        np.save(file.with_suffix(".partial.npy"), make())
        file.with_suffix(".partial.npy").replace(file)
    return np.load(file)


def cached_each(
    folder: Path, paths: Sequence[Path], make: Callable[[Path], np.ndarray], title: str
) -> list[np.ndarray]:
    """An array per file, cached in the folder by the file's bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    return [
        cached(folder / f"{hashlib.sha1(path.read_bytes()).hexdigest()}.npy", partial(make, path))
        for path in tqdm(paths, title, mininterval=2)
    ]
