from fractions import Fraction

import av
import numpy as np
import pytest
from footage import retagged
from helpers import distance, quadrants, write_clip
from PIL import Image

from roadlens import Lens, MediaError
from roadlens.jobs.analyze import ClipJob
from roadlens.media.inputs import is_photo
from roadlens.media.video import Clip

UPRIGHT = quadrants()


def read(path, **options):
    with Clip(path, **options) as clip:
        times, pictures = zip(*clip.frames(), strict=True)
    return list(times), pictures, clip


def through(path):
    """The main job with no model on, so that only the media's path is tested."""
    record = ClipJob(Lens(None, None, None), path, path.parent / "out").run()
    return record, path.parent / record["files"]["video"]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.MOV", "libx264"),
        ("a.avi", "mpeg4"),
        ("行车 记录.mkv", "libx264"),
        ("a.webm", "libvpx"),
        ("a.ts", "libx264"),
    ],
)
def test_containers_keep_frames_length_and_colours(tmp_path, name, codec):
    record, output = through(write_clip(tmp_path / name, [UPRIGHT] * 12, codec=codec))
    times, pictures, _ = read(output)
    assert record["frames"] == len(pictures) == 12 and "warning" not in record
    assert record["duration"] == pytest.approx(1.2, abs=0.01) and times[0] == 0
    assert distance(pictures[-1], UPRIGHT) < 7
    with av.open(output) as result:
        assert (result.streams.video[0].cctx.codec.name, result.streams.video[0].cctx.pix_fmt) == (
            "h264",
            "yuv420p",
        )


@pytest.mark.parametrize("rate", [30000 / 1001, 211.22, 1])
@pytest.mark.parametrize("count", [1, 9])
def test_the_output_is_as_long_as_the_input(tmp_path, rate, count):
    with av.open(through(write_clip(tmp_path / "a.mp4", [UPRIGHT] * count, rate))[1]) as result:
        assert result.streams.video[0].frames == count
        assert result.duration / 1e6 == pytest.approx(count / rate, abs=0.002)


def test_a_variable_rate_keeps_its_times(tmp_path):
    times = [0, 0.03, 0.06, 0.5, 0.52, 1.4]
    output = through(write_clip(tmp_path / "a.mkv", [UPRIGHT] * 6, times=times))[1]
    assert read(output)[0] == pytest.approx(times, abs=0.001)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.webm", "libvpx")]
)
def test_sound_stays_in_step(tmp_path, name, codec):
    output = through(write_clip(tmp_path / name, [UPRIGHT] * 20, codec=codec, beep=1.0))[1]
    with av.open(output) as result:
        frames = list(result.decode(audio=0))
    loud = np.flatnonzero(np.abs(np.concatenate([f.to_ndarray()[0] for f in frames])) > 0.1)
    assert frames[0].time + loud[0] / 48000 == pytest.approx(1.0, abs=0.03)
    assert loud[-1] / 48000 == pytest.approx(2.0, abs=0.06)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_reflection_tags(tmp_path, turns, mirrored):
    """The tag says: turn anticlockwise, then mirror."""
    stored = np.rot90(UPRIGHT[:, ::-1] if mirrored else UPRIGHT, -turns).copy()
    path = write_clip(
        tmp_path / "a.mp4",
        [stored],
        setup=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored),
    )
    assert distance(read(path)[1][0], UPRIGHT) < 6


def test_odd_sizes_and_wide_pixels(tmp_path):
    record, output = through(write_clip(tmp_path / "odd.webm", [quadrants(65, 49)], codec="libvpx"))
    assert (record["width"], record["height"]) == (65, 49) and read(output)[1][0].shape == (
        50,
        66,
        3,
    )

    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    assert (
        distance(
            read(write_clip(tmp_path / "a.mp4", [quadrants(32, 48)], setup=widen))[1][0], UPRIGHT
        )
        < 9
    )


