import re
import tarfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image

from roadlens.datasets.boxes import BoxedPicture
from roadlens.drawing.sign_art import Face
from roadlens.signs import CODES, MEANINGS, split_number
from roadlens.training.synthesis import lettered_signs
from roadlens.training.synthesis.cutouts import BOARD, Cutout, paste, random_pose, stencil
from roadlens.training.synthesis.decoys import DecoyPainter
from roadlens.training.synthesis.drawn_signs import SignPainter
from roadlens.training.synthesis.more_signs import with_more_signs
from roadlens.training.synthesis.reader_crops import pasted_crop
from roadlens.training.synthesis.sign_bank import is_sign

FONT = font_manager.findfont("DejaVu Sans:bold")


def grey(width, height, rng):
    return np.full((height, width, 3), 90, np.uint8)


class PlainBank:
    patch = staticmethod(grey)

    def sign(self, rng):
        return Cutout.shaped(grey(32, 32, rng), "pb", "circle", 1, drawn=True)

    decoy = sign


@pytest.fixture(scope="module")
def painter(tmp_path_factory):
    """With four drawings under Mapillary's names. The side road is a bar to the left."""
    folder = tmp_path_factory.mktemp("drawings")
    plates = {
        "warning--junction-with-a-side-road-perpendicular-left--g3": ("diamond", "yellow"),
        "warning--dragons--g1": ("diamond", "yellow"),
        "information--street-name--g1": ("square", "green"),
        "regulatory--speed-limit-zone--g1": ("square", "white"),
    }
    for name, (shape, paint) in plates.items():
        face = Face(np.random.default_rng(0), FONT)
        face.plate(shape, (paint, 1))
        face.bar(90, 0.5, 0.1, "black", aside=-0.08)
        face.polygon([(0.28, 0.45), (0.55, 0.45), (0.55, 0.55), (0.28, 0.55)], "black")
        Image.fromarray(np.dstack([face.pixels, stencil(shape)])).save(folder / f"{name}.png")
    return SignPainter(sorted(folder.iterdir()), ["*speed-limit*"], [FONT])


def test_drawings_become_classes_unknown_signs_or_boards(painter):
    assert {code: len(d) for code, d in painter.designs.items()} == {"w21": 1, "wo": 1, BOARD: 1}


def test_a_symbol_moves_to_other_plates_and_keeps_its_side(painter):
    rng, outlines = np.random.default_rng(0), set()
    for _ in range(30):
        cutout = painter.draw("w21", rng)
        outlines.add(len(cutout.outline))
        middle = cutout.picture[38:76, 30:66].max(2) < 70
        assert middle.sum(0).argmax() > np.flatnonzero(middle.any(0)).mean() - 1  # the main road
    assert {6, 8} <= outlines  # triangles and diamonds


def test_each_drawable_class_and_decoy_makes_a_crop_around_its_box(painter):
    rng = np.random.default_rng(0)
    codes = [code for code in CODES if painter.can_draw(code)]
    decoys = DecoyPainter(painter, codes, grey)
    signs = [painter.draw(code, rng) for code in codes]
    others = [decoys.draw(rng) for _ in range(120)]
    assert [sign.code for sign in signs] == codes and not any(is_sign(o.code) for o in others)
    for cutout in signs + others:
        crop = pasted_crop(PlainBank(), cutout, rng.uniform(13, 64), rng, whole=True)
        x1, y1, x2, y2 = crop.fractions()
        assert crop.code == cutout.code and -0.4 < x1 < 0.5 < x2 < 1.4 and -0.4 < y1 < y2 < 1.4


@pytest.mark.parametrize("shape", ["circle", "triangle", "diamond"])
def test_a_pose_boxes_exactly_what_is_pasted(shape):
    rng = np.random.default_rng(1)
    cutout = Cutout.shaped(np.full((96, 96, 3), 255, np.uint8), "x", shape, 1.2, drawn=True)
    for _ in range(10):
        canvas, pose = np.zeros((128, 128, 3), np.uint8), random_pose(cutout, 50, rng).moved(64, 60)
        paste(canvas, cutout.picture, pose.matrix, cutout.alpha)
        x, y, w, h = cv2.boundingRect((canvas[:, :, 0] > 100).astype(np.uint8))
        assert np.abs(pose.box - (x, y, x + w, y + h)).max() < 2


def test_a_limit_that_has_lost_part_of_its_number_is_unknown(painter):
    rng = np.random.default_rng(0)
    limit, stop = painter.draw("pl50", rng), painter.draw("ps", rng)
    assert {pasted_crop(PlainBank(), limit, 30, rng).code for _ in range(300)} == {"pl50", "po"}
    assert {pasted_crop(PlainBank(), stop, 30, rng).code for _ in range(100)} == {"ps"}


def test_an_unknown_number_is_never_a_class(painter, monkeypatch):
    painted, rng = [], np.random.default_rng(0)
    monkeypatch.setattr(lettered_signs, "numbered", lambda face, code: painted.append(code))
    for _ in range(600):
        lettered_signs.unknown_number(painter.face(rng), "po")
    assert {"pl12", "pl21"} <= set(painted) and not set(painted) & set(CODES)
    assert all(split_number(code)[1] for code in painted)


def test_a_model_label_replaces_the_board_that_it_names(tmp_path):
    (tmp_path / "more.csv").write_text("path,x1,y1,x2,y2,code\na.jpg,5,6,25,26,ps\n")
    boxes = np.array([[5.4, 6, 25, 26], [40, 6, 70, 26]], np.float32)
    scene = BoxedPicture(tmp_path / "a.jpg", boxes, (BOARD, BOARD))
    (completed,) = with_more_signs([scene], str(tmp_path / "more.csv"), tmp_path)
    assert completed.labels == (BOARD, "ps") and completed.boxes[:, 0].tolist() == [40, 5]


def test_every_drawing_that_the_table_names_exists(shared):
    with tarfile.open(shared / "signs/world/mapillary-sprites-drawings.tar.xz") as archive:
        stems = {Path(name).stem for name in archive.getnames()}
    stems |= {stem.rsplit("--", 1)[0] for stem in stems}
    stems |= {re.sub(r"\d+", "#", stem, count=1) for stem in stems}
    assert not {name for row in MEANINGS.values() for name in row.mapillary} - stems
