"""Segmentation data: image and mask folders, ADE20K, CVAT's colour masks, and COCO's outlines."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from roadlens.datasets.files import (
    MASK_FOLDERS,
    PICTURE_FOLDERS,
    child,
    files_in,
    is_coco,
    is_under,
    json_documents,
    read_names,
    split_of,
)
from roadlens.datasets.lists import read_lists
from roadlens.datasets.pictures import Pictures
from roadlens.datasets.splits import DataSet
from roadlens.errors import DataError
from roadlens.media.photo import Picture, read_photo

IGNORE = 255
Colour = tuple[int, ...]


@dataclass(frozen=True)
class MaskedPicture:
    path: Path
    mask_path: Path
    classes: int
    first: int = 0  # the first class's value in the file; ADE20K keeps 0 for "unlabelled"
    colours: tuple[Colour, ...] = ()  # of the classes, if the file holds colours

    @property
    def source(self) -> str:
        """The start of a name such as `camvid-0001.png`."""
        head, dash, _ = self.path.stem.partition("-")
        return head if dash and head.isalpha() else "pictures"

    def read(self) -> tuple[Picture, np.ndarray]:
        picture, mask = read_photo(self.path), self.mask()
        if mask.shape != picture.shape[:2]:
            raise DataError(f"The mask in {self.mask_path} is not the size of {self.path.name}.")
        return picture, mask

    def mask(self) -> np.ndarray:
        try:
            with Image.open(self.mask_path) as image:
                coloured = self.colours and image.mode != "L"
                values = np.array(image.convert("RGB") if coloured else image)
        except OSError:
            raise DataError(f"{self.mask_path} is not a readable PNG.") from None
        if coloured:
            values = self._numbered(values)
        elif values.ndim == 3:
            if (values[:, :, :3] != values[:, :, :1]).any() and values.shape[2] > 2:
                raise DataError(
                    f"{self.mask_path} holds colours, not class numbers, and no labelmap.txt "
                    "says what they mean."
                )
            values = values[:, :, 0]
        mask = values.astype(np.int32) - self.first
        mask[mask < 0] = IGNORE
        if (wrong := mask[(mask >= self.classes) & (mask != IGNORE)]).size:
            raise DataError(
                f"{self.mask_path} holds the value {wrong[0] + self.first}, but there are "
                f"{self.classes} classes: list them in classes.txt."
            )
        return mask.astype(np.uint8)

    def _numbered(self, pixels: np.ndarray) -> np.ndarray:
        numbers = np.full(pixels.shape[:2], -1)
        for number, colour in enumerate(self.colours):
            numbers[(pixels == colour).all(2)] = number
        if (strangers := pixels[numbers < 0]).size:
            colour = tuple(strangers[0].tolist())
            raise DataError(
                f"{self.mask_path} holds the colour {colour}, which labelmap.txt lacks."
            )
        return numbers


@dataclass(frozen=True)
class CocoPicture(MaskedPicture):
    """Its mask is drawn from COCO's polygons or run lengths, later ones on top."""

    size: tuple[int, int] = (0, 0)  # height, width
    shapes: list[tuple[int, Any]] = field(default_factory=list, compare=False)  # class, outline

    def mask(self) -> np.ndarray:
        mask = np.zeros(self.size, np.uint8)
        try:
            for number, shape in self.shapes:
                packed = isinstance(shape, dict) and isinstance(shape["counts"], str)
                runs = shape if packed else coco_mask.frPyObjects(shape, *self.size)
                mask[np.atleast_3d(coco_mask.decode(runs)).any(2)] = number
        except Exception:  # pycocotools raises the base class
            raise DataError(f"{self.mask_path} has a bad outline for {self.path.name}.") from None
        return mask


