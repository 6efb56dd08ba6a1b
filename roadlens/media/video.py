"""Any ordinary clip as a stream of upright frames with their times."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer

from roadlens.errors import MediaError
from roadlens.media.clock import Clock, Part, find_parts
from roadlens.media.filters import MAX_SIDE, Filters
from roadlens.media.frame import Frame
from roadlens.media.photo import Picture, check_file
from zoo.runtime.machine import usable_cores

# Only containers that hold their own media: a playlist or concat script would open other files.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,h264,hevc,mjpeg,mpjpeg"
JOINABLE = ("mpegts", "mpeg")  # they have no index, so `cat` can join them


def codec_threads() -> int:
    """FFmpeg alone would count the host's cores, and each of its threads holds frames."""
    return min(usable_cores(), max(2, usable_cores() // 2), 8)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def open_container(path: Path) -> InputContainer:
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    bare = "mjpeg" if _head(path).startswith(b"\xff\xd8") else None  # FFmpeg would go by the name
    address = f"file:{path.absolute()}"
    return av.open(address, "r", bare, container_options=options)


def has_video(path: Path) -> bool:
    try:
        with open_container(path) as container:
            return bool(_moving(container))
    except av.FFmpegError:
        return False


def _moving(container: InputContainer) -> list[av.VideoStream]:
    """The video tracks, without the cover pictures that sound files carry."""
    return [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]


def default_stream[Stream: (av.VideoStream, av.AudioStream)](streams: Sequence[Stream]) -> Stream:
    """The one that a player would choose."""
    return next((s for s in streams if s.disposition & s.disposition.default), streams[0])


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The default video track, ready to decode."""
    if not _moving(container):
        raise MediaError(name, "it has only sound" if container.streams.audio else "it is empty")
    stream = default_stream(_moving(container))
    if stream.cctx is None:
        raise MediaError(name, "its video codec is not one that RoadLens knows")
    if max(stream.cctx.width, stream.cctx.height) > MAX_SIDE:
        raise MediaError(name, f"its frames are over the limit of {MAX_SIDE} px a side")
    stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", codec_threads()
    return stream


class Decoder:
    """All that can be read of one stream. A damaged packet costs only its own frames."""

    def __init__(self, stream: av.VideoStream | av.AudioStream) -> None:
        self.stream: Any = stream
        self.error: av.FFmpegError | None = None  # what ended the reading early
        self.failed = False  # some packet could not be decoded
        self.corrupt = 0  # packets that follow a break in a transport stream, or that end early

    def packets(self) -> Iterator[av.Packet]:
        try:
            for packet in self.stream.container.demux(self.stream):
                if packet.size:
                    self.corrupt += packet.is_corrupt
                    yield packet
                elif packet.dts is None:  # the end; past it, PyAV trips over streams that came late
                    return
        except av.FFmpegError as error:
            self.error, self.failed = error, True

    def frames(self) -> Iterator[Any]:
        for packet in self.packets():
            if packet.pos is None and self.stream.type == "audio":
                packet.pts = packet.dts = None  # guessed, and wrongly once the sample rate changes
            yield from self._decode(packet)
        yield from self._decode(None)

    def _decode(self, packet: av.Packet | None) -> list[Any]:
        try:
            frames: list[Any] = self.stream.decode(packet)
        except av.FFmpegError:
            self.failed = True
            return []
        for frame in frames:
            frame.time_base = self.stream.time_base
        return frames


def one_in_each[Item](
    seconds: float, frames: Iterable[tuple[float, Item]]
) -> Iterator[tuple[float, Item]]:
    """The first frame of each interval of this length. With 0, every frame."""
    last = -1
    for time, frame in frames:
        if not seconds or last < (last := math.floor((time + 1e-3) / seconds)):
            yield time, frame


class Clip:
    """An open video. `duration` is the header's, or None, until all frames have been read."""

    def __init__(self, path: Path, max_seconds: float | None = None) -> None:
        check_file(path)
        self.path, self.max_seconds = path, max_seconds
        try:
            self._container = open_container(path)
        except av.FFmpegError:
            cause = "it is not a photo or a video in a format that RoadLens knows"
            if _head(path)[4:] == b"ftyp":
                cause = "it is cut off before its index"
            raise MediaError(path.name, cause) from None
        try:
            self._read_header()
        except BaseException:
            self._container.close()
            raise
        self.start = 0.0  # the first frame's time in the file
        self.cut_off = False

    def _read_header(self) -> None:
        self._stream = stream = video_stream(self._container, self.path.name)
        self.format: str = self._container.format.name
        self.metadata: dict[str, str] = stream.metadata | self._container.metadata
        self.other_tracks = len(_moving(self._container)) - 1
        rate = stream.average_rate or stream.guessed_rate or 25
        self.rate = Fraction(rate.numerator, rate.denominator)
        self.parts = (self.format in JOINABLE and self._scan()) or [self._whole()]
        length = sum(part.end - part.start for part in self.parts)
        self.duration = length if length < math.inf else None
        self._check_length(self.duration or 0)

    def _scan(self) -> list[Part]:
        """Such a file's header says nothing reliable, so its packets are read, but not decoded."""
        tick, step = float(self._stream.time_base or 0), float(1 / self.rate)
        with open_container(self.path) as container:
            return find_parts(
                (p.dts * tick, p.pts * tick, (p.duration or 0) * tick or step)
                for p in Decoder(video_stream(container, self.path.name)).packets()
                if p.dts is not None and p.pts is not None
            )

    def _whole(self) -> Part:
        stream, tick = self._stream, float(self._stream.time_base or 0)
        start = (stream.start_time or 0) * tick
        if stream.duration:
            return Part(start, start + stream.duration * tick)
        stated = (self._container.duration or math.inf) / av.time_base
        if stamp := stream.metadata.get("DURATION"):  # Matroska's, as hours:minutes:seconds
            stated = float(np.polyval([float(part) for part in stamp.split(":")], 60))
        return Part(start, stated if stated > start else start + stated)  # an end, or a length

    def _check_length(self, seconds: float) -> None:
        if self.max_seconds and seconds > self.max_seconds + 0.5:
            limit = self.max_seconds
            said = f"{limit / 60:g} minutes" if limit >= 120 else f"{limit:g} seconds"
            raise MediaError(self.path.name, f"it is longer than the limit of {said}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def frames(self, every: float = 0) -> Generator[tuple[float, Picture], None, None]:
        """(seconds from the first frame, RGB picture), all of one size: each, or one in `every` seconds."""
        for time, frame in self.decoded(every):
            yield time, np.asarray(frame)

    def decoded(self, every: float = 0) -> Generator[tuple[float, Frame], None, None]:
        """The same, still in YUV."""
        yield from one_in_each(every, self._timed())

    def _timed(self) -> Iterator[tuple[float, Frame]]:
        decoder, clock = Decoder(self._stream), Clock(self.parts)
        time, step = None, float(1 / self.rate)
        for frame in Filters(self._stream.sample_aspect_ratio).apply(decoder.frames()):
            video, before = frame.video, step
            if video.duration and video.time_base:
                step = float(video.duration * video.time_base)
            placed = clock.place(video.time, step)
            if time is None:
                self.start, time = placed, 0.0
            else:  # some AVI files number their frames out of order
                time = placed - self.start if placed - self.start > time else time + before
            self._check_length(time)
            yield time, frame
        if time is None:
            raise MediaError(self.path.name, "no frame of it can be decoded")
        joins = len(self.parts) - 1  # each is a break too
        self.cut_off |= decoder.failed or decoder.corrupt > joins or self._ends_early(time + step)
        self.duration = time + step

    def _ends_early(self, seconds: float) -> bool:
        if self.format == "mpegts":  # no length in the header, but whole packets
            size = self.path.stat().st_size
            return bool(size % 188 and size % 192)
        promised = self._stream.frames / self.rate if self.format == "avi" else self.duration or 0
        return bool(promised - seconds > max(0.25, float(3 / self.rate)))
