"""Which files are photos and clips, and finding them under folders."""

import os
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from roadlens.errors import MediaError
from roadlens.media.outputs import is_result
from roadlens.media.photo import SUFFIXES, open_photo
from roadlens.media.video import has_video

CLIP_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .avi .mkv .webm .ts .mts .m2ts .3gp .mpg .mpeg .wmv .flv .ogv".split()
)


@dataclass
class Inputs:
    files: list[Path] = field(default_factory=list)
    passed_over: int = 0  # files under the folders that are neither photos nor clips


def is_photo(path: Path) -> bool:
    """By its content, whatever its name. An animated GIF or bare Motion JPEG is a clip.

    For what `find_media` listed and cannot be read, a `MediaError` names the cause.
    """
    if os.path.isdir(path) and os.access(path, os.R_OK):
        raise MediaError(str(path), "the folder has no photos or videos")
    image = open_photo(path)
    if image is None:
        return False
    with image:
        if image.format == "JPEG":
            return not _is_motion_jpeg(path, image)
        return not (image.format == "GIF" and getattr(image, "is_animated", False))


def _is_motion_jpeg(path: Path, first: Image.Image) -> bool:
    """Whether more JPEGs of the first one's size follow it.

    A phone's photo, which always has metadata, can hide a few too: a depth map, or the original.
    """
    frame_header = struct.pack(">BHHB", 8, first.height, first.width, len(first.getbands()))
    with path.open("rb") as file:
        count = file.read(32 * 2**20).count(frame_header)
    return count > (4 if first.info.keys() & {"exif", "xmp", "mp"} else 1)


def find_media(paths: Iterable[Path], skip: Iterable[Path] = ()) -> Inputs:
    """Files as given, and the photos and clips under folders, in the order of their names.

    Hidden files, our own results and the subfolders in `skip` are left out. A folder that cannot be
    read, or was given and holds nothing, is listed itself: opening it then names the cause.
    """
    inputs, visited = Inputs(), {os.path.realpath(folder) for folder in skip}
    for path in paths:
        before = len(inputs.files)
        for file in _walk(path, {*visited}) if os.path.isdir(path) else ():
            if _is_media(file):
                inputs.files.append(file)
            else:
                inputs.passed_over += 1
        if len(inputs.files) == before:
            inputs.files.append(path)
    return inputs


def _walk(folder: Path, visited: set[str]) -> Iterator[Path]:
    """Links to folders are followed, but each folder is entered once."""
    visited.add(os.path.realpath(folder))
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        yield folder
        return
    for path in entries:
        if not os.path.isdir(path):
            yield from () if is_result(path) else (path,)
        elif os.path.realpath(path) not in visited:
            yield from _walk(path, visited)


def _is_media(path: Path) -> bool:
    """By its content. A file named as media counts too, so that a damaged one is reported."""
    if path.suffix.lower() in SUFFIXES | CLIP_SUFFIXES or os.path.isdir(path):
        return True
    if not (os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size):
        return False
    try:
        return is_photo(path) or has_video(path)
    except MediaError:  # a photo, though one that will be refused
        return True
