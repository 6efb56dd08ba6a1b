import numpy as np
import pytest
from PIL import Image

from roadlens.datasets.boxes import BoxedPicture
from roadlens.datasets.masks import IGNORE
from roadlens.signs import CODES
from roadlens.training.recipe import label_rows
from roadlens.training.synthesis import augment
from roadlens.training.synthesis.more_signs import with_more_signs
from roadlens.training.synthesis.outlines import read_outlines
from roadlens.training.synthesis.road_scenes import SCENES, sidelong


@pytest.fixture
def street():
    """A bright sky over green verges and a grey road."""
    picture, mask = np.full((96, 144, 3), 220, np.uint8), np.zeros((96, 144), np.uint8)
    picture[48:] = 60, 110, 50
    picture[48:, 40:100], mask[48:, 40:100] = 90, 1
    return picture, mask


def test_an_outline_is_road_inside_and_ignored_along_its_line(tmp_path):
    for split in ("train", "val"):
        (tmp_path / split).mkdir()
        Image.new("RGB", (200, 100)).save(tmp_path / split / "a.png")
    rows = "train/a.png,0 50 40 50 40 100 0 100;70 80 100 80 100 100 70 100\nval/a.png,\n"
    (tmp_path / "outlines.csv").write_text("path,road\n" + rows)
    (road,), (empty,) = (
        read_outlines(str(tmp_path / "outlines.csv"), tmp_path, s) for s in ("train", "val")
    )
    mask = road.read()[1]
    assert [mask[p] for p in ((99, 0), (90, 170), (90, 110), (50, 40))] == [1, 1, 0, IGNORE]
    assert not empty.read()[1].any()


def test_no_outline_is_of_a_picture_that_road_training_must_not_see():
    paths = [row["path"] for row in label_rows("road-outlines.csv")]
    assert paths and not [p for p in paths if "/test/" in p or "sg-lta" in p or "idd-rtk" in p]


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("road", [True, False])
def test_drawn_scenes_keep_the_mask_true(street, name, road):
    picture, mask = street[0], street[1] * road
    for seed in range(5):
        drawn, new = SCENES[name](picture, mask, np.random.default_rng(seed))
        assert (drawn.shape, drawn.dtype, new.dtype) == (picture.shape, np.uint8, np.uint8)
        if name == "bars":
            assert (new <= mask).all() and (drawn[new != mask].std(-1) == 0).all()
        elif name == "verge":
            assert (new <= mask).all() and (new[:48] == mask[:48]).all()
            assert (drawn != picture).any(-1)[new != mask].all()
        elif name == "bonnet":
            assert (new <= mask).all() and (new[:55] == mask[:55]).all()
            assert not road or new.sum() < mask.sum()
        else:
            assert (new == mask).all()


def test_a_sidelong_view_has_one_side_of_the_street_and_ends_below_the_horizon(street):
    rng = np.random.default_rng(0)
    views = [street[1][sidelong(street[1], rng)] for _ in range(40)]
    assert all(view[-1].any() and 50 < view.shape[1] < 102 for view in views)
    assert {(view[-1, 0], view[-1, -1]) for view in views} >= {(0, 1), (1, 0)}
    assert np.ones((1, 1))[sidelong(np.zeros((1, 1), np.uint8), rng)].size


def test_snow_lies_beside_the_road_and_night_darkens_the_sky(street):
    rng = np.random.default_rng(0)
    snowy, night = (SCENES[name](*street, rng)[0] for name in ("snowy_verges", "night"))
    assert snowy[70:, 25:35].mean() > 130 > snowy[70:, 50:90].mean()
    assert np.median(night[:24]) < night[60:, 40:100].mean()


@pytest.mark.parametrize("side", [4, 17, 96])
def test_corrupting_changes_crops_of_any_size_but_not_their_shape(side):
    rng = np.random.default_rng(0)
    crop = rng.integers(256, size=(side, side + 3, 3), dtype=np.uint8)
    corrupted = [augment.corrupt(crop, side / 1.25, rng) for _ in range(12)]
    assert all(s.shape == crop.shape and s.dtype == np.uint8 for s in corrupted)
    assert sum((s != crop).any() for s in corrupted) >= 6


def test_more_signs_join_the_public_labels(tmp_path):
    (tmp_path / "more.csv").write_text(
        "path,x1,y1,x2,y2,code\na.jpg,5,6,25,26,ip\nb.jpg,1,2,3,4,?\n"
    )
    scene = BoxedPicture(tmp_path / "a.jpg", np.array([[50, 50, 70, 70]], np.float32), ("ps",))
    empty = BoxedPicture(tmp_path / "c.jpg", np.zeros((0, 4)), ())
    a, c = with_more_signs([scene, empty], str(tmp_path / "more.csv"), tmp_path)
    assert a.labels == ("ps", "ip") and a.boxes.tolist() == [[50, 50, 70, 70], [5, 6, 25, 26]]
    assert c.labels == () and c.boxes.shape == (0, 4)


def test_the_shipped_sign_labels_are_classes_in_training_pictures():
    rows = label_rows("sign-labels.csv")
    assert rows and all("/train/" in row["path"] for row in rows)
    assert {row["code"] for row in rows} <= {*CODES, "?"}
