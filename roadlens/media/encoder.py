"""H.264 and AAC in MP4, which every browser plays, with the source's timing and sound."""

import contextlib
from collections.abc import Generator
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from roadlens.media.photo import Picture
from roadlens.media.video import Clip, codec_threads, open_container

TICK = Fraction(1, 90_000)
X264 = {"preset": "ultrafast", "qp": "24"}  # a fixed step, since `crf` must analyse each frame
BT601 = 6  # the matrix of OpenCV's conversion, as H.264 numbers it
SAMPLE_RATE = 48_000


def _sound(clip: Clip) -> Generator[av.AudioFrame, None, None]:
    """The clip's sound on the frames' clock, with silence in its gaps, as far as it is whole."""
    with open_container(clip.path) as source, contextlib.suppress(av.FFmpegError):
        streams = [stream for stream in source.streams.audio if stream.codec_context]
        graph = None
        for frame in source.decode(streams[0]) if streams else ():
            if graph is None:
                graph = av.filter.Graph()
                graph.link_nodes(
                    graph.add_abuffer(streams[0]),
                    graph.add("asetpts", f"PTS-({clip.start:f})/TB"),
                    graph.add("aresample", f"{SAMPLE_RATE}:async=1:first_pts=0"),
                    graph.add("aformat", "sample_fmts=fltp:channel_layouts=stereo"),
                    graph.add("abuffersink"),
                ).configure()
            graph.push(frame)
            with contextlib.suppress(av.BlockingIOError):
                while True:
                    yield graph.pull()  # type: ignore[misc]


class Encoder:
    """Writes pictures of one size. An odd side gains one pixel, as H.264 needs."""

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

    def _start(self, picture: Picture) -> None:
        codec = self._video.codec_context
        codec.height, codec.width = picture.shape[:2]
        codec.pix_fmt, codec.time_base, self._video.time_base = "yuv420p", TICK, TICK
        codec.colorspace, codec.color_range = BT601, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        codec.max_b_frames = (
            0  # so that packets come out in order, each knowing the next one's time
        )
        codec.thread_count = 1 if picture.size < 7e6 else codec_threads()
        if self._clip:
            self._sound = _sound(self._clip)
            self._next_sound = next(self._sound, None)
        if self._next_sound:
            self._audio = self._output.add_stream("aac", SAMPLE_RATE, layout="stereo")

    def write(self, picture: Picture, time: float) -> None:
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # type: ignore[assignment]
        if self._last_tick < 0:
            self._start(picture)
        planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")  # type: ignore[arg-type]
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
