"""`roadlens survey`, as its users run it."""

import json
import os
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest
from browsing import chromium, needs_chromium
from footage import NOON, retagged, table, write_gpx, write_photo
from helpers import quadrants, run, write_clip
from PIL import Image
from PIL.ExifTags import GPS

from roadlens.jobs.survey import findings, job, report
from roadlens.jobs.survey.metadata import Metadata, has_exiftool
from roadlens.jobs.survey.places import Whereabouts
from roadlens.jobs.survey.report.timeline import strips
from roadlens.jobs.survey.tables import Tables
from zoo.store.sources import SHIPPED

ODD_NAME = "=<img src=x onerror=alert(1)>&.jpg"
OUTPUTS = ("signs.csv", "weather.csv", "signs.geojson", "report.html")
OPTIONS = ("--clock-offset", "+02:00", "--every", 2)


@pytest.fixture(scope="module")
def card(tmp_path_factory, drive, picture):
    """A dashcam clip on local time with its track, two photos, and a broken file."""
    folder = tmp_path_factory.mktemp("card")
    retagged(drive, folder / "drive.mp4", creation_time="2024-05-01T14:00:00Z")
    write_gpx(folder / "drive.gpx")
    place = {
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLatitude: (48.0, 0.0, 18.0),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (11.0, 0.0, 9.0),
    }
    write_photo(folder / ODD_NAME, picture, gps=place)
    write_photo(folder / "nowhere.jpg", picture)
    (folder / "broken.mp4").write_text("not a clip")
    return folder


@pytest.fixture(scope="module")
def surveyed(card, tmp_path_factory):
    out = tmp_path_factory.mktemp("survey")
    return out, run("survey", card, "--out", out, *OPTIONS)


@pytest.fixture
def photos(tmp_path, picture):
    (tmp_path / "in").mkdir()
    for name in "abc":
        write_photo(tmp_path / "in" / f"{name}.jpg", picture)
    return tmp_path / "in"


@pytest.fixture
def examined(monkeypatch):
    """The names of the files that reach the models."""
    names = []

    def examine(lens, path, *rest):
        names.append(path.name)
        return findings.examine(lens, path, *rest)

    monkeypatch.setattr(job, "examine", examine)
    return names


def contents(out):
    paths = [*(out / name for name in OUTPUTS[:3]), *(out / "crops").iterdir()]
    return {path.name: path.read_bytes() for path in paths}


def test_it_lists_the_same_signs_as_analyze(card, surveyed, tmp_path):
    records = map(json.loads, run("analyze", card, "--out", tmp_path, "--json").stdout.splitlines())
    expected = [
        (record["source"], str(sign.get("time", "")), sign["code"], sign["name"], sign["score"])
        for record in records
        for sign in record.get("signs", [])
    ]
    rows = table(surveyed[0] / "signs.csv")
    listed = [(r["source"], r["time"], r["code"], r["name"], float(r["score"])) for r in rows]
    assert listed == expected and len({row["source"] for row in rows}) == 3
    assert len({row["crop"] for row in rows}) == len(rows)
    assert all(Image.open(surveyed[0] / row["crop"]).size == (96, 96) for row in rows)


def test_each_row_has_its_time_and_place(surveyed):
    signs, weather = (table(surveyed[0] / name) for name in ("signs.csv", "weather.csv"))
    shared = ["source", "time", "clock", "latitude", "longitude"]
    assert list(signs[0]) == [*shared, "code", "name", "score", "crop"]
    assert list(weather[0]) == [*shared, "label", "light"]
    assert [row["time"] and round(float(row["time"])) for row in weather] == ["", 0, 2, ""]
    for row in signs + weather:
        if row["source"].endswith("drive.mp4"):
            time = float(row["time"])
            assert row["clock"] == (NOON + timedelta(seconds=time)).isoformat("T", "milliseconds")
            assert float(row["latitude"]) == pytest.approx(48 + time / 1000, abs=1e-7)
        else:
            place = ("48.005", "11.0025") if ODD_NAME in row["source"] else ("", "")
            assert (row["clock"], row["latitude"], row["longitude"]) == ("", *place)
    features = json.loads((surveyed[0] / "signs.geojson").read_text())["features"]
    assert [f["geometry"] and f["geometry"]["coordinates"] for f in features] == [
        [float(r["longitude"]), float(r["latitude"])] if r["latitude"] else None for r in signs
    ]