@pytest.mark.parametrize(
    ("transfer", "white", "red"), [(18, 191, (180, 68, 33)), (16, 148, (136, 83, 56))]
)
def test_hdr_is_neither_washed_out_nor_clipped(tmp_path, transfer, white, red):
    """HLG and PQ signals for paper white and a pure Rec. 709 red, by ITU-R BT.2408."""
    picture = np.full((48, 64, 3), white, np.uint8)
    picture[:, 32:] = red
    picture[:16, :32] = white + 35  # a highlight, such as the sky
    with av.open(tmp_path / "a.mp4", "w") as output:
        stream = output.add_stream("libx264", 10, width=64, height=48, pix_fmt="yuv420p10le")
        codec = stream.cctx
        codec.color_trc, codec.color_primaries, codec.colorspace = transfer, 9, 9
        luma = picture @ (0.2627, 0.678, 0.0593) / 255
        u, v = (
            (picture[::2, ::2, c] / 255 - luma[::2, ::2]) / k for c, k in ((2, 1.8814), (0, 1.4746))
        )
        frame = av.VideoFrame(64, 48, "yuv420p10le")
        for plane, values in zip(
            frame.planes, (64 + 876 * luma, 512 + 896 * u, 512 + 896 * v), strict=True
        ):
            rows = np.frombuffer(plane, np.uint16).reshape(len(values), -1)
            rows[:, : values.shape[1]] = values
        output.mux([*stream.encode(frame), *stream.encode()])
    shown = read(tmp_path / "a.mp4")[1][0]
    assert 150 < shown[32, 8].min() < shown[6, 8].min() - 15  # and the highlight is not clipped
    assert shown[24, 56, 0] > 3 * int(shown[24, 56, 1:].max())  # untouched, it is under 2.7


def test_a_browser_recording_has_no_duration(tmp_path):
    path = write_clip(tmp_path / "a.webm", [UPRIGHT] * 30, codec="libvpx", options={"live": "1"})
    with Clip(path) as clip:
        assert clip.duration is None
    assert through(path)[0]["duration"] == pytest.approx(3, abs=0.01)
    with pytest.raises(MediaError, match="longer than the limit of 1 seconds"):
        read(path, max_seconds=1)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    plain = write_clip(tmp_path / "plain.mp4", [quadrants()] * 5)
    path = retagged(plain, tmp_path / "tagged.mp4", title="Sud-Ost")
    path.write_bytes(path.read_bytes().replace(b"Sud-Ost", "Süd-Ost".encode("latin-1")))
    with Clip(path) as clip:
        assert clip.metadata["title"].endswith("d-Ost")
        assert len(list(clip.frames())) == 5


def test_an_animated_gif_is_a_clip(tmp_path):
    frames = [Image.fromarray(np.roll(UPRIGHT, 4 * n, 1)) for n in range(5)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=200)
    record = through(tmp_path / "a.gif")[0]
    assert not is_photo(tmp_path / "a.gif") and (record["frames"], record["duration"]) == (5, 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.ts", {}), ("a.mkv", {}), ("a.avi", {}), ("a.mp4", {"movflags": "faststart"})],
)
def test_a_cut_off_recording_gives_what_it_has_and_says_so(tmp_path, name, options):
    noise = list(np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8))
    path = write_clip(tmp_path / name, noise, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 376 * 188 + 7])
    record = through(path)[0]
    assert 5 < record["frames"] < 35 and "cut off" in record["warning"]


def test_refusals(tmp_path):
    whole = write_clip(tmp_path / "whole.mp4", [UPRIGHT] * 40)
    with av.open(tmp_path / "sound.mp4", "w") as output:
        stream, frame = (
            output.add_stream("aac", 8000),
            av.AudioFrame.from_ndarray(np.zeros((2, 4000), np.float32), "fltp"),
        )
        frame.sample_rate = 8000
        output.mux([*stream.encode(frame), *stream.encode()])
    (tmp_path / "noindex.mp4").write_bytes(whole.read_bytes()[:600])
    (tmp_path / "concat.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    write_clip(tmp_path / "part.ts", [UPRIGHT] * 5)
    (tmp_path / "list.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n#EXT-X-ENDLIST\n"
    )
    causes = {"sound.mp4": "only sound", "noindex.mp4": "before its index"}
    for name, cause in (
        causes | dict.fromkeys(["concat.mp4", "list.m3u8"], "not a photo or a video")
    ).items():
        with pytest.raises(MediaError, match=cause):
            Clip(tmp_path / name)
    with pytest.raises(MediaError, match="longer than"):
        Clip(whole, max_seconds=2)
