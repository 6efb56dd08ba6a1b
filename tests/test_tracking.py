import numpy as np
import pytest

from roadlens import Scene, Sign
from roadlens.video.tracking import Tracker

PICTURE = np.zeros((720, 1280, 3), np.uint8)


def sign(code, x, y=300, size=20, score=0.8):
    return Sign(code, score, (x, y, x + size, y + size))


def follow(frames, cuts=(), rate=25):
    tracker = Tracker()
    for number, signs in enumerate(frames):
        tracker.update(Scene(PICTURE, signs, None, None), number / rate, number in cuts)
    return tracker.tracks()


def test_a_small_fast_sign_that_never_overlaps_itself_is_one_sign():
    (track,) = follow([[sign("pl50", 100 + 45 * n + 2 * n * n)] for n in range(12)])
    assert (track.first, track.last, track.frames) == (0, 11 / 25, 12)


def test_signs_on_one_pole_keep_their_own_tracks():
    tracks = follow(
        [
            [sign("pl50", 100 + 30 * n), sign("pl50", 100 + 30 * n, 322)][:: (-1) ** n]
            for n in range(8)
        ]
    )
    assert [(track.frames, track.latest.box[1]) for track in tracks] == [(8, 300), (8, 322)]


def test_the_class_is_voted_and_clear_views_count_most():
    codes = ["po"] * 6 + ["pl60", "pl80", "pl80", "pl60", "pl80", "pl80"]
    (track,) = follow([[sign(code, 600 + n, size=14 + 2 * n)] for n, code in enumerate(codes)])
    assert track.code == "pl80" and track.sign.box[2] - track.sign.box[0] == 36


def test_a_few_doubtful_names_do_not_outvote_many_unknowns():
    seen = [("wo", 0.68)] * 12 + [("w36", 0.72), ("wo", 0.68), ("w36", 0.65)]
    (track,) = follow([[sign(code, 600, score=score)] for code, score in seen])
    assert track.code == "wo"


def test_a_flicker_is_dropped_but_a_clip_of_one_frame_keeps_its_signs():
    assert follow([[], [sign("pn", 9)], [], []]) == []
    assert len(follow([[sign("pn", 9)]])) == 1


def test_a_hidden_sign_returns_but_not_across_a_cut():
    frames = [[sign("ps", 500)]] * 5 + [[]] * 60 + [[sign("ps", 500)]] * 5
    assert len(follow(frames)) == 1
    assert len(follow(frames, cuts=[30])) == 2


@pytest.mark.parametrize("second", ["ps", "pl60"])
def test_a_sign_that_changes_in_its_place_is_two_signs(second):
    tracks = follow([[sign(code, 500, score=0.98)] for code in ["pl80"] * 12 + [second] * 8])
    assert [(track.code, track.frames) for track in tracks] == [("pl80", 12), (second, 8)]


def test_a_brief_misreading_is_not_a_second_sign():
    codes = ["pl80"] * 10 + ["pl60"] * 2 + ["pl80"] * 10
    assert [t.code for t in follow([[sign(code, 500, score=0.98)] for code in codes])] == ["pl80"]


def test_a_far_sign_is_read_again_as_it_comes_nearer():
    codes = ["pl60"] * 6 + ["pl80"] * 14
    frames = [[sign(code, 500, size=20 + n, score=0.95)] for n, code in enumerate(codes)]
    assert [track.code for track in follow(frames)] == ["pl80"]


@pytest.mark.parametrize("rate", [0.5, 1 / 60])
@pytest.mark.parametrize("score", [0.7, 0.98])
def test_a_motionless_sign_in_a_time_lapse_is_one_sign(rate, score):
    frames = [[sign("pn", 500, score=score)] * (n != 1) for n in range(10)]
    assert [track.frames for track in follow(frames, cuts=[4], rate=rate)] == [9]


def test_six_hundred_signs_keep_their_numbers():
    grid = [(40 * column, 35 * row) for column in range(30) for row in range(20)]
    tracks = follow([[sign("pn", x + n, y) for x, y in grid] for n in range(3)])
    assert [track.latest.box[:2] for track in tracks] == [(x + 2, y) for x, y in grid]
