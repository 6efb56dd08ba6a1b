"""Splits that files state: YOLO's `data.yaml`, Darknet's `train.txt` and VOC's `ImageSets`."""

import re
from pathlib import Path
from typing import Any

import yaml

from roadlens.datasets.files import files_in, is_under, read_names, read_text, split_named
from roadlens.datasets.pictures import Pictures
from roadlens.errors import DataError

Lists = dict[str, set[Path]]  # split -> its pictures


def data_yaml(root: Path) -> tuple[Path, dict[str, Any]] | None:
    """The YAML file that has class `names`, and its keys in lower case."""
    paths = files_in(root, [".yaml", ".yml"])
    for path in sorted(paths, key=lambda p: (len(p.parts), p.stem.lower() != "data")):
        if re.search(rb"(?i)\bnames['\"]?\s*:", path.read_bytes().replace(b"\0", b"")):
            try:
                document = yaml.load(read_text(path), yaml.BaseLoader)  # so that "no" stays a word
            except yaml.YAMLError as error:
                mark = getattr(error, "problem_mark", None)
                where = f"{path}, line {mark.line + 1}" if mark else path
                raise DataError(f"{where}: it is not valid YAML.") from None
            keys = {k.lower(): v for k, v in document.items()} if isinstance(document, dict) else {}
            if "names" in keys:
                return path, keys
    return None


def read_lists(pictures: Pictures, image_set: str) -> Lists:
    """`image_set` is the folder of VOC's `ImageSets` that is meant, in lower case."""
    return _from_yaml(pictures) or _from_text_files(pictures, image_set)


def _from_yaml(pictures: Pictures) -> Lists:
    if not (found := data_yaml(pictures.root)):
        return {}
    path, keys = found
    lists: Lists = {}
    for key, value in keys.items():
        if not (split := split_named(key)):
            continue
        for entry in value if isinstance(value, list) else [value]:
            place = _place(str(entry), path.parent, pictures.root)
            if place and place.is_dir():
                members = {picture for picture in pictures.paths if picture.is_relative_to(place)}
            else:  # exporters name a `test` folder even where they wrote none
                members = _listed(place, pictures) if place else set()
                if not members and str(entry).lower().endswith(".txt"):
                    raise DataError(f"{path}: {entry} is missing, or lists none of the pictures.")
            if members:
                lists.setdefault(split, set()).update(members)
    return lists


def _place(entry: str, *bases: Path) -> Path | None:
    """The longest end of a path that exists here. Its start is often another machine's."""
    parts = [part for part in re.split(r"[/\\]", entry) if part not in ("", ".", "..")]
    places = (base.joinpath(*parts[start:]) for start in range(len(parts)) for base in bases)
    return next((place for place in places if place.exists()), None)


def _from_text_files(pictures: Pictures, image_set: str) -> Lists:
    lists: Lists = {}
    for path in files_in(pictures.root, [".txt"]):
        name = path.stem.lower()
        split = name if name == "trainval" else split_named(name)
        other_task = is_under(path.parent, pictures.root, ["imagesets"])
        other_task &= path.parent.name.lower() != image_set
        if not split or other_task or name in pictures.by_stem:  # the last is a picture's labels
            continue
        if members := _listed(path, pictures):
            lists.setdefault(split, set()).update(members)
    if both := lists.pop("trainval", None):
        lists.setdefault("train", both)
    return lists


def _listed(path: Path, pictures: Pictures) -> set[Path]:
    """A line is a picture's path or its name, at times with more columns after it."""
    lines = read_names(path)
    found = (pictures.near(line, path) or pictures.near(line.split()[0], path) for line in lines)
    return {picture for picture in found if picture}
