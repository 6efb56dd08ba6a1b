"""Model-labelled boxes of real signs that the public labels lack.

Without them, each would be taught as "not a sign". A row of the CSV has a `path`, a box from
`x1` to `y2` in pixels, and a `code`, which is "?" for a sign that is too small or dark to read.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from roadlens.datasets.boxes import BoxedPicture
from roadlens.training.recipe import label_rows


def with_more_signs(
    pictures: Iterable[BoxedPicture], name: str | None, data: Path
) -> list[BoxedPicture]:
    rows = defaultdict(list)
    for row in label_rows(name):
        rows[data / row["path"]].append(row)

    def completed(picture: BoxedPicture) -> BoxedPicture:
        more = rows[picture.path]
        boxes = [[float(row[key]) for key in ("x1", "y1", "x2", "y2")] for row in more]
        return BoxedPicture(
            picture.path,
            np.array([*picture.boxes, *boxes], np.float32).reshape(-1, 4),
            (*picture.labels, *(row["code"] for row in more)),
        )

    return [completed(picture) for picture in pictures]
