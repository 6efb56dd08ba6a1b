"""What the server answers for a state, without a browser."""

import ast
import asyncio
import base64
import csv
import re
import shutil
import threading
import time

import cv2
import numpy as np
import pytest
from helpers import ROOT, quadrants, write_clip
from PIL import Image

from roadlens import RoadLensError, Scene, Sign, Weather
from roadlens.media.outputs import write_csv
from roadlens.web import page
from roadlens.web.services import clips
from roadlens.web.services.host import Host
from roadlens.web.services.photos import Findings
from roadlens.web.services.shelf import Shelf
from roadlens.web.settings import Settings
from roadlens.web.tabs import inside_ablations, inside_signs, video
from roadlens.web.views import answers
from roadlens.web.views.state import VIEWS, State
from roadlens.words import WORDS, translated
from zoo.catalogue import catalogue
from zoo.store import hub

SUNNY = "example:drawn-sunny.jpg"
CLASSES = ("sunny", "cloudy", "rainy", "foggy", "snowy")
CHINESE = re.compile("[\u4e00-\u9fff]")


@pytest.fixture(scope="module")
def host():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", "")
        host = Host(Settings(device="cpu"))
        yield host
        host.close()


def ask(host, name, **state):
    return asyncio.run(page.answer(host, {"name": name, "state": {"visitor": "al"} | state}))


def uploaded(host, path):
    return str(shutil.copy(path, host.storage.new_folder("al")))


def text(html, language="en"):
    return re.sub(rf'<span lang="(?!{language}).*?</span>|<.*?>', "", html)


def pictures(html):
    found = re.findall(r"base64,([^\"]+)", html)
    return [cv2.imdecode(np.frombuffer(base64.b64decode(b), np.uint8), 1) for b in found]


