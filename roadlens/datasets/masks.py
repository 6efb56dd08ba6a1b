"""Segmentation data: image and mask folders, and ADE20K's scene-parsing download."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from roadlens.datasets.files import child, choose, files_in, read_names, read_text, split_of
from roadlens.errors import DataError
from roadlens.media.photo import Picture, read_photo

IGNORE = 255
MASK_FOLDERS = ("masks", "annotations", "labels")


@dataclass(frozen=True)
class MaskedPicture:
    path: Path
    mask_path: Path
    classes: int
    first: int = 0  # the first class's value in the file; ADE20K keeps 0 for "unlabelled"

    @property
    def source(self) -> str:
        """The start of a name such as `camvid-0001.png`."""
        head, dash, _ = self.path.stem.partition("-")
        return head if dash and head.isalpha() else "pictures"

    def read(self) -> tuple[Picture, np.ndarray]:
        picture = read_photo(self.path)
        try:
            with Image.open(self.mask_path) as image:
                values = np.array(image)
        except OSError:
            raise DataError(f"{self.mask_path} is not a readable PNG.") from None
        if values.ndim == 3:
            if (values[:, :, :3] != values[:, :, :1]).any() and values.shape[2] > 2:
                raise DataError(f"{self.mask_path} holds colours, not class numbers.")
            values = values[:, :, 0]
        if values.shape != picture.shape[:2]:
            raise DataError(f"{self.mask_path} is not the size of {self.path.name}.")
        mask = values.astype(np.int32) - self.first
        mask[mask < 0] = IGNORE
        if (wrong := mask[(mask >= self.classes) & (mask != IGNORE)]).size:
            raise DataError(
                f"{self.mask_path} holds the value {wrong[0] + self.first}, but there are "
                f"{self.classes} classes: list them in classes.txt."
            )
        return picture, mask.astype(np.uint8)


def read_masks(root: Path, split: str) -> tuple[list[MaskedPicture], list[str]]:
    """A split's pictures, and the class names by mask value."""
    first, classes = 0, ["other", "road"]
    if table := child(root, "objectinfo150.txt"):
        rows = [row for row in read_text(table).splitlines()[1:] if row.strip()]
        first, classes = 1, [row.split(None, 4)[-1].split(",")[0].strip() for row in rows]
    elif names := child(root, "classes.txt"):
        classes = read_names(names)

    def key(path: Path) -> tuple[str, ...]:
        parts = (part.lower() for part in path.relative_to(root).with_suffix("").parts)
        return tuple(part for part in parts if part not in ("images", *MASK_FOLDERS))

    def under(path: Path, folders: tuple[str, ...]) -> bool:
        return any(part.lower() in folders for part in path.relative_to(root).parts[:-1])

    files = files_in(root)
    masks = {key(path): path for path in files if under(path, MASK_FOLDERS)}
    members = {path: split_of(path, root) for path in files if under(path, ("images",))}
    items = []
    for path in choose(members, split, root):
        if key(path) not in masks:
            raise DataError(f"{path} has no mask of the same name.")
        items.append(MaskedPicture(path, masks[key(path)], len(classes), first))
    if not any((mask % IGNORE).any() for _, mask in (item.read() for item in items)):
        raise DataError(
            f"The {split} masks in {root} hold only 0 and 255, and 255 means ignore: "
            "save the road as 1."
        )
    return items, classes
