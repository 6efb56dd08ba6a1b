"""From the name that a label file gives to the picture that it means."""

import re
from pathlib import Path
from urllib.parse import unquote

from roadlens.datasets.files import (
    MASK_FOLDERS,
    PICTURE_FOLDERS,
    files_in,
    folded,
    is_under,
    split_of,
)
from roadlens.errors import DataError

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts it before a file's name


class Pictures:
    """Finds a picture whatever the letter case, the extension, and the machine it was labelled on."""

    def __init__(self, root: Path, paths: list[Path] | None = None) -> None:
        self.root, self.paths = root, files_in(root) if paths is None else paths
        self.by_stem: dict[str, list[Path]] = {}
        for path in self.paths:
            self.by_stem.setdefault(folded(path.stem), []).append(path)

    def near(self, name: str, label_file: Path) -> Path | None:
        """Of several pictures with the name, the one whose folders agree best with the label's."""
        given = Path(folded(name.replace("\\", "/")))
        address = Path(folded(unquote(given.as_posix().split("?d=")[-1])))
        stems = given.name, given.stem, address.stem, UPLOAD_PREFIX.sub("", address.stem)
        found = next(filter(None, map(self.by_stem.get, stems)), [])
        if len(found) < 2:
            return found[0] if found else None
        split = split_of(label_file, self.root)
        beside = {folded(part) for part in label_file.relative_to(self.root).parts[:-1]}

        def closeness(path: Path) -> tuple[int, ...]:
            folders = [folded(part) for part in path.relative_to(self.root).parts[:-1]]
            return (
                sum(folder in address.parts for folder in folders),
                not is_under(path, self.root, (*MASK_FOLDERS, "segmentationobject")),
                split_of(path, self.root) == split,
                sum(folder in beside for folder in folders),
                is_under(path, self.root, PICTURE_FOLDERS),
                path.suffix.lower() == given.suffix,
                -len(folders),
            )

        best, second = sorted(found, key=closeness, reverse=True)[:2]
        if closeness(best) == closeness(second) and best.parent != second.parent:
            raise DataError(f"{label_file} names {name}, which can be {best} or {second}.")
        return best

    def find(self, name: str, label_file: Path) -> Path:
        if found := self.near(name, label_file):
            return found
        raise DataError(f"{label_file} labels {name}, but there is no such picture.")
