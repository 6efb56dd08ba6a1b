"""The project's `drives` set: pictures by day and night, some with weather, a mask or boxes."""

import csv
import io
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from roadlens.datasets.classes import LabelledPicture
from roadlens.datasets.files import read_text
from roadlens.datasets.masks import IGNORE
from roadlens.media.photo import Picture, read_photo

ON_THE_ROAD = ("bike", "bus", "car", "motor", "person", "rider", "train", "truck")


@dataclass(frozen=True)
class Drive(LabelledPicture):
    """`label` is the weather: "dry" at night in place of sunny or cloudy, and empty if unknown."""

    light: str = ""  # day, dusk or night
    mask_path: Path | None = None

    def read(self) -> tuple[Picture, np.ndarray]:
        """The picture and its road mask. Vehicles and pavements are not road."""
        assert self.mask_path
        with Image.open(self.mask_path) as image:
            values = np.array(image)
        return read_photo(self.path), np.where(values == IGNORE, values, values == 1)

    def read_with_bonnet(self) -> tuple[Picture, np.ndarray]:
        """As `read`, but only the road's edge is ignored: the labels also ignore the bonnet."""
        picture, mask = self.read()
        beside_road = cv2.dilate((mask == 1).astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
        return picture, np.where(beside_road, mask, 0)


def read_drives(root: Path, split: str) -> list[Drive]:
    rows = csv.DictReader(io.StringIO(read_text(root / "index.csv")))
    return [
        Drive(
            root / row["path"],
            row["weather"],
            row["source"],
            view="drive",
            group=row["group"],
            light=row["light"],
            mask_path=root / row["mask"] if row["mask"] else None,
        )
        for row in rows
        if split in (row["path"].split("/")[0], "all")
    ]


def read_traffic(root: Path) -> dict[Path, list[list[float]]]:
    """Each picture's vehicles and people, as (x1, y1, x2, y2) in fractions of its sides."""
    coco = json.loads(read_text(root / "boxes.json"))
    wanted = {kind["id"] for kind in coco["categories"] if kind["name"] in ON_THE_ROAD}
    images = {image["id"]: image for image in coco["images"]}
    boxes = defaultdict(list)
    for annotation in coco["annotations"]:
        if annotation["category_id"] in wanted:
            image, (x, y, width, height) = images[annotation["image_id"]], annotation["bbox"]
            box = np.array([x, y, x + width, y + height]) / ([image["width"], image["height"]] * 2)
            boxes[root / image["file_name"]].append(box.tolist())
    return dict(boxes)
