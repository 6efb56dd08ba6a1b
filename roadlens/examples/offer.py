"""Which examples the page shows."""

from pathlib import Path

from roadlens.examples import Example
from roadlens.examples.drawn import SCENES, drawn_example
from roadlens.examples.real import real_examples
from roadlens.media.photo import SUFFIXES

MOST = 24


def _found(folder: Path | None) -> list[Example]:
    if folder is None:
        return real_examples()
    return [Example(path, "") for path in sorted(folder.iterdir()) if not path.name.startswith(".")]


def offered_photos(folder: Path | None) -> list[Example]:
    """The host's folder alone or, without one, downloaded photos and then the drawn ones."""
    photos = [example for example in _found(folder) if example.path.suffix.lower() in SUFFIXES]
    return photos[:MOST] if folder and photos else photos + [drawn_example(name) for name in SCENES]


def offered_clip(folder: Path | None) -> Example:
    clips = (
        example for example in _found(folder) if example.path.suffix.lower() in (".mp4", ".mov")
    )
    return next(clips, None) or drawn_example("drive")
