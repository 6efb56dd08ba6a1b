"""Boxes in XML: Pascal VOC, as LabelImg writes it, and CVAT's own export."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lxml import etree

from roadlens.datasets.boxes.labels import Entry, around, checked_label, named_corners
from roadlens.datasets.files import files_in
from roadlens.datasets.pictures import Pictures
from roadlens.errors import DataError


def read_xml(pictures: Pictures) -> Iterator[Entry]:
    """XML files of any other kind are passed over."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    for path in files_in(pictures.root, [".xml"]):
        content = path.read_bytes()
        try:
            top = etree.fromstring(content, parser)
        except etree.XMLSyntaxError as error:
            if not re.search(rb"(?i)<annotations?\b", content) and not pictures.near(
                path.name, path
            ):
                continue
            cause = re.sub(r",? line \d+, column \d+$", "", error.msg).strip()
            if "encoding" in cause.lower():
                cause = "it is not in the encoding that it states: save it as UTF-8"
            raise DataError(f"{path}, line {error.lineno}: {cause}.") from None
        if _tag(top) == "annotation":
            yield _voc(top, path, pictures)
        elif _tag(top) == "annotations":
            yield from _cvat(top, path, pictures)


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].lower()  # without its namespace


def _fields(element: Any) -> dict[str, str]:
    return {_tag(child): (child.text or "").strip() for child in element}


def _voc(top: Any, path: Path, pictures: Pictures) -> Entry:
    labels = []
    for thing in (child for child in top if _tag(child) == "object"):
        box = next((_fields(child) for child in thing if _tag(child) == "bndbox"), {})
        fields, where = _fields(thing), f"{path}, line {thing.sourceline}"
        difficult = fields.get("difficult", "").lower() in ("1", "true")
        labels.append(
            checked_label(fields.get("name"), partial(named_corners, box), where, difficult)
        )
    # Files are often renamed after labelling, so the name inside is only the second choice.
    picture = pictures.near(path.name, path) or pictures.near(
        _fields(top).get("filename", ""), path
    )
    return Entry("VOC", path, picture or pictures.find(path.name, path), labels)


def _cvat(top: Any, path: Path, pictures: Pictures) -> Iterator[Entry]:
    def corners(shape: Any, where: str) -> list[float]:
        if float(shape.get("rotation", 0)):
            raise DataError(f"{where}: the box is rotated, and RoadLens reads upright ones.")
        if shape.tag == "box":
            return named_corners(shape.attrib, "xtl ytl xbr ybr")
        numbers = [float(number) for number in re.split("[,;]", shape.get("points"))]
        return around(numbers[::2], numbers[1::2])

    if top.find("track") is not None:
        raise DataError(f'{path} holds video tracks: export it as "CVAT for images" or as COCO.')
    for image in top.iterfind("image"):
        labels = [
            checked_label(shape.get("label"), partial(corners, shape, where), where)
            for shape in image.iterchildren("box", "polygon")
            for where in [f"{path}, line {shape.sourceline}"]
        ]
        name = f"{image.get('subset', '.')}/{image.get('name')}"
        yield Entry("CVAT", path, pictures.find(name, path), labels)
