import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from roadlens import DataError
from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.masks import read_masks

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
CVAT = """<annotations>\n<version>1.1</version>\n<image id="0" name="a.jpg" width="200" height="100">
<box label="stop" xtl="10.00" ytl="20.00" xbr="50.00" ybr="60.00"/>\n</image>\n</annotations>"""
RECTANGLE = {"x": 5, "y": 20, "width": 20, "height": 40, "rotation": 0, "rectanglelabels": ["stop"]}
TASK = {
    "data": {"image": "/data/upload/1/0a1b2c3d-a.jpg"},
    "annotations": [{"result": [{"type": "rectanglelabels", "value": RECTANGLE}]}],
}
STRAY = {
    "notes.json": '{"categories": [{"id": 0, "name": "go"}], "info": {}}',
    "log.json": '{"step": 1}\n{"step": 2}',
    "tasks.json": json.dumps([{"data": {"image": "a.jpg"}, "annotations": [], "predictions": []}]),
    "captions_train.json": json.dumps({"images": COCO["images"], "annotations": []}),
    "config.xml": "<View><Image/></View>",
    ".idea/workspace.xml": "<annotation>",
    "compose.yaml": "a: [",
    "empty.yml": "",
    "README.txt": "Our pictures.",
    "runs/old/checkpoint.pt": "",
    "runs/old/model/labels.json": json.dumps(COCO | {"annotations": []}),
}
FORMATS = {
    "cvat": {"annotations.xml": CVAT},
    "label-studio": {"export.json": json.dumps([TASK], indent=1)},
    "yolo-polygon": {"labels/a.txt": "0 .05 .3 .2 .2 .25 .6", "obj.names": "stop"},
    "yolo-score": {"labels/a.txt": "0 0.15 0.4 0.2 0.4 0.93", "classes.txt": "stop"},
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


@pytest.mark.parametrize("kind", FORMATS)
def test_stray_files_change_nothing(tmp_path, kind):
    copies = ["train/a.jpg", "train/.ipynb_checkpoints/a.jpg", "masks/a.png", "runs/old/curves.png"]
    (item,) = read_boxes(lay_out(tmp_path, FORMATS[kind] | STRAY, copies), "all")
    assert item.path == tmp_path / "train/a.jpg" and item.labels == ("ps",)


def test_two_label_files_of_a_picture_must_agree(tmp_path):
    (item,) = read_boxes(lay_out(tmp_path, FORMATS["voc"] | FORMATS["yolo"]), "all")
    assert item.labels == ("ps",)
    (tmp_path / "labels/train/a.txt").write_text("0 0.15 0.4 0.2 0.4")
    with pytest.raises(DataError, match=r"a\.xml and .*a\.txt give a\.jpg different boxes"):
        read_boxes(tmp_path, "all")


def test_a_name_that_fits_two_pictures_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"can be .*east.* or .*west"):
        read_boxes(
            lay_out(tmp_path, {"c.json": json.dumps(COCO)}, ["east/a.jpg", "west/a.jpg"]), "all"
        )


def test_a_picture_is_found_however_its_accents_are_spelt(tmp_path):
    files = {"c.json": json.dumps(COCO).replace("a.jpg", "caf%C3%A9.jpg")}
    assert read_boxes(lay_out(tmp_path, files, ["cafe\u0301.jpg"]), "all")[0].labels == ("ps",)


def test_xml_is_read_in_the_encoding_that_it_states(tmp_path):
    text = FORMATS["voc"]["train/a.xml"].replace("stop", "锥形桶")
    file = lay_out(tmp_path, {}) / "a.xml"
    file.write_bytes(f'<?xml version="1.0" encoding="GB2312"?>{text}'.encode("gb2312"))
    assert read_boxes(tmp_path, "all")[0].labels == ("锥形桶",)
    file.write_bytes(text.encode("gb2312"))
    with pytest.raises(DataError, match=r"a\.xml, line 3: .*save it as UTF-8"):
        read_boxes(tmp_path, "all")


def test_a_difficult_object_is_neither_wanted_nor_wrong(tmp_path):
    text = FORMATS["voc"]["train/a.xml"].replace("</name>", "</name><difficult>1</difficult>")
    (item,) = read_boxes(lay_out(tmp_path, {"a.xml": text}), "all")
    answers = np.array([[12, 20, 50, 58], [100, 20, 140, 60]])
    assert item.labels == () and item.judged(answers).tolist() == [False, True]


def test_classes_are_matched_by_name_and_by_map(tmp_path):
    rows = "\n".join(f"{n} .5 .5 .1 .1" for n in range(4))
    lay_out(tmp_path, {"a.txt": rows, "classes.txt": "Speed Limit 50\nMy Sign\ncar\ncone"})
    (item,) = read_boxes(tmp_path, "all", {"my sign": "no entry", "Car": ""})
    assert item.labels == ("pl50", "pne", "cone") and len(item.boxes) == 3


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


def test_cvats_colour_masks_with_their_lists(tmp_path):
    files = {"labelmap.txt": "# label:color_rgb:parts:actions\nRoad:9,200,7::\nbackground:0,0,0::"}
    files |= {"ImageSets/Segmentation/Train.txt": "a", "ImageSets/Segmentation/Test.txt": "b"}
    lay_out(tmp_path, files, ["JPEGImages/a.jpg", "JPEGImages/b.jpg", "SegmentationClass/a.png"])
    colours = np.zeros((100, 200, 3), np.uint8)
    colours[50:] = 9, 200, 7
    Image.fromarray(colours).save(tmp_path / "SegmentationClass/b.png")
    (item,), classes = read_masks(tmp_path, "test")
    assert classes == ["background", "road"] and item.read()[1][[0, -1], 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    "outline",
    [[[0, 0, 100, 0, 100, 100, 0, 100]], {"size": [100, 200], "counts": [0, 10000, 10000]}],
)
def test_masks_are_drawn_from_cocos_outlines(tmp_path, outline):
    document = {
        "images": [{"id": 7, "file_name": "images/a.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 0, "name": "stop"}, {"id": 3, "name": "Road"}],
        "annotations": [{"image_id": 7, "category_id": 3, "segmentation": outline}],
    }
    (item,), classes = read_masks(lay_out(tmp_path, {"result.json": json.dumps(document)}), "all")
    assert classes == ["other", "road"] and item.read()[1][50, [0, 99, 100]].tolist() == [1, 1, 0]
