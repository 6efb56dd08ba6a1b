"""What every data set reader shares: finding pictures, text files and splits."""

import json
import re
import tarfile
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from roadlens.errors import DataError
from roadlens.media.photo import SUFFIXES

SPLITS = {
    "train": ("train", "training", "train2017"),
    "val": ("val", "valid", "validation", "val2017"),
    "test": ("test", "testing", "test2017"),
}
HELD_OUT = 0.12
OUTPUT_MARK = ".roadlens-output"
OUTPUT_FILES = (OUTPUT_MARK, "checkpoint.pt", "model.safetensors", "figures.json")  # of our folders
PICTURE_FOLDERS = ("images", "jpegimages")
MASK_FOLDERS = ("masks", "annotations", "labels", "segmentationclass")


def visible(paths: Iterable[Path]) -> list[Path]:
    """Sorted, without the hidden files that macOS and editors leave."""
    return sorted(path for path in paths if not path.name.startswith((".", "__MACOSX")))


def files_in(folder: Path, suffixes: Iterable[str] = SUFFIXES) -> list[Path]:
    """Files at any depth, also in linked folders, but not in hidden ones or in our own output."""
    wanted = set(suffixes)

    def walk(place: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        real = place.resolve()
        ours = above and any((place / name).exists() for name in OUTPUT_FILES)
        if ours or real in above:  # a link can lead back up
            return
        for path in visible(place.iterdir()):
            if path.is_dir():
                yield from walk(path, (*above, real))
            elif path.suffix.lower() in wanted:
                yield path

    return list(walk(folder, ())) if folder.is_dir() else []


def mark_as_output(*folders: Path) -> None:
    """So that a run that lies inside a data set is not read as part of it."""
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / OUTPUT_MARK).touch()


def unpacked(path: Path, cache: Path) -> Path:
    if path.is_dir():
        return path
    if not path.is_file():
        raise DataError(f"{path} does not exist.")
    folder = cache / f"{path.name.split('.')[0]}-{zlib.crc32(path.read_bytes())}"
    with FileLock(folder.with_suffix(".lock")):  # runs may share a cache
        if not folder.exists():
            with tarfile.open(path) as archive:
                archive.extractall(folder.with_suffix(".partial"), filter="data")
            folder.with_suffix(".partial").rename(folder)
    return folder


def child(folder: Path, *names: str) -> Path | None:
    """The entry with one of these lower-case names, in any letter case."""
    entries = visible(folder.iterdir()) if folder.is_dir() else []
    return next((path for name in names for path in entries if path.name.lower() == name), None)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8.") from None


def read_names(path: Path) -> list[str]:
    """Class names, one a line."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def json_documents(root: Path) -> Iterator[tuple[Path, Any]]:
    """The JSON files that may hold labels. A broken one is an error only if it has their keys."""
    for path in files_in(root, [".json"]):
        content = path.read_bytes()
        if re.search(rb"""['"](annotations|images|imgs)['"]""", content.replace(b"\0", b"")):
            try:
                yield path, json.loads(content)
            except json.JSONDecodeError as error:
                raise DataError(f"{path}, line {error.lineno}: {error.msg}.") from None
            except UnicodeDecodeError:
                raise DataError(f"{path} is not UTF-8 text: save it as UTF-8.") from None


def is_coco(document: Any) -> bool:
    """COCO's files of captions and of unlabelled pictures are not."""
    return isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys()


def folded(name: str) -> str:
    """In lower case, and with accents spelt one way: macOS writes them as separate characters."""
    return unicodedata.normalize("NFC", name).lower()


def is_under(path: Path, root: Path, folders: Iterable[str]) -> bool:
    """Whether a folder with one of these lower-case names lies between the root and the file."""
    return not {part.lower() for part in path.relative_to(root).parts[:-1]}.isdisjoint(folders)


def split_named(word: str) -> str | None:
    return next((split for split, names in SPLITS.items() if word.lower() in names), None)


def held_out(key: str, share: float = HELD_OUT) -> bool:
    """Whether a scene, track or camera is kept for validation. It is the same in every run."""
    return zlib.crc32(key.encode()) % 1000 < share * 1000


def split_of(path: Path, root: Path) -> str | None:
    """The split that a file's folders, or failing those its own name, put it in."""
    relative = path.relative_to(root)
    words = (*relative.parts[:-1], relative.stem.rsplit("_", 1)[-1])
    return next(filter(None, map(split_named, words)), None)
