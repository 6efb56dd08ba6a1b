"""Boxes in YOLO's format: a text file for each picture, and a list of class names."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from roadlens.datasets.boxes.labels import Entry, Label, around, checked_label
from roadlens.datasets.files import (
    MASK_FOLDERS,
    PICTURE_FOLDERS,
    files_in,
    is_under,
    read_names,
    read_text,
)
from roadlens.datasets.lists import data_yaml
from roadlens.datasets.pictures import Pictures
from roadlens.errors import DataError
from roadlens.media.photo import upright_size


def read_yolo(pictures: Pictures) -> Iterator[Entry]:
    """Nothing, unless there is a list of class names."""
    names, keypoints = _class_names(pictures.root)
    for file in files_in(pictures.root, [".txt"]) if names else ():
        if picture := pictures.near(file.name, file):
            size = np.array(upright_size(picture))
            labels = [
                _row(
                    line.split()[: 5 if keypoints else None], names, size, f"{file}, line {number}"
                )
                for number, line in enumerate(read_text(file).split("\n"), 1)
                if line.strip()
            ]
            yield Entry("YOLO", file, picture, labels)


def backgrounds(pictures: Pictures, labelled: set[Path]) -> list[Path]:
    """In YOLO's format, a picture without a label file has no objects. Masks and copies are none."""
    root, stems = pictures.root, {path.with_suffix("") for path in labelled}
    only_images = all(is_under(path, root, PICTURE_FOLDERS) for path in labelled)
    return [
        path
        for path in pictures.paths
        if path.with_suffix("") not in stems
        and not is_under(path, root, MASK_FOLDERS)
        and (not only_images or is_under(path, root, PICTURE_FOLDERS))
    ]


def _class_names(root: Path) -> tuple[list[str], bool]:
    """The names by number, and whether keypoints follow each box."""
    if found := data_yaml(root):
        path, keys = found
        names = keys["names"]
        if isinstance(names, dict):
            names = [names.get(str(number)) for number in range(len(names))]
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise DataError(f"{path} does not list class names from 0 under `names`.")
        return names, "kpt_shape" in keys
    listings = [
        path
        for path in files_in(root, [".txt", ".names"])
        if path.name.lower() == "classes.txt" or path.suffix.lower() == ".names"
    ]
    return read_names(min(listings, key=lambda path: len(path.parts))) if listings else [], False


def _row(words: list[str], names: list[str], size: np.ndarray, where: str) -> Label:
    """A class, then a box's centre and size (and perhaps a score or a track), or a polygon."""
    index, *fields = words
    if not re.fullmatch(r"\d{1,9}(\.0*)?(e\+00)?", index) or float(index) >= len(names):
        raise DataError(f"{where}: the class {index!r} is not a number from 0 to {len(names) - 1}.")

    def corners() -> list[float]:
        numbers = [float(field) for field in fields]
        polygon = len(numbers) >= 6 and len(numbers) % 2 == 0
        numbers = numbers[:4] if len(numbers) == 5 else numbers
        if polygon:
            box = around(numbers[::2], numbers[1::2])
        else:
            x, y, width, height = numbers
            box = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        if not all(-0.01 <= number <= 1.01 for number in numbers):
            raise DataError(f"{where}: YOLO boxes are fractions of the picture, from 0 to 1.")
        return np.multiply(box, np.tile(size, 2)).tolist()

    return checked_label(names[int(float(index))], corners, where)
