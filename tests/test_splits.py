"""Which pictures are trained on, and which are held out."""

import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_labels import FORMATS, lay_out

from roadlens import DataError
from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.splits import DataSet

NAMES = "\nnames: [stop]"
YOLO = {f"labels/{name}.txt": "0 .5 .5 .1 .1" for name in "abcd"}
VOC = {f"Annotations/{name}.xml": FORMATS["voc"]["train/a.xml"] for name in "abcd"}
LISTS = {
    "data.yaml": YOLO
    | {
        "data.yaml": "path: /home/else/set\ntrain: one.txt\nval: [two.txt]\ntest: 3.txt" + NAMES,
        "one.txt": "./images/a.jpg",
        "two.txt": "C:\\set\\images\\b.jpg",
        "3.txt": "/home/else/set/images/c.jpg\r\n",
    },
    "darknet": YOLO
    | {"obj.names": "stop", "train.txt": "data/a.jpg", "valid.txt": "b.jpg", "test.txt": "c.jpg"},
    "voc": VOC
    | {
        f"ImageSets/Main/{k}.txt": v
        for k, v in {"trainval": "a\nb", "val": "b", "test": "c"}.items()
    }
    | {"ImageSets/Main/stop_train.txt": "d -1", "ImageSets/Segmentation/train.txt": "d"},
}


def stems(root, split):
    return "".join(item.path.stem for item in read_boxes(root, split))


@pytest.mark.parametrize("kind", LISTS)
def test_lists_decide_the_splits_and_are_accounted_for(tmp_path, kind, caplog):
    lay_out(tmp_path, LISTS[kind], [f"images/{name}.jpg" for name in "abcd"])
    caplog.set_level(logging.INFO)
    assert [stems(tmp_path, split) for split in ("train", "val", "test")] == ["a", "b", "c"]
    assert caplog.messages[0].splitlines() == [
        f"{tmp_path} ({'VOC' if kind == 'voc' else 'YOLO'}), train: 1 picture",
        "  Pictures by class: ps 1",
        "  Not used: 1 in test, 1 in no list",
    ]


@pytest.mark.parametrize(
    ("keys", "train", "val"),
    [
        ("train: ../day/images\nval: ../dusk/images\ntest: ../test/images", "ab", "c"),
        ("train: day/images\nval: day/images", "a", "b"),  # as quick examples have it
    ],
)
def test_data_yaml_names_folders(tmp_path, keys, train, val):
    pictures = ["day/images/a.jpg", "day/images/b.jpg", "dusk/images/c.jpg"]
    lay_out(tmp_path, YOLO | {"data.yaml": keys + NAMES}, pictures)
    assert (stems(tmp_path, "train"), stems(tmp_path, "val")) == (train, val)


def test_a_missing_list_is_not_passed_over(tmp_path):
    with pytest.raises(DataError, match=r"val\.txt is missing"):
        read_boxes(lay_out(tmp_path, YOLO | {"data.yaml": "val: val.txt" + NAMES}), "train")


def test_validation_is_cut_from_a_flat_folder_and_test_is_not_invented(tmp_path):
    pictures = [f"set/Dry/dry{n}.png" for n in range(20)] + ["icy/a.png", "icy/b.png"]
    pictures += ["set/Dry/._junk.png", "set/.ipynb_checkpoints/x.png", "set/__MACOSX/x.png"]
    root = lay_out(tmp_path, {}, pictures) / "set"
    (root / "icy").symlink_to(tmp_path / "icy")
    (root / "icy/up").symlink_to(root)
    train, val = (read_classes(root, split) for split in ("train", "val"))
    assert len(train) + len(val) == 22 and not set(train) & set(val)
    assert {item.label for item in train} == {item.label for item in val} == {"dry", "icy"}
    with pytest.raises(DataError, match="--split val"):
        read_classes(root, "test")


@given(st.dictionaries(st.integers(0, 999), st.sampled_from("abcd"), min_size=1, max_size=14))
def test_every_class_is_trained_on_and_with_two_pictures_validated_on(tmp_path_factory, labels):
    root = tmp_path_factory.getbasetemp()
    classes = {root / f"{n}.jpg": label for n, label in (labels | {1000: "e", 1001: "e"}).items()}
    data = DataSet(root, "", dict.fromkeys(classes), classes.get, set(classes.values()))
    train, val = ({classes[path] for path in data.choose(split)} for split in ("train", "val"))
    assert train == set(classes.values())
    assert val == {label for label in train if list(classes.values()).count(label) > 1}


def test_neighbouring_frames_stay_on_one_side(tmp_path):
    frames = [f"dry/cam_00h0{minute}m{s}0.000s.jpg" for minute in range(4) for s in range(6)]
    lay_out(tmp_path, {}, frames)
    train, val = ({i.path.name[:10] for i in read_classes(tmp_path, s)} for s in ("train", "val"))
    assert train and val and not train & val


def test_an_index_as_a_spreadsheet_saves_it(tmp_path):
    index = "\ufeffOur cameras;;\r\nPath;View;Group\r\nDry\\A.jpg;dashcam;ride 1\r\n;;\r\n"
    (item,) = read_classes(lay_out(tmp_path, {"index.csv": index}, ["dry/a.jpg"]), "all")
    assert (item.view, item.group) == ("dashcam", "ride 1")
