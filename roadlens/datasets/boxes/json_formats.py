"""Boxes in JSON: COCO, TT100K, and Label Studio's own export."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from roadlens.datasets.boxes.labels import Entry, Label, around, checked_label, named_corners
from roadlens.datasets.files import is_coco, json_documents
from roadlens.datasets.pictures import Pictures
from roadlens.errors import DataError
from roadlens.media.photo import upright_size


def read_json(pictures: Pictures) -> Iterator[Entry]:
    """JSON files of any other kind are passed over."""
    for path, document in json_documents(pictures.root):
        try:
            if is_coco(document):
                yield from _coco(document, path, pictures)
            elif isinstance(document, dict) and "imgs" in document:
                yield from _tt100k(document, path, pictures)
            elif isinstance(document, list):
                yield from _label_studio(document, path, pictures)
        except (KeyError, TypeError, AttributeError) as error:
            raise DataError(
                f"{path} is not laid out as COCO, TT100K or Label Studio labels ({error})."
            ) from None


def _tt100k(document: dict[str, Any], path: Path, pictures: Pictures) -> Iterator[Entry]:
    for key, scene in document["imgs"].items():
        if scene["path"].startswith("other/"):  # in neither official split
            continue
        where = f"{path}, picture {key}"
        labels = [
            checked_label(sign.get("category"), partial(named_corners, sign.get("bbox")), where)
            for sign in scene["objects"]
        ]
        yield Entry("TT100K", path, pictures.find(scene["path"], path), labels)


def _coco(document: dict[str, Any], path: Path, pictures: Pictures) -> Iterator[Entry]:
    def corners(note: dict[str, Any]) -> list[float]:
        x, y, width, height = map(float, note["bbox"])
        return [x, y, x + width, y + height]

    names = {str(entry["id"]): entry["name"] for entry in document["categories"]}
    labels: dict[str, list[Label]] = {str(image["id"]): [] for image in document["images"]}
    for number, note in enumerate(document["annotations"], 1):
        where = f"{path}, annotation {note.get('id', number)}"
        if str(note.get("image_id")) not in labels:
            raise DataError(f"{where}: its image_id is not among the images.")
        name, crowd = names.get(str(note["category_id"])), note.get("iscrowd") in (1, "1")
        labels[str(note["image_id"])].append(
            checked_label(name, partial(corners, note), where, crowd)
        )
    for image in document["images"]:
        yield Entry("COCO", path, pictures.find(image["file_name"], path), labels[str(image["id"])])


def _label_studio(tasks: list[Any], path: Path, pictures: Pictures) -> Iterator[Entry]:
    """The latest annotation of each task. Predictions that nobody has submitted are not labels."""

    def corners(value: dict[str, Any], picture: Path, where: str) -> list[float]:
        if value.get("rotation"):
            raise DataError(f"{where}: the box is rotated, and RoadLens reads upright ones.")
        if "points" in value:
            box = around(*([float(point[axis]) for point in value["points"]] for axis in (0, 1)))
        else:
            x, y, width, height = named_corners(value, "x y width height")
            box = [x, y, x + width, y + height]
        return [
            percent / 100 * side
            for percent, side in zip(box, upright_size(picture) * 2, strict=True)
        ]

    for task in tasks:
        if not isinstance(task, dict) or "data" not in task:
            continue
        if not (done := [a for a in task.get("annotations", []) if not a.get("was_cancelled")]):
            continue
        picture = pictures.find(
            task["data"].get("image") or next(iter(task["data"].values())), path
        )
        where = f"{path}, task {task.get('id')}"
        labels = [
            checked_label(name, partial(corners, result["value"], picture, where), where)
            for result in max(reversed(done), key=lambda a: a.get("updated_at", ""))["result"]
            if result["type"] in ("rectanglelabels", "polygonlabels")
            for name in result["value"][result["type"]][:1] or [None]
        ]
        yield Entry("Label Studio", path, picture, labels)