def until(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("it never happened")


def test_a_view_follows_every_field_that_it_reads(host):
    """A field that it read and did not follow would leave it stale."""
    read = set()

    class Watched(State):
        def __getattribute__(self, name):
            read.add(name)
            return super().__getattribute__(name)

    state = Watched(**page.first_state(host).model_dump() | {"fog": 0.1})
    for view in (view for view in VIEWS.values() if view.follows):
        read.clear()
        view.handler(host, state)
        fields = read & {*State.model_fields} - {"visitor", "repeat", "subject"}
        assert fields <= {*view.follows} <= {*State.model_fields}, view.name


@pytest.mark.parametrize(
    "state", [{"models": "signs-fast"}, {"threshold": 7}, {"mask": "01"}, {"photo": "example:../a"}]
)
def test_a_visitor_can_choose_only_what_is_offered(host, state):
    assert ask(host, "photo-results", **{"photo": SUNNY} | state).problem


def test_a_large_photo_has_the_same_signs_on_every_tab_and_takes_no_more_disk(
    host, picture, tmp_path
):
    large = np.full((1024, 2048, 3), 128, np.uint8)
    large[:350, :560] = cv2.resize(picture, (560, 350), interpolation=cv2.INTER_AREA)
    Image.fromarray(large).save(tmp_path / "large.png")
    state = {"photo": uploaded(host, tmp_path / "large.png"), "threshold": 0.1}
    state |= {"first_model": "signs-fast", "second_model": "signs-fast"}
    before = {*host.storage.root.rglob("*")}
    on_photo, in_lab, in_zoo = (
        re.findall(r"<small>(.*?)</small>", ask(host, name, **state).html)
        for name in ("photo-results", "lab-results", "compared")
    )
    assert on_photo and in_lab == in_zoo == 2 * on_photo
    assert ask(host, "download", subject="panel", **state).data["name"] == "large.panel.jpg"
    assert {*host.storage.root.rglob("*")} == before


def test_the_lab_and_inside_say_when_they_shrink(host, monkeypatch):
    monkeypatch.setattr(inside_signs, "LONGEST", 560)
    assert "shrunk to 560 px" in text(
        ask(host, "inside-signs", photo="example:drawn-snowy.jpg").html
    )
    monkeypatch.setattr(page.lab, "LONGEST", 560)
    assert "shrunk to 560 px" in text(ask(host, "lab-results", photo=SUNNY, rain=0.5).html)
    assert "shrunk" not in ask(host, "lab-results", photo=SUNNY).html


def test_night_and_doubt_are_put_in_words():
    night = Weather(dict(zip(CLASSES, (0.5, 0.45, 0.05, 0, 0), strict=True)), night=0.9)
    assert text(answers.verdict(night)) == "Dry · Night"
    assert text(answers.verdict(night), "zh") == "无雨雪 · 夜间"
    assert text(answers.weather_bars(night)) == "Dry95%Rainy5%Foggy0%Snowy0%"
    assert all(name in text(video.timeline([(0, night)], 1)) for name in ("Dry", "Night"))
    torn = Weather(dict(zip(CLASSES, (0.3, 0.3, 0.4, 0, 0), strict=True)), night=0.1)
    assert text(answers.verdict(torn)) == "Unsure, perhaps Rainy · Day"
    assert "not sure" in text(answers.weather_bars(torn))


def test_an_ablation_is_drawn_with_its_spread(tmp_path, monkeypatch):
    header, row = ["variant", "measure", "mean", "low", "high"], ["rsfn", "F", 0.8, 0.75, 0.9]
    write_csv(tmp_path / "ablation-weather.csv", header, [row, ["rsfn", "other", 0.1, 0, 0.2]])
    monkeypatch.setattr(inside_ablations, "RESULTS", tmp_path)
    chart = inside_ablations.ablation("weather", {"F": "measure-roads"})
    assert re.findall('style="(.*?)"', chart) == ["--p:80.0%;--low:75.0%;--high:90.0%"]


@pytest.mark.parametrize(("study", "count"), [("weather", 4 * 4), ("detector", 5 * 5)])
def test_the_manual_has_the_ablation_that_the_page_draws(study, count):
    manual = (ROOT / "docs/papers.md").read_text(encoding="utf-8")
    with (inside_ablations.RESULTS / f"ablation-{study}.csv").open(encoding="utf-8-sig") as file:
        _, *rows = csv.reader(file)
    assert len(rows) == count
    for variant, _, *spread in rows:
        line = re.search(rf"\(`{variant}`\) \|.*", manual)[0]
        assert "{:.3f} ({:.3f} to {:.3f})".format(*map(float, spread)) in line


def test_a_flat_gate_looks_flat_and_is_called_flat():
    study = inside_signs.Study(np.zeros((320, 480, 3), np.uint8), None, None, None)
    ramp = np.linspace(0, 1, 2400).reshape(40, 60)
    flat, lively = (inside_signs.spatial_gate(study, gate) for gate in (0.97 + 0.03 * ramp, ramp))
    assert "almost the same everywhere, 0.97 to 1.00" in flat and "almost" not in lively
    assert pictures(flat)[0][..., 1].min() > 220 and pictures(lively)[0][..., 1].min() < 20


def test_a_wrong_class_has_heatmaps_too(host):
    html = ask(host, "inside-weather", photo=SUNNY, label="snowy").html
    heat = pictures(html)[2].astype(int)
    assert "speaks against Snowy" in text(html) and (heat[..., 0] - heat[..., 2]).max() > 60


def test_a_third_clip_is_told_that_it_waits_and_its_upload_does_not_expire(
    host, tmp_path, monkeypatch
):
    clip, free = (
        uploaded(host, write_clip(tmp_path / "a.mp4", [quadrants()] * 3)),
        threading.Event(),
    )
    state = {"clip": clip, "clip_layout": "overlay"}
    for _ in range(2):
        host.workers.submit("clip", free.wait)
    try:
        for place, visitor in enumerate(("bo", "al"), 1):
            waiting = [ask(host, "video-results", visitor=visitor, **state) for _ in range(2)]
            assert f"number {place} in the queue" in text(waiting[1].html)
        with monkeypatch.context() as patch:
            patch.setattr(host.storage, "keep_seconds", 0)
            host.storage.sweep()
    finally:
        free.set()
    until(lambda: "<video" in ask(host, "video-results", **state).html)
    too_late = ask(host, "video-results", stopped=True, **state)
    assert "<video" in too_late.html and too_late.changes == {"stopped": False}
    assert ask(host, "video-results", models="papers", **state).again


def test_a_clip_whose_visitor_has_left_stops(host, drive, monkeypatch):
    run = host.clips.start("al", drive, host.lenses.free("fast"))
    until(lambda: run.started)
    monkeypatch.setattr(clips, "ABANDONED_SECONDS", 0)
    assert run.future.result() is None
    until(lambda: not run.job.folder.exists())


def test_a_clip_that_fails_before_its_run_is_set_up_still_says_why(host, tmp_path, monkeypatch):
    def finished_at_once(*job, submit=host.workers.submit):
        future = submit(*job)
        future.exception()
        return future

    monkeypatch.setattr(host.workers, "submit", finished_at_once)
    (tmp_path / "a.mp4").touch()
    run = host.clips.start("al", tmp_path / "a.mp4", host.lenses.free("fast"))
    with pytest.raises(RoadLensError, match="the file is empty"):
        run.future.result()
    until(lambda: not run.job.folder.exists())


def test_the_hub_is_asked_only_at_the_start(host, monkeypatch, tmp_path):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    detr, pulled = "facebook/detr-resnet-50", {}
    monkeypatch.setattr(hub, "cached", pulled.get)
    monkeypatch.setattr(hub, "download", lambda name: pulled.setdefault(name, tmp_path))
    assert detr in ask(host, "cards").html and detr not in ask(host, "model-menus").html
    assert ask(host, "compared", photo=SUNNY, first_model=detr).problem and not pulled
    Shelf(Settings(pull=detr), host.lenses)
    assert [*pulled] == [detr] and detr in ask(host, "model-menus").html
    Shelf(Settings(pull="all"), host.lenses)
    assert all(model.folder for model in host.shelf.models().values())
    with pytest.raises(RoadLensError, match="not detr"):
        Shelf(Settings(pull="detr"), host.lenses)


def test_class_names_stay_text(picture):
    name = "<img src=x onerror=alert(1)>{0}"
    scene = Scene(picture, [Sign(name, 0.9, (5, 5, 50, 50))], None, Weather({name: 1.0}))
    html = answers.scene_signs(scene, Findings.of(scene).crops) + answers.summary(scene)
    html += answers.task_figure("weather", scene, State(), "weather", name)
    assert "&lt;img src=x" in html and "<img src=x" not in html
    assert text(answers.summary(scene)).startswith("Objects 1")  # it is no traffic sign


def test_errors_show_no_folder():
    error = RoadLensError("Cannot write the results of a.jpg to /tmp/page/5f: the disk is full.")
    assert (
        page.without_folders(error) == "Cannot write the results of a.jpg to 5f: the disk is full."
    )


def test_every_cause_of_an_unreadable_file_has_its_chinese():
    never_an_uploads = "its shape|a photo is|it is not open"
    for path in (ROOT / "roadlens/media" / name for name in ("photo.py", "video.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "MediaError":
                cause = node.args[1]
                parts = getattr(cause, "values", [cause])
                english = "".join(p.value if isinstance(p, ast.Constant) else "7" for p in parts)
                if english != "7" and not re.match(never_an_uploads, english):
                    assert translated(english, "zh") != english
    said = translated("Cannot read Fog: it is longer than the limit of 15 minutes.", "zh")
    assert said == "无法读取 Fog：时长超过了 15 分钟的上限。"  # noqa: RUF001


def test_every_word_and_every_line_of_a_card_has_its_chinese():
    for english, chinese in WORDS.values():
        assert sorted(re.findall("{.*?}", english)) == sorted(re.findall("{.*?}", chinese))
    abouts = [entry.config.about for entry in catalogue()]
    lines = {line for a in abouts for line in (a.summary, a.terms, *a.failures, *a.credits)}
    assert [line for line in lines if not CHINESE.search(translated(line, "zh"))] == []