def test_a_broken_file_is_reported_and_the_rest_go_on(surveyed):
    out, result = surveyed
    assert result.exit_code == 1 and "broken.mp4" in result.stderr and "[4/4]" in result.stdout
    assert "Cannot read broken.mp4" in (out / "report.html").read_text()
    assert {path.name for path in out.iterdir()} == {*OUTPUTS, "crops", ".survey.sqlite"}


@needs_chromium
def test_the_report_alone_and_offline(surveyed, tmp_path):
    alone = shutil.copy(surveyed[0] / "report.html", tmp_path)
    requests, errors = [], []
    with chromium() as browser:
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(f"file://{alone}")
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert widths == [96] * len(table(surveyed[0] / "signs.csv"))
        page.locator("figure", has_text=ODD_NAME).first.click()
        details = page.locator("#details")
        assert ODD_NAME in details.inner_text() and "48.005, 11.0025" in details.inner_text()
        page.locator("canvas").click(position={"x": 600, "y": 3})
        assert details.is_hidden()
        page.locator("canvas").click()  # the chosen sign is in the middle
        assert "48.005, 11.0025" in details.inner_text()
        assert page.locator(".strip").count() == 2
    assert not errors and [url for url in requests if url[:5] != "data:"] == [f"file://{alone}"]


def test_a_new_offset_moves_the_rows_without_the_models(card, surveyed, tmp_path, examined):
    out = shutil.copytree(surveyed[0], tmp_path / "out")
    result = run("survey", card, "--out", out)
    assert examined == ["broken.mp4"] and "The track does not cover it" in result.stderr
    assert {row["latitude"] for row in table(out / "signs.csv") if row["time"]} == {""}
    assert "The track does not cover it" in (out / "report.html").read_text()
    run("survey", card, "--out", out, *OPTIONS)
    assert contents(out) == contents(surveyed[0])


def test_a_rerun_does_only_what_changed(photos, examined, tmp_path):
    out = photos / "survey"  # its crops are not footage
    weather = shutil.copytree(SHIPPED / "rsfn", tmp_path / "own")

    def rerun(*options):
        examined.clear()
        assert run("survey", photos, photos / "a.jpg", "--out", out, *options).exit_code == 0
        return sorted(examined)

    assert rerun() == ["a.jpg", "b.jpg", "c.jpg"]
    before = contents(out)
    assert rerun("--weather", weather) == [] and contents(out) == before
    write_photo(photos / "b.jpg", quadrants())
    shutil.copy(photos / "a.jpg", photos / "d.jpg")
    (out / "crops" / "mine.jpg").write_text("the user's")
    assert rerun() == ["b.jpg", "d.jpg"]
    rows = table(out / "signs.csv")
    assert {row["source"][-5:] for row in rows} == {"a.jpg", "c.jpg", "d.jpg"}
    crops = {f"crops/{path.name}" for path in (out / "crops").iterdir()}
    assert crops == {"crops/mine.jpg", *(row["crop"] for row in rows)}
    (weather / "config.json").write_text((weather / "config.json").read_text() + "\n")
    assert len(rerun("--weather", weather)) == 4
    assert len(rerun("--weather", weather, "--min-score", 0.6)) == 4
    assert len(rerun("--weather", weather, "--min-score", 0.6, "--every-frame")) == 4


def test_files_that_are_gone_are_left_out_but_not_forgotten(photos, tmp_path):
    out = tmp_path / "out"
    run("survey", photos, "--out", out)
    before = contents(out)
    (photos / "c.jpg").unlink()
    assert "--keep" in run("survey", photos, "--out", out).stderr
    assert len(table(out / "weather.csv")) == 2
    run("survey", photos, "--out", out, "--keep")
    assert contents(out) == before
    with pytest.raises(job.RoadLensError, match="does not exist"):
        run("survey", tmp_path / "unmounted", "--out", out)
    assert contents(out) == before


