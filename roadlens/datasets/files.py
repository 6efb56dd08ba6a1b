"""What every data set reader shares: finding pictures, text files and splits."""

import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from roadlens.errors import DataError
from roadlens.media.photo import SUFFIXES

SPLITS = {
    "train": ("train", "training", "train2017"),
    "val": ("val", "valid", "validation", "val2017"),
    "test": ("test", "testing", "test2017"),
}
HELD_OUT = 0.12
OUTPUT_MARK = ".roadlens-output"


def visible(paths: Iterable[Path]) -> list[Path]:
    """Sorted, without the hidden files that macOS and editors leave."""
    return sorted(path for path in paths if not path.name.startswith((".", "__MACOSX")))


def files_in(folder: Path, suffixes: Iterable[str] = SUFFIXES) -> list[Path]:
    """Files at any depth, also in linked folders, but not in hidden ones or in our own output."""
    wanted = set(suffixes)

    def walk(place: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        real = place.resolve()
        if real in above or (above and (place / OUTPUT_MARK).exists()):  # a link can lead back up
            return
        for path in visible(place.iterdir()):
            if path.is_dir():
                yield from walk(path, (*above, real))
            elif path.suffix.lower() in wanted:
                yield path

    return list(walk(folder, ())) if folder.is_dir() else []


def mark_as_output(*folders: Path) -> None:
    """So that a run or a report that lies inside a data set is not read as part of it."""
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / OUTPUT_MARK).touch()


def unpacked(path: Path, cache: Path) -> Path:
    if path.is_dir():
        return path
    if not path.is_file():
        raise DataError(f"{path} does not exist.")
    folder = cache / f"{path.name.split('.')[0]}-{path.stat().st_size}"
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


def held_out(key: str, share: float = HELD_OUT) -> bool:
    """Whether a scene, track or camera is kept for validation. It is the same in every run."""
    return zlib.crc32(key.encode()) % 1000 < share * 1000


def split_of(path: Path, root: Path) -> str | None:
    """The split that a file's folders, or failing those its own name, put it in."""
    relative = path.relative_to(root)
    for word in (*relative.parts[:-1], relative.stem.rsplit("_", 1)[-1]):
        for split, names in SPLITS.items():
            if word.lower() in names:
                return split
    return None


def choose(members: dict[Path, str | None], split: str, root: Path) -> list[Path]:
    """The pictures of a split. Where the data has no `val`, it is cut from `train` by name."""
    if split not in (*SPLITS, "all"):
        raise DataError(f"The split is train, val, test or all, not {split!r}.")
    splits = {path: given or "train" for path, given in members.items()}
    if "val" not in splits.values():
        pool = [path for path, given in splits.items() if given == "train"]
        splits |= dict.fromkeys([p for p in pool if held_out(p.stem)] or pool[1:2], "val")
    chosen = [path for path, given in splits.items() if split in (given, "all")]
    if not chosen:
        hint = ": use --split val or --split all" if splits and split == "test" else ""
        raise DataError(f"{root} has no labelled pictures in a {split} split{hint}.")
    return chosen
