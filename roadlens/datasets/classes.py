"""Classification data: one folder per class, with an optional `index.csv` of sources."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from roadlens.datasets.files import SPLITS, child, choose, files_in, read_text, split_of
from roadlens.errors import DataError


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    label: str
    source: str = ""
    view: str = ""
    group: str = ""


def read_classes(root: Path, split: str) -> list[LabelledPicture]:
    """Pictures at `[SPLIT/]CLASS/NAME`. Class names are read in lower case."""
    index = child(root, "index.csv")
    rows = csv.DictReader(io.StringIO(read_text(index))) if index else ()
    known = {row.get("path"): row for row in rows}
    split_names = {name for names in SPLITS.values() for name in names}
    items = []
    for path in choose({p: split_of(p.parent / "_", root) for p in files_in(root)}, split, root):
        relative = path.relative_to(root)
        folders = [part.lower() for part in relative.parts[:-1] if part.lower() not in split_names]
        if not folders:
            raise DataError(f"{path} is not in a class folder.")
        row = known.get(relative.as_posix(), {})
        details = (row.get(column) or "" for column in ("source", "view", "group"))
        items.append(LabelledPicture(path, folders[0].strip(), *details))
    return items
