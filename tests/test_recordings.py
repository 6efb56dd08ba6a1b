"""Recordings whose clock, shape, sound or tracks are out of the ordinary."""

import io
import shutil
import subprocess

import av
import numpy as np
import pytest
from helpers import distance, quadrants, write_clip
from PIL import Image
from test_video import UPRIGHT, read, through

from roadlens.media.inputs import is_photo
from roadlens.media.sound import sound
from roadlens.media.video import Clip

PICTURE = "-f lavfi -i testsrc=64x48:r=10:d={}"
TONE = "-f lavfi -i sine=d={}"


def ffmpeg(path, options):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    subprocess.run(["ffmpeg", "-v", "error", *options.split(), path], check=True)
    return path


def joined(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def loud(path):
    """Whether each tenth of a second has sound."""
    with av.open(path) as result:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in result.decode(audio=0)])
    return np.abs(samples[: len(samples) // 4800 * 4800]).reshape(-1, 4800).mean(1) > 0.02


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts", "flv"])
def test_a_clock_that_starts_at_an_hour(tmp_path, suffix):
    options = f"{PICTURE.format(1)} {TONE.format(1)} -c:v libx264 -c:a aac -output_ts_offset 3600"
    path = ffmpeg(tmp_path / f"a.{suffix}", options)
    assert len(read(path, max_seconds=2)[0]) == 10
    record, output = through(path)
    assert record["duration"] == pytest.approx(1, abs=0.01) and "warning" not in record
    assert loud(output)[:9].all()


@pytest.mark.parametrize("offsets", [(0, 0, 0), (0, 1200, 2400), (1200, 0, 1200)])
def test_joined_parts_add_up_with_all_their_sound(tmp_path, offsets):
    """Each part is silent for its first half."""
    parts = [
        write_clip(
            tmp_path / f"{n}.ts", [UPRIGHT] * 20, beep=1, options={"output_ts_offset": str(s)}
        )
        for n, s in enumerate(offsets)
    ]
    path = joined(tmp_path / "all.ts", *parts)
    assert read(path, max_seconds=7)[0] == pytest.approx(np.arange(60) / 10, abs=0.001)
    record, output = through(path)
    assert record["duration"] == pytest.approx(6, abs=0.01) and "warning" not in record
    heard = loud(output)[:60].reshape(3, 20)
    assert heard[:, 11:19].all() and not heard[:, 1:9].any()


def test_sound_that_jumps_an_hour_follows_on(tmp_path):
    jump = "-af asetpts=PTS+gte(T\\,1)*3600/TB -c:a aac"
    path = ffmpeg(tmp_path / "a.mkv", f"{PICTURE.format(2)} {TONE.format(2)} {jump}")
    with Clip(path) as clip:
        next(clip.frames())
        assert sum(frame.samples for frame in sound(clip)) == pytest.approx(96_000, abs=4800)
    assert loud(through(path)[1])[:19].all()


@pytest.mark.parametrize("rates", [(48000, 16000), (16000, 48000)])
def test_stereo_to_mono_and_landscape_to_portrait(tmp_path, rates):
    kinds = {"a.ts": ("96x64", 2, rates[0]), "b.ts": ("64x96", 1, rates[1])}
    source = f"-f lavfi -i color=white:{{}}:r=10:d=1 {TONE.format(1)} -c:v libx264 -c:a aac"
    parts = [
        ffmpeg(tmp_path / name, f"{source} -ac {{}} -ar {{}}".format(*k))
        for name, k in kinds.items()
    ]
    record, output = through(joined(tmp_path / "both.ts", *parts))
    assert record["frames"] == 20 and loud(output)[:19].all()
    first, *_, last = (picture[:, :, 1] > 128 for picture in read(output)[1])
    assert first.all() and last.any(1).all() and last.any(0).sum() == pytest.approx(43, abs=2)


def test_the_default_video_track_is_taken_and_the_other_named(tmp_path):
    tracks = "-f lavfi -i color=red:64x48:d=0.2 -f lavfi -i color=blue:32x32:d=0.2 -map 0 -map 1"
    path = ffmpeg(tmp_path / "a.mkv", f"{tracks} -disposition:v:0 0 -disposition:v:1 default")
    record = through(path)[0]
    assert record["width"] == 32 and "more than one video track" in record["warning"]


@pytest.mark.parametrize("name", ["a.mjpeg", "a.jpg", "a"])
def test_bare_motion_jpeg_is_a_clip_but_a_photo_with_a_hidden_copy_is_not(tmp_path, name):
    plain, tagged, exif = io.BytesIO(), io.BytesIO(), Image.Exif()
    exif[0x010F] = "Phone"
    Image.fromarray(UPRIGHT).save(plain, "JPEG")
    Image.fromarray(UPRIGHT).save(tagged, "JPEG", exif=exif)
    (tmp_path / name).write_bytes(plain.getvalue() * 3)
    assert not is_photo(tmp_path / name) and through(tmp_path / name)[0]["frames"] == 3
    assert distance(read(tmp_path / name)[1][2], UPRIGHT) < 7
    (tmp_path / name).write_bytes(tagged.getvalue() + plain.getvalue())
    assert is_photo(tmp_path / name)


def test_interlaced_motion_is_not_combed(tmp_path):
    bar = "-f lavfi -i color=black:160x96:r=50:d=0.4,geq=255*lt(abs(X-20-6*N)\\,10):128:128"
    path = ffmpeg(tmp_path / "a.mts", f"{bar} -vf interlace=lowpass=0 -c:v libx264 -flags +ildct")
    times, pictures, _ = read(path)
    assert times == pytest.approx(np.arange(10) / 25, abs=0.001)
    assert max(distance(picture[::2], picture[1::2]) for picture in pictures[1:-1]) < 3


@pytest.mark.parametrize(
    ("size", "tags"),
    [
        ("64x48", "-colorspace bt709 -vf scale=out_color_matrix=bt709 -pix_fmt yuv420p"),
        ("64x48", "-pix_fmt yuvj420p"),
        ("64x48", "-pix_fmt yuv444p10le"),
        ("64x48", "-colorspace bt2020nc -vf scale=out_color_matrix=bt2020 -pix_fmt yuv420p"),
        ("64x720", "-vf scale=out_color_matrix=bt709 -pix_fmt yuv420p"),
    ],
)
def test_colours_survive_every_matrix_and_range(tmp_path, size, tags):
    picture = quadrants(*map(int, size.split("x")))
    Image.fromarray(picture).save(tmp_path / "a.png")
    path = ffmpeg(tmp_path / "a.mkv", f"-i {tmp_path / 'a.png'} {tags} -c:v libx264 -qp 4")
    with Clip(path) as clip:
        _, frame = next(clip.decoded())
    assert distance(np.asarray(frame), picture) < 4
    assert distance(frame[3:21, 35:60], picture[3:21, 35:60]) < 3
    assert distance(read(through(path)[1])[1][0], picture) < 6
    canvas = frame.canvas()
    canvas[5:16, 7:20] = np.full((11, 13, 3), (0, 90, 250), np.uint8)
    assert np.abs(np.asarray(canvas)[10, 12] - np.array([0, 90, 250])).max() < 6


def test_real_dashcam_files(shared, tmp_path):
    for name, frames in {"novatek.TS": 300, "juscar.TS": 133, "gopro-hero5.mp4": 48}.items():
        record, output = through(shutil.copy(shared / "dashcams" / name, tmp_path / name))
        assert record["frames"] == frames and len(loud(output)) >= 10 * record["duration"] - 2
