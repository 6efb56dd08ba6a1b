"""Measuring a segmenter: road IoU per source, at the labels' own size."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from roadlens.datasets.drives import Drive, read_drives
from roadlens.datasets.masks import IGNORE, MaskedPicture, read_masks
from roadlens.evaluation import plots
from roadlens.evaluation.report import Report, ratio
from roadlens.media.photo import Picture
from roadlens.pipeline import Lens


def evaluate_road(
    lens: Lens,
    items: Sequence[MaskedPicture | Drive],
    road: int,
    change: Callable[[Picture], Picture] = np.asarray,
) -> Report:
    """Pixels are summed over a source's pictures before dividing."""
    tables = []
    for item in tqdm(items, "masks", mininterval=2, leave=False):
        picture, truth = item.read()
        found = lens.analyze(change(picture)).road
        assert found
        cells = 2 * (truth == road) + found.mask
        tables.append(np.bincount(cells[truth != IGNORE], minlength=4))
    pixels, sources = np.array(tables), np.array([item.source for item in items])
    both, either = pixels[:, 3], pixels[:, 1:].sum(1)
    of_source = {source: sources == source for source in np.unique(sources)}
    figures = {f"IoU {s}": ratio(both[own], either[own]) for s, own in of_source.items()}
    rows = [
        {
            "source": source,
            "pictures": int(own.sum()),
            "IoU": round(figures[f"IoU {source}"], 4),
            "precision": round(ratio(both[own], (both + pixels[:, 1])[own]), 4),
            "recall": round(ratio(both[own], (both + pixels[:, 2])[own]), 4),
        }
        for source, own in of_source.items()
    ]
    confusion = partial(plots.confusion_matrix, pixels.sum(0).reshape(2, 2), ["other", "road"])
    return Report(len(items), figures, rows, {"confusion": confusion})


def evaluate_bonnet(lens: Lens, drives: Sequence[Drive]) -> Report:
    """The bonnet and dashboard are the ignored pixels that reach the bottom edge without a break."""
    counted = []
    for drive in drives:
        picture, truth = drive.read()
        found = lens.analyze(picture).road
        assert found
        bonnet = np.logical_and.accumulate(truth[::-1] == IGNORE)[::-1]
        counted.append(((bonnet & found.mask).sum(), bonnet.sum()))
    marked, whole = np.array(counted).T
    return Report(len(drives), {"marked as road": ratio(marked, whole)})


def road_suite(lens: Lens, data: Path, split: str) -> dict[str, Report]:
    """A segmenter on every set of the project's data."""
    drives = [drive for drive in read_drives(data / "drives", split) if drive.mask_path]
    items: list[MaskedPicture | Drive] = [*read_masks(data / "road", split)[0], *drives]
    return {"road": evaluate_road(lens, items, 1), "bonnet": evaluate_bonnet(lens, drives)}
