import csv
import errno
import io
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import quadrants, run, write_clip
from PIL import Image

from roadlens.cli import console
from roadlens.media.outputs import outputs, write_csv
from zoo.store.sources import SHIPPED


def analyze(*arguments):
    result = run("analyze", *arguments, "--json")
    return [json.loads(line) for line in result.stdout.splitlines()], result


def test_a_photos_record_and_files(photo, tmp_path):
    (record,), result = analyze(photo, "--out", tmp_path, "--heatmaps")
    assert result.exit_code == 0 and (record["width"], record["height"]) == (1120, 700)
    assert {sign["name"] for sign in record["signs"]} == {"Speed limit 60", "No stopping"}
    assert list(record["weather"]["probabilities"]) == [
        "sunny",
        "cloudy",
        "rainy",
        "foggy",
        "snowy",
    ]
    mask = np.asarray(Image.open(record["files"]["road_mask"]))
    assert mask.shape == (700, 1120) and (mask == 255).mean() == pytest.approx(
        record["road"]["fraction"], abs=1e-3
    )
    assert json.loads(Path(record["files"]["json"]).read_text()) == record
    assert (
        sorted(map(str, tmp_path.iterdir())) == sorted(record["files"].values())
        and len(record["files"]) == 6
    )


@pytest.mark.parametrize("options", [[], ["--heatmaps"]])
def test_a_clip_lists_each_sign_once(drive, tmp_path, options):
    (record,), _ = analyze(drive, "--out", tmp_path, *options)
    assert [sign["code"] for sign in record["signs"]] == ["pl80", "pn", "pl50"]
    assert (record["frames"], record["duration"], record["weather"]["label"]) == (60, 4, "sunny")
    with av.open(record["files"]["video"]) as result:
        assert (result.streams.video[0].frames, result.streams.video[0].cctx.width) == (
            60,
            800 if options else 640,
        )
    with open(record["files"]["csv"], encoding="utf-8-sig") as file:
        assert [row["code"] for row in csv.DictReader(file)] == ["pl80", "pn", "pl50"]


def test_nothing_is_overwritten(photo, tmp_path):
    inputs = [tmp_path / name for name in ("a/x.jpg", "b/x.jpg", "x.jpg", "x.panel.jpg")]
    for path in inputs:
        path.parent.mkdir(exist_ok=True)
        shutil.copy(photo, path)
    first, second = analyze(tmp_path, "--out", tmp_path)[0], analyze(tmp_path, "--out", tmp_path)[0]
    assert [r["source"] for r in first] == [r["source"] for r in second] == list(map(str, inputs))
    assert len({record["files"]["panel"] for record in first + second}) == 8
    assert all(path.read_bytes() == photo.read_bytes() for path in inputs)


def test_a_failed_input_does_not_stop_the_others(photo, tmp_path):
    (tmp_path / "notes.jpg").write_text("hello")
    (tmp_path / "nothing").mkdir()
    bad = [tmp_path / name for name in ("notes.jpg", "gone.mp4", "nothing")]
    records, result = analyze(*bad, photo, "--out", tmp_path / "out")
    assert result.exit_code == 1 and records[-1]["signs"] and "Traceback" not in result.stderr
    for path, record in zip(bad, records, strict=False):
        assert set(record) == {"source", "error"} and path.name in record["error"]


