"""`roadlens label`: the models' answers as a data set, to correct and then to train on."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import Image

from roadlens.errors import RoadLensError
from roadlens.jobs.frames import distinct_frames, weather_folder
from roadlens.media.inputs import is_photo
from roadlens.pipeline import Lens
from roadlens.results import Scene, Sign
from roadlens.signs import sign_name

SUBSET = "default"  # CVAT's name for pictures that are in no split
IMAGES = f"images/{SUBSET}"
MASKS = f"masks/{SUBSET}"
MASK_COLOURS = (0, 0, 0, 255, 255, 255)  # a palette, so that a viewer shows the values 0 and 1
NOTICE = "Model-labelled by RoadLens. No person has checked these labels."
README = f"""# A model-labelled data set

{NOTICE}
Correct them before you train or measure: a model agrees with its own mistakes.

- `images/` holds the pictures, upright and without their metadata.
- `annotations/` holds the signs' boxes in COCO's format, which CVAT imports.
- `label-studio/` holds the same boxes as Label Studio's tasks, with a labelling config.
- `masks/` holds the road: 1 on it and 0 elsewhere.
- `weather/` holds the pictures again, in a folder for each kind of weather.

A part is left out if its model was off. RoadLens's docs/survey.md says how to correct each part.
"""


@dataclass(frozen=True)
class Labelled:
    name: str
    width: int
    height: int
    signs: list[Sign]


class DataSet:
    """Pictures and masks are saved as they come, and the lists of boxes at the end."""

    def __init__(self, lens: Lens, folder: Path) -> None:
        self.lens, self.folder = lens, folder
        self.pictures: list[Labelled] = []
        self._stems: set[str] = set()

    def add_file(self, path: Path, every: float) -> int:
        """A photo, or a clip's frames `every` seconds apart. Returns the number of pictures."""
        before = len(self.pictures)
        if is_photo(path):
            self._add(path.stem, self.lens.analyze(path))
        else:
            for stem, picture in distinct_frames(path, every):
                self._add(stem, self.lens.analyze(picture))
        return len(self.pictures) - before

    def _path(self, *parts: str) -> Path:
        path = self.folder.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _claim(self, wanted: str) -> str:
        """A name that is safe in an address, and unique even where letter case does not count."""
        safe = re.sub(r"[^\w.-]", "_", wanted)[-60:].lstrip(".") or "picture"
        stems = (safe if number == 1 else f"{number}-{safe}" for number in count(1))
        stem = next(stem for stem in stems if stem.casefold() not in self._stems)
        self._stems.add(stem.casefold())
        return stem

    def _add(self, wanted: str, scene: Scene) -> None:
        stem = self._claim(wanted)
        jpeg = self._path(IMAGES, f"{stem}.jpg")
        Image.fromarray(scene.picture).save(jpeg, quality=95, subsampling=0)
        if scene.road:
            mask = Image.fromarray(scene.road.mask.view("uint8"))
            mask.putpalette(MASK_COLOURS)
            mask.save(self._path(MASKS, f"{stem}.png"))
        if scene.weather and scene.weather.label:
            shutil.copyfile(jpeg, self._path("weather", weather_folder(scene.weather), jpeg.name))
        boxed = [s for s in scene.signs if s.box[0] < s.box[2] and s.box[1] < s.box[3]]
        self.pictures.append(Labelled(jpeg.name, scene.width, scene.height, boxed))

    def finish(self) -> None:
        self._path("README.md").write_text(README)
        if self.lens.detector:
            classes = list(self.lens.detector.config.classes)
            coco = _coco(self.pictures, classes)
            self._path("annotations", f"instances_{SUBSET}.json").write_text(json.dumps(coco))
            tasks = [_task(picture) for picture in self.pictures]
            self._path("label-studio", "tasks.json").write_text(json.dumps(tasks))
            _labelling_config(classes).write(self._path("label-studio", "config.xml"), "utf-8")


@contextmanager
def new_data_set(lens: Lens, folder: Path) -> Iterator[DataSet]:
    """Written in a hidden folder, and moved out once it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise RoadLensError(f"{folder} is not empty, and may hold corrections: choose a new --out.")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        data_set = DataSet(lens, Path(scratch))
        yield data_set
        if data_set.pictures:
            data_set.finish()
            for path in sorted(Path(scratch).iterdir()):
                path.rename(folder / path.name)


def _coco(pictures: list[Labelled], classes: list[str]) -> dict[str, Any]:
    """Every class is listed, so that a wrong box can be given any. Ids start at 1, as CVAT needs."""
    images: list[dict[str, Any]] = []
    boxes: list[dict[str, Any]] = []
    for number, picture in enumerate(pictures, 1):
        size = {"width": picture.width, "height": picture.height}
        images.append({"id": number, "file_name": picture.name, **size})
        for sign in picture.signs:
            x1, y1, x2, y2 = sign.box
            boxes.append(
                {
                    "id": len(boxes) + 1,
                    "image_id": number,
                    "category_id": classes.index(sign.code) + 1,
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "area": (x2 - x1) * (y2 - y1),
                    "segmentation": [],
                    "iscrowd": 0,
                }
            )
    return {
        "info": {"description": NOTICE},
        "licenses": [],
        "categories": [
            {"id": number, "name": code, "supercategory": ""}
            for number, code in enumerate(classes, 1)
        ],
        "images": images,
        "annotations": boxes,
    }


def _task(picture: Labelled) -> dict[str, Any]:
    """Label Studio's boxes are in percent. As predictions, they count only once a person submits."""
    regions = []
    for number, sign in enumerate(picture.signs):
        x1, y1, x2, y2 = sign.box
        value = {
            "x": 100 * x1 / picture.width,
            "y": 100 * y1 / picture.height,
            "width": 100 * (x2 - x1) / picture.width,
            "height": 100 * (y2 - y1) / picture.height,
            "rotation": 0,
            "rectanglelabels": [sign.code],
        }
        regions.append(
            {
                "id": f"sign{number}",
                "type": "rectanglelabels",
                "from_name": "label",
                "to_name": "image",
                "original_width": picture.width,
                "original_height": picture.height,
                "image_rotation": 0,
                "score": round(sign.score, 4),
                "value": value,
            }
        )
    return {
        "data": {"image": f"/data/local-files/?d={IMAGES}/{picture.name}"},
        "predictions": [{"model_version": "RoadLens", "result": regions}],
    }


def _labelling_config(classes: list[str]) -> ElementTree.ElementTree:
    add, view = ElementTree.SubElement, ElementTree.Element("View")
    add(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    add(view, "Filter", name="filter", toName="label", minlength="1")
    labels = add(view, "RectangleLabels", name="label", toName="image", canRotate="false")
    for code in classes:
        add(labels, "Label", value=code, hint=sign_name(code))
    ElementTree.indent(view)
    return ElementTree.ElementTree(view)
