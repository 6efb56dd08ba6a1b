"""The sign detector's answers, the measures of them, and teaching it a new sign."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from helpers import run
from matplotlib import font_manager
from PIL import Image

from roadlens import Lens
from roadlens.datasets.boxes import BoxedPicture
from roadlens.drawing.sign_art import Face
from roadlens.errors import ModelError
from roadlens.evaluation.sign_suite import evaluate_false_boxes, evaluate_named, evaluate_on_streets
from roadlens.training.synthesis import lettered_signs
from roadlens.training.synthesis.cutouts import stencil
from zoo.predictors.boxes import one_per_sign
from zoo.predictors.sign_search import find
from zoo.store.config import read_config


def face(side):
    return Face(np.random.default_rng(5), font_manager.findfont("DejaVu Sans:bold"), side)


def limit(number, side=96):
    painted = face(side)
    painted.plate("circle", ("red", 1), ("white", 0.78))
    painted.write(number, 0.5, 0.5, 0.56, 0.4, "black")
    return painted


def put(picture, painted, x, y, side):
    alpha = cv2.resize(stencil(painted.shape), (side, side))[:, :, None] / 255
    pixels = cv2.resize(painted.pixels, (side, side), interpolation=cv2.INTER_AREA)
    part = picture[y : y + side, x : x + side]
    part[:] = part + (pixels.astype(np.float32) - part) * alpha


def sky(width, height):
    return np.full((height, width, 3), (150, 180, 205), np.uint8)


def signs_in(lens, picture):
    (found,) = lens.detector.detect(lens.detector.runtime.upload([picture]), 0.5)
    return [lens.detector.config.classes[label] for label in found.labels], found.boxes


def test_a_photo_with_600_signs_gives_all(lens):
    picture, fifty = sky(30 * 48, 20 * 48), limit("50")
    for row, column in np.ndindex(20, 30):
        put(picture, fifty, 48 * column + 6, 48 * row + 6, 36)
    assert signs_in(lens, picture)[0] == ["pl50"] * 600


def test_more_candidates_than_can_be_compared_are_refused():
    def everywhere(pictures):
        return torch.ones(1, 5, pictures.shape[1] // 8, pictures.shape[2] // 8)

    with pytest.raises(ModelError, match="over 20,000"):
        find(torch.zeros(1, 1200, 1200, 3, dtype=torch.uint8), everywhere, 0.5)


def test_a_part_of_a_sign_is_dropped_wherever_it_ranks_in_a_crowd():
    corners = torch.cartesian_prod(torch.arange(20.0), torch.arange(20.0)) * 50
    whole, parts = torch.cat([corners, corners + 40], 1), torch.cat([corners + 5, corners + 15], 1)
    scores = torch.cat([torch.linspace(0.85, 0.9, 400), torch.linspace(0.95, 0.5, 400)])
    frame = torch.zeros(1000, 1000, 3)
    found = one_per_sign(torch.cat([whole, parts]), scores, torch.arange(800), frame)
    assert sorted(found.labels) == list(range(400))


def test_a_close_up_gets_one_tight_box(lens):
    picture = sky(2000, 1500)
    put(picture, limit("30", 1200), 400, 150, 1200)
    codes, boxes = signs_in(lens, picture)
    assert codes == ["pl30"] and np.abs(boxes[0] - (400, 150, 1600, 1350)).max() < 60


@pytest.mark.parametrize("number", ["12", "21"])
def test_a_number_that_is_no_class_is_an_unknown_sign(lens, number):
    picture = sky(160, 160)
    put(picture, limit(number), 50, 50, 60)
    assert signs_in(lens, picture)[0] == ["po"]


def test_half_of_a_limit_at_the_edge_is_not_read_as_another(lens):
    picture = sky(240, 160)
    put(picture, limit("50"), 100, 50, 60)
    for edge in range(124, 140, 3):
        assert set(signs_in(lens, picture[:, :edge].copy())[0]) <= {"po", "pl50"}


def test_a_dashcams_time_stamp_is_no_sign(lens):
    picture, text = sky(900, 120), "2020/08/09 10:00:08 N40.0090 000km/h"
    picture[60:] = 70
    for y in (45, 105):
        for colour, thickness in (((0, 0, 0), 6), ((255, 255, 255), 2)):
            cv2.putText(picture, text, (8, y), cv2.FONT_HERSHEY_SIMPLEX, 1.1, colour, thickness)
    assert signs_in(lens, picture)[0] == []


def answering(*pictures):
    """A lens that gives these (code, box) pairs, picture by picture."""
    answers = iter(pictures)

    def analyze(picture):
        signs = [SimpleNamespace(code=code, box=box, score=0.9) for code, box in next(answers)]
        return SimpleNamespace(signs=signs)

    return SimpleNamespace(analyze=analyze)


def test_an_unknown_sign_is_neither_named_nor_misnamed(tmp_path):
    crop = tmp_path / "speedLimit25/a.png"
    crop.parent.mkdir()
    Image.new("RGB", (40, 60)).save(crop)
    on, off = (60, 50, 100, 110), (0, 0, 20, 20)
    given = [[("pl25", on)], [("po", on)], [("pl35", on)], [("ps", on)], [("pl25", off)]]
    report = evaluate_on_streets(answering(*given), "any", [crop] * 5, [sky(640, 360)])
    shares = {"found": 0.8, "named": 0.2, "misnamed": 0.4, "wrong numbers": 0.2}
    assert report.figures == {"pictures": 5} | shares


def test_scenes_count_known_meanings_and_false_boxes(tmp_path):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.png")
    boxes = np.array([[0, 0, 40, 40], [100, 0, 140, 40]], np.float32)
    given = [("w47", (1, 1, 40, 40)), ("ps", (100, 0, 140, 40)), ("ps", (150, 60, 170, 80))]
    scene = BoxedPicture(tmp_path / "a.png", boxes, ("road-narrows", "market"))
    figures = evaluate_named(answering(given), "vn-phone", [scene]).figures
    assert (figures["named"], figures["misnamed"]) == (1, 0)
    scene = BoxedPicture(scene.path, boxes, ("traffic sign", "traffic light"))
    assert evaluate_false_boxes(answering(given), [scene]).figures["false boxes per picture"] == 2


def test_tuning_adds_a_sign_and_keeps_the_others(tmp_path):
    rng, dragons, stop = np.random.default_rng(0), face(96), face(96)
    dragons.plate("triangle", ("red", 1), ("white", 0.7))
    for x, y in ((0.5, 0.47), (0.38, 0.72), (0.62, 0.72)):
        dragons.disc(x, y, 0.09, "green")
    lettered_signs.PAINTED["ps"][0](stop)
    (data := tmp_path / "data").mkdir()
    (data / "classes.txt").write_text("dragons\n")
    for number in range(8):
        picture, (x, y, side) = sky(200, 200), rng.integers(30, 90, 3).tolist()
        put(picture, dragons, x, y, side)
        Image.fromarray(picture).save(data / f"{number}.png")
        box = np.array([x + side / 2, y + side / 2, side, side]) / 200
        (data / f"{number}.txt").write_text("0 " + " ".join(map(str, box)))
    quick = ["--set", "schedule.steps=100", "--set", "schedule.batch=12"]
    result = run("train", "tune-signs", "--data", data, "--out", tmp_path / "runs", *quick)
    assert "before" in result.output and "dragons: found and named" in result.output
    folder = tmp_path / "runs/tune-signs/model"
    assert read_config(folder).classes == [*Lens().detector.config.classes, "dragons"]
    picture = sky(400, 120)
    for place, painted in enumerate([dragons, stop, limit("70")]):
        put(picture, painted, 30 + 120 * place, 30, 56)
    codes, boxes = signs_in(Lens(folder, None, None), picture)
    assert [codes[n] for n in boxes[:, 0].argsort()] == ["dragons", "ps", "pl70"]
