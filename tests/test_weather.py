"""The weather at night, between bars, and on pictures that have none."""

import numpy as np
import pytest
import torch
from PIL import Image

from modeling.rsfn import RSFN
from roadlens.evaluation.weather_suite import on_a_screen
from roadlens.training.tasks.weather_examples import WEATHERS, target_of
from zoo.predictors.bars import between_bars


def window(picture):
    return between_bars(torch.from_numpy(np.ascontiguousarray(picture)))


@pytest.mark.parametrize("colour", [0, 18, 255])
def test_bars_are_found_on_either_pair_of_sides(colour):
    picture = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)
    assert window(picture) == (0, 0, 80, 60)
    assert window(on_a_screen(picture, 2, colour)) == (0, 50, 80, 110)
    assert window(on_a_screen(picture, 0.5, colour)) == (20, 0, 100, 60)


def test_a_phones_clock_is_left_out_and_a_plain_sky_is_kept():
    picture = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)
    screen = on_a_screen(picture, 2, 0)
    screen[3:8, 5:15] = 255
    assert window(screen) == (0, 50, 80, 110)
    picture[:25] = 255
    assert window(picture) == (0, 0, 80, 60)
    assert window(np.zeros((1, 1, 3), np.uint8)) == (0, 0, 1, 1)


@pytest.mark.parametrize(("aspect", "colour"), [(2.2, 0), (0.45, 255)])
def test_a_screenshot_gets_the_weather_of_its_picture(lens, picture, tmp_path, aspect, colour):
    Image.fromarray(on_a_screen(picture, aspect, colour)).save(tmp_path / "screen.jpg", quality=85)
    plain, barred = lens.analyze(picture).weather, lens.analyze(tmp_path / "screen.jpg").weather
    assert barred.label == plain.label is not None


def test_the_branches_evidence_adds_up_to_the_logits():
    network, joined = RSFN(light=True), torch.randn(3, 1024)
    assert torch.allclose(
        network.evidence(joined).sum(1) + network.fc.bias, network.fc(joined), atol=1e-5
    )


def test_a_partial_label_leaves_sunny_and_cloudy_open():
    assert target_of("dry", WEATHERS) == pytest.approx([0.47, 0.47, 0.02, 0.02, 0.02])
    assert target_of("dry", ["dry", "icy"]) == pytest.approx([0.95, 0.05])
    assert target_of("", WEATHERS) is None
