import subprocess
import sys

import numpy as np
import pytest
import torch

from roadlens import Lens, RoadLensError
from roadlens.evaluation.faithfulness import faithfulness
from roadlens.examples.drawn import SCENES, drawn_example
from roadlens.explain.attention import attention
from roadlens.explain.attention_statistics import attention_statistics
from roadlens.explain.heatmaps import branches, sign_heatmap
from zoo.store.sources import PAPERS


@pytest.fixture(scope="module")
def papers():
    return Lens(**PAPERS, device="cpu")


def test_maps_lie_where_their_evidence_is(lens, picture):
    scene = lens.analyze(picture, heatmaps=True)
    maps = {name: heatmap.at(scene.width, scene.height) for name, heatmap in scene.heatmaps.items()}
    assert set(maps) == {"signs", "weather-global", "weather-road"}
    assert all(
        0 <= values.min() < values.max() <= 1 for values in (maps["signs"], maps["weather-global"])
    )
    y, x = np.unravel_index(maps["signs"].argmax(), picture.shape[:2])
    assert any(x1 <= x <= x2 and y1 <= y <= y2 for x1, y1, x2, y2 in (s.box for s in scene.signs))
    assert not np.allclose(maps["weather-global"], maps["weather-road"])


def test_the_explained_answer_is_the_served_one(lens, picture):
    scene = lens.analyze(picture)
    found = branches(lens.weather, scene)
    assert found.weather.probabilities == pytest.approx(scene.weather.probabilities, abs=0.02)
    assert sum(map(abs, found.shares.values())) == pytest.approx(1)


def test_the_mask_and_the_switch_reach_only_the_road_branch(lens, picture):
    scene = lens.analyze(picture)
    usual = branches(lens.weather, scene, "sunny")
    empty = branches(lens.weather, scene, "sunny", mask=np.zeros((8, 8), bool))
    off = branches(lens.weather, scene, "sunny", road_branch=False)
    assert (
        usual.evidence["global"]
        == pytest.approx(empty.evidence["global"])
        == off.evidence["global"]
    )
    assert usual.evidence["road"] != empty.evidence["road"] and off.evidence["road"] == 0
    assert not empty.masked_features.any() and not empty.heatmaps["weather-road"].at(9, 9).any()


def test_a_class_without_evidence_looks_weak(lens, picture):
    scene = lens.analyze(picture)
    peaks = [
        branches(lens.weather, scene, name).heatmaps["weather-global"].at(50, 50).max()
        for name in ("sunny", "snowy")
    ]
    assert peaks[1] < peaks[0] / 2