def test_it_goes_on_after_kill_9(photos, drive, tmp_path, examined):
    shutil.copy(drive, photos / "b.mp4")
    out = tmp_path / "out"
    command = [sys.executable, "-m", "roadlens", "survey", photos, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("[2/4]") for line in process.stdout)
        process.kill()
    run("survey", photos, "--out", out)
    assert examined and not {"a.jpg", "b.jpg"} & set(examined)
    run("survey", photos, "--out", tmp_path / "whole")
    assert contents(out) == contents(tmp_path / "whole")


def test_it_overwrites_nothing_else_and_runs_once_at_a_time(photos, tmp_path):
    (tmp_path / "signs.csv").write_text("mine")
    with pytest.raises(job.RoadLensError, match="not from a survey"):
        run("survey", photos, "--out", tmp_path)
    with job.open_survey(tmp_path / "out"), pytest.raises(job.RoadLensError, match="Another"):
        run("survey", photos, "--out", tmp_path / "out")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_any_file_name_stays_text(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(photos)
    monkeypatch.setattr(report, "MOST_CROPS", 1)
    (photos / "a.jpg").rename(os.fsdecode(b"caf\xe9.jpg"))
    (photos / "b.jpg").rename("=1+1.jpg")
    (photos / os.fsdecode(b"\xff.jpg")).touch()
    assert run("survey", ".", "--out", tmp_path / "out").exit_code == 1
    sources = [row["source"] for row in table(tmp_path / "out" / "weather.csv")]
    assert sources == ["'=1+1.jpg", "c.jpg", "caf\\udce9.jpg"]
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count("<figure") == 1 and "The sheet shows 1 of them" in page


def test_the_weather_strip_shows_changes_and_leaves_gaps_empty(tmp_path):
    log = {0: "sunny", 10: "sunny", 20: "rainy", 30: "rainy", 600: "dry"}
    with job.open_survey(tmp_path) as store:
        tables = Tables(store.database, tmp_path, every=5)
        for minute, label in log.items():
            reading = findings.Reading(None, label, "night" if label == "dry" else "day")
            found = findings.Findings(signs=[], readings=[reading], metadata=Metadata())
            tables.add(f"camera/{minute}.jpg", found, Whereabouts(NOON + timedelta(minutes=minute)))
        (strip,) = strips(tables)
        report.write_report(tables)
    assert [(span.label, strip.when(span)) for span in strip.spans] == [
        ("sunny", "12:00:00 to 12:20:00"),
        ("rainy", "12:20:00 to 12:40:00"),
        ("dry", "22:00:00 to 22:10:00"),
    ]
    assert 'data-weather="dry" class="night"' in (tmp_path / "report.html").read_text()


def test_previews_beside_their_clips_are_left_out(tmp_path):
    names = ["DJI_0001.LRF", "DJI_0001.MP4", "GL010042.LRV", "GL010043.LRV", "GX010042.MP4"]
    for name in names:
        write_clip(tmp_path / name, [quadrants()] * 2, format="mp4")
    listed = [path.name for path in job.footage([tmp_path])]
    assert listed == ["DJI_0001.MP4", "GL010043.LRV", "GX010042.MP4"]


@pytest.mark.skipif(not has_exiftool(), reason="ExifTool is not on PATH")
def test_exiftool_installed_later_places_the_clip(shared, tmp_path, monkeypatch, examined):
    arguments = "survey", shared / "dashcams" / "gopro-hero5.mp4", "--out", tmp_path
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        assert "ExifTool" in run(*arguments).stderr
    assert table(tmp_path / "weather.csv")[0]["latitude"] == ""
    assert run(*arguments).stderr == "" and len(examined) == 1
    assert table(tmp_path / "weather.csv")[0]["latitude"] == "33.1264969"
