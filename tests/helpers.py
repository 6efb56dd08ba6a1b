"""Files and servers that the tests make for themselves."""

import contextlib
import threading
from fractions import Fraction
from http.server import ThreadingHTTPServer
from pathlib import Path

import av
import numpy as np
from typer.testing import CliRunner

from roadlens.cli import app

ROOT = Path(__file__).parents[1]


def run(*arguments):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )


def quadrants(width=64, height=48):
    """Red, green, blue and white corners: every turn and mirror looks different."""
    picture = np.full((height, width, 3), 230, np.uint8)
    picture[: height // 2, : width // 2] = 200, 40, 40
    picture[: height // 2, width // 2 :] = 40, 180, 60
    picture[height // 2 :, : width // 2] = 40, 60, 200
    return picture


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def write_clip(
    path,
    pictures,
    rate=10,
    times=None,
    codec="libx264",
    pixels="yuv420p",
    beep=None,
    setup=None,
    **options,
):
    """`beep` adds sound: silence, with a tone from that second on."""
    with av.open(str(path), "w", **options) as output:
        stream = output.add_stream(codec, rate=Fraction(rate).limit_denominator(1001))
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        if times:
            stream.cctx.time_base = Fraction(1, 1000)
        if setup:
            setup(stream)
        sound = beep is not None and output.add_stream(
            "libopus" if "vp" in codec else "aac", 48000, layout="mono"
        )
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            if times:
                frame.pts, frame.time_base = round(1000 * times[number]), Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if sound:
            clock = np.arange(round(48000 * len(pictures) / rate)) / 48000
            wave = (0.5 * np.sin(2765 * clock) * (clock >= beep)).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = 48000, 0, Fraction(1, 48000)
            output.mux([*sound.encode(frame), *sound.encode()])
    return path


@contextlib.contextmanager
def on_loopback(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