def read_masks(root: Path, split: str) -> tuple[list[MaskedPicture], list[str]]:
    """A split's pictures, and the class names by mask value, in lower case."""
    files = files_in(root)
    masks = [path for path in files if is_under(path, root, MASK_FOLDERS)]
    found, classes = (
        _from_folders(root, files, masks) if masks else _from_coco(Pictures(root, files))
    )
    if not found:
        raise DataError(
            f"{root} has no masks: RoadLens reads images/NAME.jpg with masks/NAME.png, ADE20K, "
            "CVAT's segmentation masks, and COCO's .json with outlines."
        )

    def item(path: Path) -> MaskedPicture:
        if not (own := found[path]):
            raise DataError(f"{path} has no mask of the same name.")
        return own

    @cache
    def classes_in(path: Path) -> list[str]:
        counts = np.bincount(item(path).mask().ravel(), minlength=len(classes))
        return [name for name, count in zip(classes, counts, strict=False) if count]

    placed = {
        path: split_of(path, root) or (split_of(own.mask_path, root) if own else None)
        for path, own in found.items()
    }
    lists = read_lists(Pictures(root, list(found)), "segmentation")
    data = DataSet(root, "masks" if masks else "COCO", placed, classes_in, classes, lists)
    items = [item(path) for path in data.choose(split)]
    if not any((own.mask() % IGNORE).any() for own in items):
        raise DataError(
            f"The {split} masks in {root} hold only 0 and 255, and 255 means ignore: "
            "save the road as 1."
        )
    return items, classes


Found = tuple[dict[Path, MaskedPicture | None], list[str]]  # each picture's mask; the classes


def _from_folders(root: Path, files: list[Path], masks: list[Path]) -> Found:
    first, classes, colours = 0, ["other", "road"], tuple[Colour, ...]()
    if table := child(root, "objectinfo150.txt"):
        first, classes = 1, [row.split(None, 4)[-1].split(",")[0] for row in read_names(table)[1:]]
    elif table := child(root, "labelmap.txt"):
        classes, colours = _label_map(table)
    elif table := child(root, "classes.txt"):
        classes = read_names(table)

    def key(path: Path) -> tuple[str, ...]:
        parts = (part.lower() for part in path.relative_to(root).with_suffix("").parts)
        return tuple(part for part in parts if part not in (*PICTURE_FOLDERS, *MASK_FOLDERS))

    by_key = {key(path): path for path in masks}
    found = {
        path: MaskedPicture(path, mask, len(classes), first, colours) if mask else None
        for path in files
        if is_under(path, root, PICTURE_FOLDERS)
        for mask in [by_key.get(key(path))]
    }
    return found, [name.strip().lower() for name in classes]


def _label_map(path: Path) -> tuple[list[str], tuple[Colour, ...]]:
    """CVAT's rows of `name:R,G,B::`. The background comes first."""
    rows = [line.split(":") for line in read_names(path) if not line.startswith("#")]
    rows.sort(key=lambda row: row[0].strip().lower() != "background")
    try:
        colours = np.array([row[1].split(",") for row in rows], int).reshape(len(rows), 3)
    except (IndexError, ValueError):
        raise DataError(f"{path} has a row that is not name:R,G,B.") from None
    return [row[0] for row in rows], tuple(map(tuple, colours.tolist()))


def _from_coco(pictures: Pictures) -> Found:
    """The classes are "other", and those that have an outline somewhere."""
    outlined = []
    for path, document in json_documents(pictures.root):
        if is_coco(document):
            try:
                names = {
                    kind["id"]: kind["name"].strip().lower() for kind in document["categories"]
                }
                shapes: dict[Any, list[Any]] = {image["id"]: [] for image in document["images"]}
                for note in document["annotations"]:
                    if outline := note.get("segmentation"):
                        shapes[note["image_id"]].append((names[note["category_id"]], outline))
                for image in document["images"] if any(shapes.values()) else ():
                    picture = pictures.find(image["file_name"], path)
                    size = int(image["height"]), int(image["width"])
                    outlined.append((picture, path, size, shapes[image["id"]]))
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                raise DataError(f"{path} is not laid out as COCO labels ({error}).") from None
    classes = ["other", *sorted({name for *_, own in outlined for name, _ in own} - {"other"})]
    found: dict[Path, MaskedPicture | None] = {}
    for picture, path, size, own in outlined:
        numbered = [(classes.index(name), outline) for name, outline in own]
        found[picture] = CocoPicture(picture, path, len(classes), size=size, shapes=numbered)
    return found, classes