def test_results_carry_no_metadata(picture, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[1], exif[0x010F] = "N", "SecretCam"
    Image.fromarray(picture).save(tmp_path / "a.jpg", exif=exif, comment="SecretCam")
    write_clip(
        tmp_path / "b.mp4",
        [quadrants()],
        setup=lambda s: s.container.metadata.update(title="SecretCam"),
    )
    records, _ = analyze(tmp_path / "a.jpg", tmp_path / "b.mp4", "--out", tmp_path / "out")
    assert not any(b"SecretCam" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert not Image.open(records[0]["files"]["panel"]).getexif()


def test_names_stay_text(photo, tmp_path):
    write_csv(tmp_path / "a.csv", ["name", "x"], [["=1+1", -3], [" @cmd", 0]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split("\n")[1:3] == ["'=1+1,-3", "' @cmd,0"]
    shutil.copy(photo, tmp_path / "\x1b[31m[red].jpg")
    printed = run("analyze", tmp_path, "--out", tmp_path / "out").stdout
    assert "\x1b" not in printed and "[red].jpg" in printed


def test_options_choose_models_and_threshold(photo, tmp_path):
    options = "--detector", SHIPPED / "signs-fast", "--segmenter", "none", "--weather", "none"
    (record,), _ = analyze(photo, "--out", tmp_path, *options, "--min-score", 1)
    assert (record["signs"], record["road"], record["weather"]) == ([], None, None)


def test_a_full_disk_leaves_nothing_behind(photo, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    (record,), _ = analyze(photo, "--out", tmp_path)
    assert "the disk is full" in record["error"] and not list(tmp_path.iterdir())


def test_ctrl_c_leaves_nothing_behind(picture, tmp_path):
    clip, out = (
        write_clip(tmp_path / "long.mp4", [picture[:200, :320].copy()] * 1500),
        tmp_path / "out",
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "roadlens", "analyze", clip, "--out", out],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not list(out.glob(".partial-*/*.mp4")):
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0 and not list(out.iterdir())


def test_frames_are_sampled_thinned_and_sorted(tmp_path):
    from roadlens.examples.drawn import drawn_picture

    pictures = [drawn_picture(name)[::2, ::2].copy() for name in ("sunny", "snowy")]
    clip = write_clip(tmp_path / "cam.mp4", [pictures[0]] * 5 + [pictures[1]] * 5, rate=1)
    assert run("frames", clip, "--out", tmp_path / "set", "--every", 2).exit_code == 0
    saved = sorted(
        path.relative_to(tmp_path / "set").as_posix() for path in tmp_path.rglob("*.jpg")
    )
    assert saved == ["snowy/cam_00h00m06.000s.jpg", "sunny/cam_00h00m00.000s.jpg"]


def test_even_an_unforeseen_error_costs_only_its_own_input(photo, tmp_path, monkeypatch):
    monkeypatch.setattr(av, "open", lambda *_, **__: [][0])
    (tmp_path / "a.ts").write_text("x")
    (tmp_path / "notes.txt").touch()
    shutil.copy(photo, tmp_path / "b.jpg")
    (bad, good), result = analyze(tmp_path, "--out", tmp_path / "out")
    assert "IndexError" in bad["error"] and good["signs"] and result.exit_code == 1
    assert "neither photos nor videos: 1." in result.stderr


def test_a_chinese_name_on_a_cp1252_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    console.say("é路.jpg")
    assert sys.stdout.buffer.getvalue().strip() == b"\xe9\\u8def.jpg"


def test_a_killed_runs_files_are_removed_and_a_running_ones_kept(tmp_path):
    code = (
        "import sys, pathlib; from roadlens.media.outputs import outputs\n"
        "with outputs(pathlib.Path(sys.argv[1]), 'a') as files:\n"
        "    files.file('video').touch(); print(flush=True); input()"
    )
    command, pipes = [sys.executable, "-c", code, tmp_path], {"stdin": -1, "stdout": -1}
    with subprocess.Popen(command, **pipes) as killed:
        killed.stdout.readline()
        with subprocess.Popen(command, **pipes) as running:
            running.stdout.readline()
            assert len(list(tmp_path.glob(".partial-*"))) == 2
            killed.kill()
            killed.wait()
            with outputs(tmp_path, "b"):
                pass
            assert len(list(tmp_path.glob(".partial-*"))) == 1
            running.communicate(b"\n")
    assert running.returncode == 0 and not list(tmp_path.iterdir())
