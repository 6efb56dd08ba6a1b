"""Detection data: the TT100K download, COCO, YOLO and LabelImg's VOC."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np
import yaml

from roadlens.datasets.files import child, choose, files_in, read_names, read_text, split_of
from roadlens.errors import DataError
from roadlens.media.photo import upright_size
from roadlens.signs import as_code

Label = tuple[str, list[float]]  # class, then x1, y1, x2, y2 in pixels
Entry = tuple[Path, Path, list[Label]]  # picture, the file whose place gives the split, labels


@dataclass(frozen=True)
class BoxedPicture:
    path: Path
    boxes: np.ndarray  # K x 4
    labels: tuple[str, ...]


def read_boxes(root: Path, split: str) -> list[BoxedPicture]:
    """A split of the data set in `root`, whose format is told by its label files."""
    pictures = Pictures(root)
    if documents := files_in(root, [".json"]):
        entries = [entry for path in documents for entry in _json(path, pictures)]
    elif documents := files_in(root, [".xml"]):
        entries = [_voc(path, pictures) for path in documents]
    else:
        entries = list(_yolo(root, pictures))
    labels = {path: found for path, _, found in entries}
    members = {path: split_of(path, root) or split_of(file, root) for path, file, _ in entries}
    spelling: dict[str, str] = {}  # "Stop" and "stop" are one class
    for found in labels.values():
        for name, _ in found:
            spelling.setdefault(name.casefold(), as_code(name))
    return [
        BoxedPicture(
            path,
            np.array([box for _, box in labels[path]], np.float32).reshape(-1, 4),
            tuple(spelling[name.casefold()] for name, _ in labels[path]),
        )
        for path in choose(members, split, root)
    ]


class Pictures:
    """Finds a label's picture by name, whatever the letter case and the extension."""

    def __init__(self, root: Path) -> None:
        self.root, self.paths = root, files_in(root)
        self.by_stem: dict[str, list[Path]] = {}
        for path in self.paths:
            self.by_stem.setdefault(path.stem.lower(), []).append(path)

    def near(self, name: str, label_file: Path) -> Path | None:
        given = Path(name.replace("\\", "/").lower())
        hints = {*given.parts, *(part.lower() for part in label_file.parts)}
        split = split_of(label_file, self.root)

        def closeness(path: Path) -> tuple[bool, int]:
            shared = sum(part.lower() in hints for part in path.parts)
            return split_of(path, self.root) == split, shared

        return max(self.by_stem.get(given.stem, []), key=closeness, default=None)

    def find(self, name: str, label_file: Path) -> Path:
        if found := self.near(name, label_file):
            return found
        raise DataError(f"{label_file} labels {name}, but there is no such picture.")


def _label(name: Any, corners: Callable[[], list[float]], where: str) -> Label:
    try:
        box = corners()
    except (KeyError, TypeError, ValueError):
        raise DataError(f"{where}: the box is not four numbers.") from None
    if not all(map(math.isfinite, box)) or box[2] <= box[0] or box[3] <= box[1]:
        raise DataError(f"{where}: the box has no width or no height.")
    if name is None or not str(name).strip():
        raise DataError(f"{where}: the box has no known class.")
    return str(name).strip(), box


def _corners(table: dict[str, Any]) -> Callable[[], list[float]]:
    return lambda: [float(table[key]) for key in ("xmin", "ymin", "xmax", "ymax")]


def _json(path: Path, pictures: Pictures) -> list[Entry]:
    try:
        document = json.loads(read_text(path))
        if "imgs" in document:
            return list(_tt100k(document, path, pictures))
        return list(_coco(document, path, pictures)) if "images" in document else []
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}: {error.msg}.") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not laid out as COCO or TT100K labels ({error}).") from None


def _tt100k(document: dict[str, Any], path: Path, pictures: Pictures) -> Iterator[Entry]:
    for key, scene in document["imgs"].items():
        if scene["path"].startswith("other/"):  # in neither official split
            continue
        labels = [
            _label(sign.get("category"), _corners(sign.get("bbox")), f"{path}, picture {key}")
            for sign in scene["objects"]
        ]
        yield pictures.find(scene["path"], path), path, labels


