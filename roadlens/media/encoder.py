"""H.264 and AAC in MP4, which every browser plays, with the source's timing and sound."""

import contextlib
from collections.abc import Generator
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from roadlens.media.frame import Frame, Pixels
from roadlens.media.sound import SAMPLE_RATE, sound
from roadlens.media.video import Clip, codec_threads

TICK = Fraction(1, 90_000)
X264 = {"preset": "ultrafast", "qp": "24"}  # a fixed step, since `crf` must analyse each frame
AAC = {"aac_coder": "fast"}


class Encoder:
    """Writes pictures of one size: RGB arrays, or frames from `Frame.canvas`."""

    def __init__(self, path: Path, rate: Fraction | int, sound_of: Clip | None = None) -> None:
        self._output = av.open(f"file:{path}", "w", "mp4", {"movflags": "+faststart"})
        self._video = self._output.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), X264
        )
        self._clip = sound_of
        self._sound: Generator[av.AudioFrame, None, None] | None = None
        self._next_sound: av.AudioFrame | None = None
        self._held: av.Packet | None = None
        self._last_tick = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._sound:
            self._sound.close()
        with contextlib.suppress(*([av.FFmpegError] if failure else [])):
            self._output.close()

    def _start(self, frame: av.VideoFrame) -> None:
        codec = self._video.cctx
        codec.height, codec.width = frame.height, frame.width
        codec.pix_fmt, codec.time_base, self._video.time_base = "yuv420p", TICK, TICK
        codec.colorspace, codec.color_range = frame.colorspace, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        codec.max_b_frames = 0  # so packets come out in order, each knowing the next one's time
        codec.thread_count = max(1, codec_threads() // 2)
        if self._clip:
            self._sound = sound(self._clip)
            self._next_sound = next(self._sound, None)
        if self._next_sound:
            self._audio = self._output.add_stream("aac", SAMPLE_RATE, AAC, layout="stereo")

    def write(self, picture: Pixels, time: float) -> None:
        frame = (picture if isinstance(picture, Frame) else Frame.from_rgb(picture)).video
        if self._last_tick < 0:
            self._start(frame)
        frame.pts = self._last_tick = max(round(time / TICK), self._last_tick + 1)
        frame.time_base = TICK
        self._encode(frame)
        self._sound_until(time)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            self._release(packet.pts or 0)
            self._held = packet

    def _release(self, next_tick: int) -> None:
        """Write the held packet, which lasts until the next begins."""
        if self._held is not None:
            self._held.duration = max(1, next_tick - (self._held.pts or 0))
            self._output.mux(self._held)

    def _sound_until(self, time: float) -> None:
        while self._sound and self._next_sound and (self._next_sound.time or 0) < time:
            self._output.mux(self._audio.encode(self._next_sound))
            self._next_sound = next(self._sound, None)

    def finish(self, duration: float) -> None:
        self._encode(None)
        self._release(round(duration / TICK))
        self._sound_until(duration)
        if self._output.streams.audio:
            self._output.mux(self._audio.encode(None))
