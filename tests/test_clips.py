import threading

import cv2
import numpy as np
import pytest
from helpers import write_clip

from roadlens import Lens, Scene, Sign
from roadlens.drawing import views
from roadlens.jobs.analyze import ClipJob
from roadlens.media.background import in_pairs
from roadlens.media.video import Clip
from roadlens.results import Road
from roadlens.video import analysis
from roadlens.video.analysis import ClipAnalysis
from roadlens.video.refresh import RefreshPolicy


def refreshes(creep):
    """How often a brightening clip gets a new mask, if the road's edge moves by `creep` rows."""
    policy, road, count = RefreshPolicy(), None, 0
    for frame in range(100):
        if policy.decide(np.full((90, 160, 3), 2 * frame, np.uint8), frame / 25).road:
            count += 1
            rows = np.arange(100.0, dtype=np.float32)[:, None] - 50.5 - creep * (count % 2)
            fresh = Road(np.tile(rows, 160), 160, 90)
            policy.compare(road or fresh, fresh)
            road = fresh
    return count


def test_masks_are_kept_for_longer_only_while_they_hold():
    assert refreshes(0) < 30 and refreshes(3) >= 48


def test_paired_jobs_run_at_once_and_keep_their_order():
    second_began = threading.Event()
    jobs = [lambda: second_began.wait(20), second_began.set, lambda: "last"]
    assert list(in_pairs(iter(jobs))) == [True, None, "last"]
    with pytest.raises(ZeroDivisionError):
        list(in_pairs(iter([lambda: 1 / 0])))


def passing(picture, count):
    """A small window that sweeps across the photo, so that its signs enter, rush by and leave."""
    return [
        cv2.resize(np.roll(picture, -38 * number, axis=1)[100:500, :760], None, fx=0.6, fy=0.6)
        for number in range(count)
    ]


def test_searching_fewer_frames_gives_the_signs_of_searching_all(picture, tmp_path, monkeypatch):
    lens, clip = (
        Lens(segmenter=None, weather=None),
        write_clip(tmp_path / "a.mp4", passing(picture, 24), 25),
    )
    reference = list(lens.stream(clip, every_frame=True))
    whole, detect = [], lens.detector.detect
    monkeypatch.setattr(
        lens.detector,
        "detect",
        lambda x, least: whole.append(x.shape[1:3] == (240, 456)) or detect(x, least),
    )
    found = list(lens.stream(clip))
    assert sum(whole) <= 12 and len(found) == 24
    pairs = [
        (sign, ours) for scene, ours in zip(reference, found, strict=True) for sign in scene.signs
    ]
    same = [any(np.allclose(sign.box, s.box, atol=5) for s in ours.signs) for sign, ours in pairs]
    assert len(same) > 20 and np.mean(same) > 0.9
    assert {s.code for scene in found for s in scene.signs} >= {"pl60", "pn"}


class Scripted(Lens):
    """Sees, in frame n of a clip that brightens by 3 levels a frame, the signs of `script[n]`."""

    def __init__(self, script):
        super().__init__(None, None, None)
        self.script = script

    def analyze_frames(self, pictures, *_):
        return [Scene(p, self.script[round(p.mean() / 3)], None, None) for p in pictures]


def labels_drawn(script, tmp_path, monkeypatch):
    drawn, tag = [], views.tag
    monkeypatch.setattr(views, "tag", lambda text, *rest: drawn.append(text) or tag(text, *rest))
    pictures = [np.full((240, 320, 3), 3 * number, np.uint8) for number in range(len(script))]
    clip = write_clip(
        tmp_path / "a.mp4", pictures, 25, setup=lambda s: s.cctx.options.update(qp="0")
    )
    record = ClipJob(Scripted(script), clip, tmp_path / "out", every_frame=True).run()
    listed = {f"{sign['track']} · {sign['name']}" for sign in record["signs"]}
    return {text for text in drawn if text[0].isdigit()}, listed


FLICKER = Sign("pn", 0.6, (10, 100, 110, 200))
APPROACH = [
    [Sign(code, 0.6 + n / 200, (200, 100, 220 + n // 2, 120 + n // 2))]
    for n, code in enumerate(["po"] * 20 + ["pl60"] * 3 + ["pl80"] * 30)
]


def test_the_video_and_the_panel_show_the_lists_signs_and_no_others(tmp_path, monkeypatch):
    drawn, listed = labels_drawn([[FLICKER], *APPROACH], tmp_path, monkeypatch)
    assert drawn - {"2"} == listed == {"2 · Speed limit 80"}


def test_a_name_that_is_not_known_in_time_is_left_off_the_label(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "HINDSIGHT_SECONDS", 0.2)
    drawn, listed = labels_drawn(APPROACH, tmp_path, monkeypatch)
    assert drawn == {"1", *listed}


def test_a_run_without_pictures_gives_the_same_tracks_and_weather(lens, drive):
    quick, full = ClipAnalysis(lens), ClipAnalysis(lens)
    with Clip(drive) as first, Clip(drive) as second:
        assert list(quick.run(first)) == [scene.time for scene, _ in full.reviewed(second)]
    assert quick.summary() | {"road": None} == full.summary() | {"road": None}