def test_dry_is_explained_by_sunny_and_cloudy_in_their_shares(lens, picture):
    scene = lens.analyze(picture // 3)
    dry, *both = (branches(lens.weather, scene, name) for name in ("dry", "sunny", "cloudy"))
    shares = [dry.weather.probabilities[found.label] for found in both]
    for branch, evidence in dry.evidence.items():
        mixed = np.average([found.evidence[branch] for found in both], weights=shares)
        assert evidence == pytest.approx(mixed, abs=1e-3)
    assert dry.heatmaps["weather-global"].at(50, 50).max() > 0
    with pytest.raises(RoadLensError, match="not one of the model's classes"):
        branches(lens.weather, scene, "hail")


def test_a_wrong_class_shows_what_speaks_against_it(lens, picture):
    scene = lens.analyze(picture)
    least = min(scene.weather.probabilities, key=scene.weather.probabilities.get)
    found = branches(lens.weather, scene, least, road_branch=False)
    assert -1 <= found.signed["global"].min() < -0.2 and not found.signed["road"].any()


def test_weather_maps_lie_between_a_pictures_bars(lens, picture):
    noisy = np.clip(picture + np.random.default_rng(0).normal(0, 5, picture.shape), 0, 255)
    scene = lens.analyze(np.pad(noisy.astype(np.uint8), ((300, 300), (0, 0), (0, 0))), True)
    heat = scene.heatmaps["weather-global"].at(scene.width, scene.height)
    assert heat[300:-300].any() and not heat[:300].any() and not heat[-300:].any()


def test_heatmaps_work_inside_inference_mode(picture, monkeypatch, lens):
    for model in (lens.detector, lens.weather):
        monkeypatch.setattr(model, "_eager", None)  # so that they are loaded inside it too
    with torch.inference_mode():
        inside = lens.analyze(picture, heatmaps=True).heatmaps
    for name, heatmap in lens.analyze(picture, heatmaps=True).heatmaps.items():
        assert np.allclose(heatmap.at(64, 64), inside[name].at(64, 64), atol=1e-4)


def test_a_plain_import_reaches_explain_and_leaves_pytorchs_threads_alone():
    program = (
        "import torch; torch.set_num_threads(37); import roadlens;"
        "roadlens.Lens(None, None, None, 'cpu');"
        "roadlens.explain.heatmaps.branches, roadlens.explain.attention.attention;"
        "print(torch.get_num_threads())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "37\n"


def test_heatmaps_are_faithful(lens):
    for name, figures in faithfulness(lens, [drawn_example(name).path for name in SCENES]).items():
        assert figures["drop, hottest hidden"] > figures["drop, random hidden"], name
        assert figures["correlation with random weights"] < 0.7, name


def test_the_papers_detector_shows_its_stages(papers, picture):
    found = attention(papers.detector, picture, 320)
    assert {name: len(gate) for name, gate in found.channel_gates.items()} == {
        "fpn4": 128,
        "fpn3": 64,
        "pan4": 128,
        "pan5": 256,
    }
    assert found.spatial_gates["fpn3"].shape == found.level_weights[8].shape[1:] == (24, 40)
    assert all(
        np.allclose(weights.sum(0), 1, atol=1e-5) for weights in found.level_weights.values()
    )
    scene = papers.analyze(picture, heatmaps=True)
    assert len(scene.heatmaps["signs"].patches) == len(scene.signs) > 0


def test_a_boxs_heat_stays_off_its_neighbour_and_the_plain_background(papers, picture):
    x1, y1, x2, y2 = papers.analyze(picture).signs[0].box
    side = max(x2 - x1, y2 - y1)
    pair = np.full((4 * side, 5 * side, 3), 200, np.uint8)
    for left in (3 * side // 2, 5 * side // 2 + 4):
        pair[side : side + y2 - y1, left : left + x2 - x1] = picture[y1:y2, x1:x2]
    scene = papers.analyze(pair)
    assert len(scene.signs) == 2
    for sign in scene.signs:
        heat = sign_heatmap(papers.detector, scene, [sign])["signs"].at(scene.width, scene.height)
        peak, (x1, y1, x2, y2) = heat.max(), sign.box
        heat[y1:y2, x1:x2] = 0
        assert heat.max() < 0.35 * peak


def test_attention_statistics_are_the_maps_means_on_and_off_the_boxes(papers, picture):
    part = np.ascontiguousarray(picture[200:392, 700:956])
    boxes = np.array([[64, 32, 80, 48], [128, 96, 224, 160]])
    found = attention(papers.detector, part)
    figures = attention_statistics(papers.detector, [(part, boxes)])
    gate, weights = found.spatial_gates["fpn4"], found.level_weights[8]
    small, large = gate[2, 4], gate[6:10, 8:14]
    rest = (gate.sum() - small - large.sum()) / (gate.size - 25)
    assert figures.gates["fpn4"].on_signs == pytest.approx((small + large.mean()) / 2)
    assert figures.gates["fpn4"].off_signs == pytest.approx(rest, abs=1e-5)
    assert list(figures.level_weights[8]) == ["under 32 px", "64 px and over", "no sign"]
    assert np.allclose(figures.level_weights[8]["under 32 px"], weights[:, 4:6, 8:10].mean((1, 2)))


def test_no_hook_outlives_a_heatmap(lens, papers, picture):
    lens.analyze(picture, heatmaps=True)
    attention(papers.detector, picture, 64)
    for model in (lens.detector, lens.weather, papers.detector):
        with model.eager() as network:
            assert not any(module._forward_hooks for module in network.modules())
            assert all(weight.grad is None for weight in network.parameters())
