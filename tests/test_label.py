"""`roadlens label`: what it writes is what the readers, CVAT and Label Studio take."""

import json
import shutil
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import numpy as np
import pytest
from footage import write_photo
from helpers import run
from PIL import Image
from PIL.ExifTags import GPS, Base

from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.masks import read_masks
from roadlens.errors import RoadLensError


@pytest.fixture(scope="module")
def labelled(tmp_path_factory, picture, drive):
    """Photos with awkward names, one saved on its side, and a clip."""
    card, out = tmp_path_factory.mktemp("card"), tmp_path_factory.mktemp("labelled")
    write_photo(card / "a #1.jpg", picture, gps={GPS.GPSLatitudeRef: "N"})
    turned = Image.Exif()
    turned[Base.Orientation] = 6
    Image.fromarray(np.rot90(picture)).save(card / "A #1.png", exif=turned)
    write_photo(card / "Straße.jpg", picture)
    (card / "broken.jpg").touch()
    return out, run("label", card, drive, "--out", out, "--every", 2)


def test_the_readers_get_the_models_answers(labelled, lens, picture):
    out, result = labelled
    assert result.exit_code == 1 and "broken.jpg" in result.stderr
    scene = lens.analyze(picture)
    boxed = {item.path.relative_to(out).as_posix(): item for item in read_boxes(out, "all")}
    assert len(boxed) == 5 and "images/default/2-a__1.jpg" in boxed
    item = boxed["images/default/A__1.jpg"]
    assert item.labels == tuple(sign.code for sign in scene.signs) != ()
    assert item.boxes.tolist() == [list(sign.box) for sign in scene.signs]
    masked = {item.path.name: item for item in read_masks(out, "all")[0]}
    assert len(masked) == 5 and (masked["A__1.jpg"].read()[1] == scene.road.mask).all()
    classes = {item.path.name: item.label for item in read_classes(out / "weather", "all")}
    assert len(classes) == 5 and classes["A__1.jpg"] == scene.weather.likeliest
    assert not any(Image.open(path).getexif() for path in out.rglob("*.jpg"))


def test_evaluate_reads_it(labelled, tmp_path):
    result = run(
        "evaluate", "road-fast", "--data", labelled[0], "--split", "all", "--out", tmp_path
    )
    assert result.exit_code == 0


def test_label_studio_gets_the_same_boxes_as_cvat(labelled):
    out = labelled[0]
    coco = json.loads((out / "annotations" / "instances_default.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    config = ElementTree.parse(out / "label-studio" / "config.xml")
    assert [label.get("value") for label in config.iter("Label")] == list(names.values())
    assert min(names) == 1 and "Model-labelled" in coco["info"]["description"]
    assert "Model-labelled" in (out / "README.md").read_text()
    tasks = json.loads((out / "label-studio" / "tasks.json").read_text())
    for task, image in zip(tasks, coco["images"], strict=True):
        (path,) = parse_qs(urlsplit(task["data"]["image"]).query)["d"]
        assert path == f"images/default/{image['file_name']}"
        size = Image.open(out / path).size
        assert size == (image["width"], image["height"])
        boxes = [box for box in coco["annotations"] if box["image_id"] == image["id"]]
        for region, box in zip(task["predictions"][0]["result"], boxes, strict=True):
            percents = [region["value"][key] for key in ("x", "y", "width", "height")]
            assert np.multiply(percents, size * 2) / 100 == pytest.approx(box["bbox"])
            assert region["value"]["rectanglelabels"] == [names[box["category_id"]]]
            control = config.find("RectangleLabels").attrib
            assert (region["from_name"], region["to_name"]) == (control["name"], control["toName"])


def test_label_studios_export_is_read_in_place_of_our_boxes(labelled, tmp_path):
    """It names each picture by the address in its task."""
    out = shutil.copytree(labelled[0], tmp_path / "corrected")
    path = out / "annotations" / "instances_default.json"
    coco = json.loads(path.read_text())
    tasks = json.loads((out / "label-studio" / "tasks.json").read_text())
    for image, task in zip(coco["images"], tasks, strict=True):
        image["file_name"] = task["data"]["image"]
    path.write_text(json.dumps(coco))
    ours, theirs = (
        [(item.path.relative_to(root), item.labels) for item in read_boxes(root, "all")]
        for root in (labelled[0], out)
    )
    assert theirs == ours


def test_corrections_are_never_overwritten(labelled, photo):
    with pytest.raises(RoadLensError, match="not empty"):
        run("label", photo, "--out", labelled[0])
