import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from roadlens import DataError
from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.masks import read_masks
from roadlens.training.recipe import load_recipe, recipe_names

CORNERS = {"xmin": 10, "ymin": 20, "xmax": 50, "ymax": 60}
VOC = "<annotation>\n<object>\n<name>stop</name>\n<bndbox>\n{}\n</bndbox>\n</object>\n</annotation>"
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg"}],
    "categories": [{"id": 3, "name": "stop"}],
    "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": [10, 20, 40, 40]}],
}
TT100K = {
    "imgs": {"1": {"path": "train/a.jpg", "objects": [{"category": "stop", "bbox": CORNERS}]}}
}
FORMATS = {
    "tt100k": {"annotations.json": json.dumps(TT100K, indent=1)},
    "coco": {"annotations/instances_train.json": json.dumps(COCO, indent=1)},
    "voc": {"train/a.xml": VOC.format("\n".join(f"<{k}>{v}</{k}>" for k, v in CORNERS.items()))},
    "yolo": {"labels/train/a.txt": "1 0.15 0.4 0.2 0.4", "classes.txt": "go\nstop"},
    "yolo-yaml": {
        "labels/train/a.txt": "1 0.15 0.4 0.2 0.4",
        "data.yaml": "names:\n  0: no\n  1: stop",
    },
}
SAVED = {
    "clean": lambda name, text: (name, text),
    "windows": lambda name, text: (name, "\ufeff" + text.replace("\n", "\r\n") + "\r\n"),
    "blank lines": lambda name, text: (name, text.replace("\n", " \n\n") + "\n\n"),
    "upper case": lambda name, text: (name.upper(), text),
}


def lay_out(root, files, pictures=("train/a.jpg",)):
    for name, text in [*files.items(), *((name, None) for name in pictures)]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (200, 100)).save(root / name) if text is None else (
            root / name
        ).write_bytes(text.encode())
    return root


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_as_people_save_it(tmp_path, kind, saved):
    (item,) = read_boxes(
        lay_out(tmp_path, dict(SAVED[saved](*file) for file in FORMATS[kind].items())), "train"
    )
    assert item.labels == ("ps",) and np.allclose(item.boxes, [[10, 20, 50, 60]])


def test_one_name_in_two_splits_keeps_its_own_labels(tmp_path):
    files = {
        "labels/train/a.txt": "0 .5 .5 .1 .1",
        "labels/val/a.txt": "1 .5 .5 .1 .1",
        "classes.txt": "go\nstop",
    }
    lay_out(tmp_path, files, ["images/train/a.jpg", "images/val/a.jpg"])
    assert [read_boxes(tmp_path, split)[0].labels for split in ("train", "val")] == [
        ("go",),
        ("ps",),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "0 .5 .5 .1 .1\n\n5 .5 .5 .1 .1"}, r"a\.txt, line 3: the class '5'"),
        ({"a.txt": "0 100 50 20 20"}, r"a\.txt, line 1: YOLO boxes are fractions"),
        ({"a.txt": "0 0,5 0,5 0,1 0,1"}, r"a\.txt, line 1: the box is not four numbers"),
        ({"a.xml": VOC.format("<xmin>9</xmin>")}, r"a\.xml, line 2: the box is not four"),
        ({"a.xml": "<annotation>\n<object>\n</annotation>"}, r"a\.xml, line 3: .*mismatch"),
        ({"a.json": '{\n"images": [,]}'}, r"a\.json, line 2"),
        (
            {"a.json": json.dumps(COCO | {"categories": []})},
            r"a\.json, annotation 1: .*no known class",
        ),
        (
            {"a.json": json.dumps(COCO).replace("a.jpg", "b.jpg")},
            r"b\.jpg, but there is no such picture",
        ),
    ],
)
def test_a_bad_label_names_its_file_and_line(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        read_boxes(lay_out(tmp_path, files | {"classes.txt": "stop"}), "all")


@given(
    st.lists(
        st.sampled_from(["0", "1", "0.5", ".25", "-1", "nan", "1e9", "x", "\n", "٣"]), max_size=7
    )
)
def test_any_yolo_line_is_a_real_box_or_a_plain_refusal(tmp_path_factory, words):
    root = lay_out(
        tmp_path_factory.mktemp("yolo"), {"a.txt": " ".join(words), "classes.txt": "stop"}
    )
    try:
        boxes = read_boxes(root, "all")[0].boxes
        assert np.isfinite(boxes).all() and (boxes[:, 2:] > boxes[:, :2]).all()
    except DataError as error:
        assert "a.txt, line" in str(error)


def test_validation_is_cut_from_a_flat_folder_and_test_is_not_invented(tmp_path):
    lay_out(
        tmp_path,
        {},
        [f"{label}/{label}{n}.png" for label in ("Dry", "wet") for n in range(20)]
        + ["wet/._junk.png"],
    )
    train, val = (read_classes(tmp_path, split) for split in ("train", "val"))
    assert len(train) + len(val) == 40 and val and not set(train) & set(val)
    assert {item.label for item in train} == {"dry", "wet"}
    with pytest.raises(DataError, match="--split val"):
        read_classes(tmp_path, "test")


def save_mask(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    mask = np.zeros((100, 200), np.uint8)
    mask[50:] = value
    Image.fromarray(mask).save(path)


def test_ade20k_counts_from_one(tmp_path):
    table = "Idx\tRatio\tTrain\tVal\tName\n1\t0.1\t9\t9\twall\n2\t0.1\t9\t9\troad, route\n"
    lay_out(tmp_path, {"objectInfo150.txt": table}, ["images/validation/ADE_1.jpg"])
    save_mask(tmp_path / "annotations/validation/ADE_1.png", 2)
    (item,), classes = read_masks(tmp_path, "val")
    assert classes == ["wall", "road"] and item.read()[1][[0, -1], 0].tolist() == [255, 1]


@pytest.mark.parametrize(("value", "message"), [(255, "save the road as 1"), (7, "the value 7")])
def test_doubtful_masks_are_refused(tmp_path, value, message):
    save_mask(lay_out(tmp_path, {}, ["images/a.jpg"]) / "masks/a.png", value)
    with pytest.raises(DataError, match=message):
        read_masks(tmp_path, "all")


def test_recipes_load_and_settings_are_checked():
    assert all(load_recipe(name).name == name for name in recipe_names())
    signs, weather = (load_recipe(name).schedule for name in ("yolov5s-paper", "rsfn-paper"))
    assert (signs.optimizer, signs.lr, signs.epochs, signs.batch) == ("sgd", 0.01, 200, 16)
    assert (weather.lr, weather.gamma, weather.epochs, weather.batch) == (0.001, 0.9, 20, 8)
    assert load_recipe("rsfn", ["schedule.steps=7", "start=my/model"]).schedule.steps == 7
    with pytest.raises(DataError, match=r"schedule\.stpes"):
        load_recipe("rsfn", ["schedule.stpes=7"])


def test_a_recipe_takes_the_data_keys_that_it_lacks_from_the_one_that_it_is_like():
    like = load_recipe("tune-road", ["data.like=road-fast", "data.folder=mine"])
    assert like.data == load_recipe("road-fast").data | load_recipe("tune-road").data | {
        "folder": "mine"
    }
    with pytest.raises(DataError, match="'nothing', which is not a shipped recipe"):
        load_recipe("tune-road", ["data.like=nothing"])
