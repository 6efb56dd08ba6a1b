"""The road's mask is its margin, resized and then cut at zero."""

import cv2
import numpy as np
import pytest

from roadlens.predictions import Road


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_the_edge_lies_where_the_margin_crosses_zero(scale):
    # The two cells' middles are at 50 and 150 px, and zero is three quarters of the way across.
    road = Road(np.float32([[-18, 6]]) * scale, 200, 1)
    assert np.flatnonzero(road.mask[0]).tolist() == list(range(125, 200))


def test_the_mask_agrees_with_resizing_in_floats():
    margin = np.random.default_rng(0).normal(-2, 8, (14, 28)).astype(np.float32)
    exact = cv2.resize(margin, (1280, 720)) > 0
    assert (Road(margin, 1280, 720).mask != exact).mean() < 0.005


def test_at_its_own_size_the_mask_is_the_sign_of_the_margin():
    road = Road(np.float32([[-20, -1e-4, 0, 1e-4, 20]]), 5, 1)
    assert road.mask[0].tolist() == [False, False, False, True, True]


def test_a_margin_of_zero_everywhere_is_no_road():
    assert not Road(np.zeros((2, 2), np.float32), 8, 8).mask.any()
