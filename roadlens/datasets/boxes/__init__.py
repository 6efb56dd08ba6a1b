"""Detection data in any of the usual formats."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pycocotools.mask import iou

from roadlens.datasets.boxes.json_formats import read_json
from roadlens.datasets.boxes.labels import Entry, Label
from roadlens.datasets.boxes.xml_formats import read_xml
from roadlens.datasets.boxes.yolo import backgrounds, read_yolo
from roadlens.datasets.files import split_of
from roadlens.datasets.lists import read_lists
from roadlens.datasets.pictures import Pictures
from roadlens.datasets.splits import DataSet
from roadlens.errors import DataError
from roadlens.signs import as_code

ROUNDING = 2  # pixels by which the same box may differ between two formats


@dataclass(frozen=True)
class BoxedPicture:
    path: Path
    boxes: np.ndarray  # K x 4
    labels: tuple[str, ...]
    # Objects that are neither wanted nor wrong: VOC's "difficult" ones and COCO's crowds.
    ignored: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))

    def judged(self, answers: np.ndarray) -> np.ndarray:
        """For each box, whether it counts as right or wrong. One on an ignored object does not."""
        on_ignored = (overlaps(answers, self.ignored, crowd=True) >= 0.5).any(1)
        return np.asarray(~on_ignored | (overlaps(answers, self.boxes) >= 0.5).any(1))


def overlaps(a: np.ndarray, b: np.ndarray, crowd: bool = False) -> np.ndarray:
    """IoU of each pair of boxes or, with `crowd`, the share of the first that the second covers."""
    a, b = (np.array(boxes, float).reshape(-1, 4) for boxes in (a, b))
    a, b = (np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]) for boxes in (a, b))
    return np.array(iou(a, b, [crowd] * len(b))).reshape(len(a), len(b))


def read_boxes(
    root: Path, split: str, class_map: Mapping[str, str] | None = None, every_class: bool = False
) -> list[BoxedPicture]:
    """A split of the data set in `root`, whose format is told by its label files.

    `class_map` renames classes, and drops those that it gives an empty name. Names of known signs
    become their codes. With `every_class`, a `val` that is cut from `train` gets each class. The
    project's own scenes do without, since their many rare classes would take too much of `train`.
    """
    pictures = Pictures(root)
    entries = _one_each([*read_json(pictures), *read_xml(pictures), *read_yolo(pictures)])
    if not entries:
        raise DataError(
            f"{root} has no box labels with pictures: RoadLens reads COCO, TT100K or Label Studio "
            ".json, VOC or CVAT .xml, and YOLO .txt with a classes.txt or data.yaml."
        )
    formats = sorted({entry.format for entry in entries.values()})
    codes = _codes((label for e in entries.values() for label in e.labels), class_map or {})
    items = {path: _boxed(path, entry.labels, codes) for path, entry in entries.items()}
    placed = {path: split_of(path, root) or split_of(e.file, root) for path, e in entries.items()}
    if formats == ["YOLO"]:
        items |= {path: _boxed(path, [], codes) for path in backgrounds(pictures, set(entries))}
        placed = {path: placed.get(path) or split_of(path, root) for path in sorted(items)}
    data = DataSet(
        root,
        " and ".join(formats),
        placed,
        lambda path: items[path].labels,
        {code for item in items.values() for code in item.labels},
        read_lists(pictures, "main"),
    )
    return [items[path] for path in data.choose(split, every_class)]


def _one_each(entries: list[Entry]) -> dict[Path, Entry]:
    """Where two files label a picture, they must agree: either could be the corrected one."""
    chosen: dict[Path, Entry] = {}
    for entry in entries:
        first = chosen.setdefault(entry.picture, entry)
        if first is not entry and not (_within(first, entry) and _within(entry, first)):
            raise DataError(
                f"{first.file} and {entry.file} give {entry.picture.name} different boxes: "
                "move the labels that you do not want out of the folder."
            )
    return chosen


def _within(one: Entry, other: Entry) -> bool:
    """Converters drop ignored objects or keep them as ordinary ones, so those need no partner."""
    return all(
        label.ignored
        or any(
            label.name.casefold() == twin.name.casefold()
            and np.allclose(label.box, twin.box, atol=ROUNDING)
            for twin in other.labels
        )
        for label in one.labels
    )


def _codes(labels: Iterable[Label], class_map: Mapping[str, str]) -> dict[str, str]:
    """By case-folded name, since "Stop" and "stop" are one class."""
    renamed = {old.casefold(): new for old, new in class_map.items()}
    codes: dict[str, str] = {}
    for name in dict.fromkeys(label.name for label in labels):
        code = as_code(name)
        code = renamed.get(name.casefold(), renamed.get(code.casefold(), code))
        codes.setdefault(name.casefold(), code and as_code(code))
    return codes


def _boxed(path: Path, labels: list[Label], codes: dict[str, str]) -> BoxedPicture:
    def boxes(some: Iterable[Label]) -> np.ndarray:
        return np.array([label.box for label in some], np.float32).reshape(-1, 4)

    wanted = [label for label in labels if not label.ignored and codes[label.name.casefold()]]
    names = tuple(codes[label.name.casefold()] for label in wanted)
    return BoxedPicture(path, boxes(wanted), names, boxes(x for x in labels if x.ignored))