def _coco(document: dict[str, Any], path: Path, pictures: Pictures) -> Iterator[Entry]:
    names = {entry["id"]: entry["name"] for entry in document["categories"]}
    labels: dict[Any, list[Label]] = {image["id"]: [] for image in document["images"]}
    for number, note in enumerate(document["annotations"], 1):
        where = f"{path}, annotation {note.get('id', number)}"

        def corners(note: dict[str, Any] = note) -> list[float]:
            x, y, width, height = map(float, note["bbox"])
            return [x, y, x + width, y + height]

        if note.get("image_id") not in labels:
            raise DataError(f"{where}: its image_id is not among the images.")
        if not note.get("iscrowd"):
            labels[note["image_id"]].append(_label(names.get(note["category_id"]), corners, where))
    for image in document["images"]:
        yield pictures.find(image["file_name"], path), path, labels[image["id"]]


def _voc(path: Path, pictures: Pictures) -> Entry:
    """Read with expat, which knows the line that it is on."""
    parser = expat.ParserCreate()
    inside: list[str] = []
    objects: list[tuple[int, dict[str, str]]] = []

    def start(tag: str, _: Any) -> None:
        inside.append(tag.lower())
        if inside[1:] == ["object"]:
            objects.append((parser.CurrentLineNumber, {}))

    def text(data: str) -> None:
        if inside[1:2] == ["object"] and "part" not in inside:
            objects[-1][1][inside[-1]] = objects[-1][1].get(inside[-1], "") + data

    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    parser.EndElementHandler = lambda _: inside.pop()
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        raise DataError(f"{path}, line {error.lineno}: {expat.ErrorString(error.code)}.") from None
    labels = [_label(o.get("name"), _corners(o), f"{path}, line {line}") for line, o in objects]
    return pictures.find(path.name, path), path, labels


def _yolo_names(root: Path) -> list[str]:
    for path in files_in(root, [".yaml", ".yml"]):
        try:
            document = yaml.load(read_text(path), yaml.BaseLoader)  # so that "no" stays a word
            if "names" in document:
                names = document["names"]
                return (
                    [names[str(i)] for i in range(len(names))] if isinstance(names, dict) else names
                )
        except (yaml.YAMLError, KeyError, TypeError):
            raise DataError(f"{path} does not list class names from 0 under `names`.") from None
    for folder in [root, *sorted({path.parent for path in files_in(root, [".txt"])})]:
        if listing := child(folder, "classes.txt", "obj.names"):
            return read_names(listing)
    raise DataError(
        f"{root} has no box labels: RoadLens reads TT100K's or COCO's .json, VOC's .xml, "
        "or YOLO's .txt with a classes.txt or data.yaml."
    )


def _yolo(root: Path, pictures: Pictures) -> Iterator[Entry]:
    names = _yolo_names(root)
    files = {pictures.near(path.name, path): path for path in files_in(root, [".txt"])}
    for picture in pictures.paths:
        file, labels = files.get(picture), []
        if file:  # a picture without one has no objects
            size = np.array(upright_size(picture))
            for number, line in enumerate(read_text(file).split("\n"), 1):
                if line.strip():
                    labels.append(_yolo_line(line, names, size, f"{file}, line {number}"))
        yield picture, picture, labels


def _yolo_line(line: str, names: list[str], size: np.ndarray, where: str) -> Label:
    index, *fields = line.split()
    if not re.fullmatch(r"\d{1,9}(\.0*)?", index) or float(index) >= len(names):
        raise DataError(f"{where}: the class {index!r} is not a number from 0 to {len(names) - 1}.")

    def corners() -> list[float]:
        x, y, width, height = numbers = [float(field) for field in fields]
        if not all(-0.01 <= number <= 1.01 for number in numbers):
            raise DataError(f"{where}: YOLO boxes are fractions of the picture, from 0 to 1.")
        box = np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
        return (box * np.tile(size, 2)).tolist()

    return _label(names[int(float(index))], corners, where)
