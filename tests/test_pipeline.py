import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import cv2
import numpy as np
import pytest
from helpers import write_clip
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import roadlens
from roadlens.drawing.text import free_place, tag
from roadlens.examples.drawn import SCENES, draw_scene, drawn_example, drawn_picture
from roadlens.signs import sign_name
from zoo.store.config import read_config
from zoo.store.sources import SHIPPED


def codes(scene):
    return sorted(sign.code for sign in scene.signs)


@pytest.mark.parametrize("name", SCENES)
def test_each_drawn_example_gets_the_right_answers(lens, name):
    scene = lens.analyze(drawn_example(name).path)
    assert codes(scene) == sorted(code for *_, post in SCENES[name][1] for code in post)
    assert scene.weather.label == name
    mask = scene.road.mask
    assert (
        mask[600:, 250:800].mean() > 0.98
        and not mask[:340].any()
        and mask[450:520, 950:].mean() < 0.1
    )


def test_path_image_and_array_give_one_answer(photo, picture):
    records = [roadlens.analyze(source).to_dict() for source in (photo, Image.open(photo), picture)]
    assert records[0] == records[1] | {"source": str(photo)} and records[1] == records[2]


@pytest.mark.parametrize("scale", [0.27, 3.5])
def test_signs_are_found_in_a_thumbnail_and_in_a_large_photo(lens, picture, scale):
    resized = cv2.resize(
        picture,
        None,
        fx=scale,
        fy=scale,
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC,
    )
    (found,), (usual,) = (
        [s for s in lens.analyze(p).signs if s.code == "pl60"] for p in (resized, picture)
    )
    assert np.allclose(np.divide(found.box, scale), usual.box, atol=6)


def test_a_sign_that_fills_the_frame_has_one_box(lens):
    near = draw_scene("sunny", [(1.5, 4, ["pl100"])], (1400, 1800))[380:700, 540:860]
    assert codes(lens.analyze(cv2.resize(near, (900, 900)))) == ["pl100"]


@pytest.mark.parametrize("limits", [range(5, 70, 5), range(70, 135, 5)])
def test_every_speed_limit_is_read(lens, limits):
    posts = [(-4.5 + n, 14, [f"pl{limit}"]) for n, limit in enumerate(limits)]
    signs = sorted(lens.analyze(draw_scene("cloudy", posts)).signs, key=lambda sign: sign.box)
    assert [sign.code for sign in signs] == [f"pl{limit}" for limit in limits]


def test_every_class_has_a_name_in_both_languages():
    for code in read_config(SHIPPED / "signs-fast").classes:
        assert code != sign_name(code) != sign_name(code, "zh") and "#" not in sign_name(code)
    assert sign_name("ph4.5") == "Height limit 4.5 m" and sign_name("my own") == "my own"


@given(st.integers(1, 900), st.integers(1, 500), st.integers(0, 3), st.booleans())
def test_geometry_holds_at_any_size_and_turn(lens, picture, width, height, turns, crop):
    part = picture[200 : 200 + height, -width:] if crop else cv2.resize(picture, (width, height))
    part = np.rot90(part, turns)
    scene = lens.analyze(part)
    assert scene.road.mask.shape == part.shape[:2] == (scene.height, scene.width)
    assert all(
        0 <= x1 < x2 <= scene.width and 0 <= y1 < y2 <= scene.height
        for x1, y1, x2, y2 in (s.box for s in scene.signs)
    )
    assert sum(scene.weather.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert scene.plot().size == (scene.width, scene.height) and scene.plot(panel=True).width >= 4


@given(st.lists(st.tuples(st.integers(0, 380), st.integers(0, 280)), max_size=12))
def test_labels_stay_inside_and_off_each_other(corners):
    taken = [(x, y, x + 20, y + 20) for x, y in corners]
    for box in taken[:]:
        if place := free_place(
            box, tag("Speed limit 50", 14, (255, 255, 255)), taken, (400, 300), 3
        ):
            taken.append(place)
    labels = taken[len(corners) :]
    assert len(labels) >= min(len(corners), 3)
    assert all(x1 >= 0 and y1 >= 0 and x2 <= 400 and y2 <= 300 for x1, y1, x2, y2 in labels)
    assert all(
        a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
        for a, b in combinations(labels, 2)
    )


def test_threads_each_get_their_own_result(lens, picture):
    parts = [np.ascontiguousarray(picture[20 * n :, 90 * n :]) for n in range(6)]
    alone = [lens.analyze(part).to_dict() for part in parts]
    with ThreadPoolExecutor(6) as pool:
        scenes = list(pool.map(lambda part: lens.analyze(part, heatmaps=True), parts))
    assert [scene.to_dict() for scene in scenes] == alone


def test_a_cut_is_caught_on_its_first_frame(lens, tmp_path):
    pictures = [cv2.resize(drawn_picture(name), (560, 350)) for name in ("sunny", "snowy")]
    clip = write_clip(tmp_path / "cut.mp4", [pictures[0]] * 7 + [pictures[1]] * 3, rate=25)
    assert [scene.weather.label for scene in lens.stream(clip)] == ["sunny"] * 7 + ["snowy"] * 3


def test_reused_masks_agree_with_fresh_ones(lens, drive):
    pairs = [
        (s.road.mask, lens.analyze(s.picture).road.mask) for s in list(lens.stream(drive))[::5]
    ]
    assert np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs]) >= 0.97


def test_leaving_a_stream_stops_its_threads(lens, drive):
    stream = lens.stream(drive)
    assert next(stream).time == 0
    stream.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("roadlens")]
