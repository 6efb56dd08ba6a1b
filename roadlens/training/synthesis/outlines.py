"""Model-labelled outlines of the road, for pictures of kinds that the real masks lack.

A row of the CSV has a `path` and a `road`: polygons of `x y x y ...` in percent of the picture's
sides, parted by semicolons. It is empty for a picture without a road.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from roadlens.datasets.files import split_of
from roadlens.datasets.masks import IGNORE
from roadlens.media.photo import Picture, read_photo
from roadlens.training.recipe import label_rows

GRID = 400
ROUGHNESS = 11  # of the grid: an outline is only this exact, so its line is ignored


@dataclass(frozen=True)
class OutlinedPicture:
    path: Path
    road: str
    source: str = "outlined"

    def read(self) -> tuple[Picture, np.ndarray]:
        picture, mask = read_photo(self.path), np.zeros((GRID, GRID), np.uint8)
        for polygon in filter(None, self.road.split(";")):
            points = np.array(polygon.split(), np.int32).reshape(-1, 2) * GRID // 100
            cv2.fillPoly(mask, [points], (1,))
        line = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((ROUGHNESS,) * 2, np.uint8))
        mask[line > 0] = IGNORE
        size = picture.shape[1::-1]
        return picture, cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)


def read_outlines(name: str | None, data: Path, split: str) -> list[OutlinedPicture]:
    items = [OutlinedPicture(data / row["path"], row["road"]) for row in label_rows(name)]
    return [item for item in items if split_of(item.path, data) == split]
