"""Boxes of real signs that the labels of scenes and backgrounds lack.

Without them, each would be taught as "not a sign".
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from roadlens.datasets.boxes import BoxedPicture, read_boxes
from roadlens.signs.names import label_in
from roadlens.training.recipe import label_rows
from roadlens.training.synthesis.cutouts import BOARD


def _picture(path: Path, labelled: Iterable[tuple[Iterable[float], str]]) -> BoxedPicture:
    pairs = list(labelled)
    boxes = np.array([list(box) for box, _ in pairs], np.float32).reshape(-1, 4)
    return BoxedPicture(path, boxes, tuple(code for _, code in pairs))


def with_more_signs(
    pictures: Iterable[BoxedPicture], name: str | None, data: Path
) -> list[BoxedPicture]:
    """Add the model-labelled boxes of a CSV. One that was a board until now takes the new code.

    A row has a `path`, a box from `x1` to `y2` in pixels, and a `code`, which is "?" for a sign
    that is too small or dark to read.
    """
    rows = defaultdict(list)
    for row in label_rows(name):
        box = np.array([float(row[key]) for key in ("x1", "y1", "x2", "y2")])
        rows[data / row["path"]].append((box, row["code"]))

    def completed(picture: BoxedPicture) -> BoxedPicture:
        more = rows[picture.path]
        kept = [
            (box, code)
            for box, code in zip(picture.boxes, picture.labels, strict=True)
            if code != BOARD or all(np.abs(box - new).max() > 1 for new, _ in more)
        ]
        return replace(_picture(picture.path, kept + more), ignored=picture.ignored)

    return [completed(picture) for picture in pictures]


def untyped_signs(root: Path) -> list[BoxedPicture]:
    """Pictures whose "traffic sign" boxes have no type. Most are boards, so all start as one."""
    return [
        _picture(
            scene.path,
            (
                (box, BOARD)
                for box, label in zip(scene.boxes, scene.labels, strict=True)
                if label == "traffic sign"
            ),
        )
        for scene in read_boxes(root, "train")
    ]


def in_our_codes(root: Path) -> list[BoxedPicture]:
    """All the scenes of a data set that `roadlens/signs/data_set_classes.csv` lists."""
    return [
        _picture(
            scene.path,
            (
                (box, " ".join(codes))
                for box, label in zip(scene.boxes, scene.labels, strict=True)
                if (codes := label_in(root.name, label).codes)
            ),
        )
        for scene in read_boxes(root, "all")
    ]
