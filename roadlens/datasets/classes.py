"""Classification data: one folder per class, with an optional `index.csv` of sources."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from roadlens.datasets.files import child, files_in, folded, read_names, split_named, split_of
from roadlens.datasets.splits import DataSet, near_copies
from roadlens.errors import DataError


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    label: str
    source: str = ""
    view: str = ""
    group: str = ""


def read_classes(
    root: Path, split: str, class_map: Mapping[str, str] | None = None
) -> list[LabelledPicture]:
    """Pictures at `[SPLIT/]CLASS/NAME`. Class names are read in lower case.

    `class_map` renames classes, and drops those that it gives an empty name.
    """
    index, items = _read_index(root), {}
    renamed = {folded(old): folded(new) for old, new in (class_map or {}).items()}
    for path in files_in(root):
        relative = path.relative_to(root)
        folders = [folded(part).strip() for part in relative.parts[:-1] if not split_named(part)]
        if not folders and split_of(path.parent / "_", root) == "test" and split != "test":
            continue  # competitions ship their test pictures without classes
        if not folders:
            raise DataError(f"{path} is not in a class folder.")
        row = index.get(folded(relative.as_posix()), {})
        details = (row.get(column, "") for column in ("source", "view", "group"))
        if label := renamed.get(folders[0], folders[0]):
            items[path] = LabelledPicture(path, label, *details)
    data = DataSet(
        root,
        "class folders",
        {path: split_of(path.parent / "_", root) for path in items},
        lambda path: [items[path].label],
        {item.label for item in items.values()},
        group=lambda path: items[path].group or near_copies(path),
    )
    return [items[path] for path in data.choose(split)]


def _read_index(root: Path) -> dict[str, dict[str, str]]:
    """The rows of `index.csv` by their lower-case path."""
    if not (index := child(root, "index.csv")):
        return {}
    lines = read_names(index)
    for start, line in enumerate(lines):  # a spreadsheet may put a title above the header
        for delimiter in ",;\t":
            header = [
                cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter))
            ]
            if "path" in header:
                cells = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
                rows = [dict(zip(header, map(str.strip, row), strict=False)) for row in cells]
                paths = (Path(row.get("path", "").replace("\\", "/")).as_posix() for row in rows)
                return dict(zip(map(folded, paths), rows, strict=True))
    raise DataError(f"{index} has no column named path.")
