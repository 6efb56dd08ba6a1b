"""Arrays that are slow to make, kept beside the runs."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from roadlens.media.photo import read_photo
from roadlens.training.engine.parallel import in_threads
from zoo.runtime import ops

AT_ONCE = 32


def read_pictures(paths: Sequence[Path], size: tuple[int, int]) -> Tensor:
    """N x H x W x 3 bytes, each picture squeezed to the size."""

    def read(path: Path) -> Tensor:
        return ops.resize(torch.from_numpy(read_photo(path))[None], *size)

    return torch.cat(in_threads(read, paths, "pictures"))


def cached_each(
    folder: Path,
    paths: Sequence[Path],
    size: tuple[int, int],
    make: Callable[[Tensor], Tensor],
    title: str,
) -> list[np.ndarray]:
    """What `make` gives for each picture at this size, cached in the folder by the file's bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{hashlib.sha1(path.read_bytes()).hexdigest()}.npy" for path in paths]
    missing = list(
        {f: path for f, path in zip(files, paths, strict=True) if not f.exists()}.items()
    )
    for start in tqdm(range(0, len(missing), AT_ONCE), title, mininterval=2, delay=2):
        wanted, pictures = zip(*missing[start : start + AT_ONCE], strict=True)
        made = make(read_pictures(pictures, size)).half().cpu().contiguous()
        for file, array in zip(wanted, made.numpy(), strict=True):
            with NamedTemporaryFile(dir=folder, delete=False) as partial:  # runs may share a cache
                np.save(partial, array)
            Path(partial.name).replace(file)
    return [np.load(file) for file in files]


def folder_for(cache: Path, kind: str, model: Path) -> Path:
    """Where to keep what this model says, for as long as its weights stay the same."""
    weights = sorted(model.glob("*.safetensors"))[0]
    return cache / f"{kind}-{hashlib.sha1(weights.read_bytes()).hexdigest()}"
