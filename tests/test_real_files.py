"""Real photos, clips and format samples, where the project's data is at hand."""

import hashlib

import numpy as np
from helpers import distance, run

from roadlens.examples.real import SOURCES
from roadlens.media.photo import read_photo


def test_it_reads_the_50(lens, shared):
    assert [sign.code for sign in lens.analyze(shared / "examples/sign50.png").signs] == ["pl50"]


def test_the_highway_is_sunny_and_the_mask_lies_on_the_road(lens, shared):
    for scene in lens.stream(shared / "video/dashcam_sunny_highway_us.mp4"):
        mask = scene.road.mask
        assert (
            scene.weather.label == "sunny"
            and mask[420:, 300:700].mean() > 0.98
            and not mask[:280].any()
        )


def test_indoor_pictures_get_no_weather_and_no_road(lens, shared):
    scenes = [lens.analyze(path) for path in sorted((shared / "not-road/val").iterdir())]
    assert np.mean([scene.weather.label is None for scene in scenes]) > 0.8
    assert np.mean([scene.road.fraction for scene in scenes]) < 0.01


def test_every_format_sample_goes_through(shared, tmp_path):
    files = sorted(path for path in (shared / "formats").rglob("*") if path.is_file())
    result = run(
        "analyze",
        *files,
        "--out",
        tmp_path,
        "--json",
        "--detector",
        "none",
        "--weather",
        "none",
        "--segmenter",
        "none",
    )
    assert len(result.stdout.splitlines()) == len(files)
    assert result.stderr.splitlines() == ["Cannot read sample_audio_only.mp4: it has only sound."]
    upright, *others = map(read_photo, sorted((shared / "formats/exif-orientation").iterdir()))
    assert all(distance(upright, other) < 8 for other in others)


def test_example_checksums_are_those_of_the_real_files(shared):
    for source in SOURCES:
        (path,) = [*shared.glob(f"examples/{source.file}"), *shared.glob(f"video/{source.file}")]
        assert hashlib.sha256(path.read_bytes()).hexdigest() == source.sha256
