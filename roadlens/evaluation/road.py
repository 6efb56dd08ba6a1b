"""Measuring a segmenter: road IoU per source, at the labels' own size."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from tqdm import tqdm

from roadlens.datasets.masks import IGNORE, MaskedPicture
from roadlens.evaluation import plots
from roadlens.evaluation.report import Figures, Report, ratio
from roadlens.media.photo import Picture
from roadlens.pipeline import Lens


def evaluate_road(
    lens: Lens,
    items: Sequence[MaskedPicture],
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

    def measure(counts: np.ndarray) -> Figures:
        return {
            f"IoU {s}": ratio(both, either, counts * (sources == s)) for s in np.unique(sources)
        }

    rows = [
        {
            "source": source,
            "pictures": int(own.sum()),
            "IoU": round(ratio(both, either, own), 4),
            "precision": round(ratio(both, both + pixels[:, 1], own), 4),
            "recall": round(ratio(both, both + pixels[:, 2], own), 4),
        }
        for source in np.unique(sources)
        for own in [sources == source]
    ]
    confusion = partial(plots.confusion_matrix, pixels.sum(0).reshape(2, 2), ["other", "road"])
    return Report(len(items), measure, rows, {"confusion": confusion})
