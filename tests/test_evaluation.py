import numpy as np
import pytest

from roadlens import DataError
from roadlens.datasets.boxes import BoxedPicture
from roadlens.drawing.effects import EFFECTS, apply_effects
from roadlens.evaluation.boxes import Matches
from roadlens.evaluation.evaluate import in_words_of


def noisy_matches(order):
    matches = Matches(["a", "b", "c"])
    for picture in order:
        rng = np.random.default_rng(picture)
        corners = rng.uniform(0, 400, (4, 2))
        truth, codes = np.hstack([corners, corners + 40]), list(rng.choice(["a", "b", "x"], 4))
        said = [code if rng.random() < 0.8 else "c" for code in codes]
        matches.add(truth, codes, truth + rng.normal(0, 4, (4, 4)), said, rng.random(4))
    return matches


def test_map_is_cocos():
    matches = noisy_matches(range(12))
    evaluator = matches.evaluator()
    evaluator.accumulate()
    precision = evaluator.eval["precision"][:, :, :2, 0, -1]
    assert matches.figures()["mAP50"] == pytest.approx(precision[0].mean())
    assert matches.figures()["mAP50-95"] == pytest.approx(precision.mean())


def test_answers_of_unscored_classes_count_in_the_precision_of_all_boxes():
    matches, boxes = Matches(["a"]), np.array([[n, 0, n + 9, 9] for n in (0, 20, 40, 60, 80)])
    matches.add(boxes[:3], ["a", "a", "x"], boxes, list("ayxyy"), np.array([0.9] * 4 + [0.1]))
    figures = matches.figures()
    assert (figures["precision"], figures["precision of all boxes"]) == (1, 2 / 4)


def test_labels_take_the_models_spelling_and_the_rest_is_listed(caplog):
    scenes = [BoxedPicture(None, np.zeros((4, 4)), ("ps", "Cone", "car", "car"))]
    assert in_words_of(["stop", "cone"], scenes)[0].labels == ("stop", "cone", "car", "car")
    assert "score 0: car (2)." in caplog.text
    with pytest.raises(DataError, match=r"none of the data's classes: car \(2\), ps.*--map"):
        in_words_of(["pl50"], scenes)


@pytest.mark.parametrize("name", EFFECTS)
def test_effects_grow_with_their_amount(picture, name):
    small = np.ascontiguousarray(picture[::3, ::3])
    changes = [
        np.abs(apply_effects(small, {name: a}) - small.astype(int)).mean() for a in (0, 0.3, 0.9)
    ]
    assert 0 == changes[0] < changes[1] < changes[2]
    assert apply_effects(small[:1, :1], {name: 1}).shape == (1, 1, 3)
