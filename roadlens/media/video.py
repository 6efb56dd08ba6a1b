"""Any ordinary clip as a stream of upright RGB frames with their times."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, Self

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace, ColorTrc, VideoReformatter

from roadlens.errors import MediaError
from roadlens.media.photo import Picture, check_file
from zoo.runtime.machine import usable_cores

# Only containers that hold their own media: a playlist or concat script would open other files.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,h264,hevc"
MAX_SIDE = 8192
HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
UNSPECIFIED = 2


def codec_threads() -> int:
    """FFmpeg alone would count the host's cores, and each of its threads holds frames."""
    return min(max(1, usable_cores() // 2), 8)


def open_container(path: Path) -> InputContainer:
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    return av.open(f"file:{path.absolute()}", container_options=options, metadata_errors="ignore")


def has_video(path: Path) -> bool:
    try:
        with open_container(path) as container:
            return bool(_moving(container))
    except av.FFmpegError:
        return False


def _moving(container: InputContainer) -> list[av.VideoStream]:
    """The video tracks, without the cover pictures that sound files carry."""
    return [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]


class Clip:
    """An open video. `duration` is the header's, or None, until all frames have been read."""

    def __init__(self, path: Path, max_seconds: float | None = None) -> None:
        check_file(path)
        self.path, self.max_seconds = path, max_seconds
        try:
            self._container = open_container(path)
        except av.FFmpegError:
            with path.open("rb") as file:
                started = file.read(8)[4:] == b"ftyp"
            cause = "it is not a photo or a video in a format that RoadLens knows"
            raise MediaError(
                path.name, "it is cut off before its index" if started else cause
            ) from None
        try:
            self._read_header()
        except MediaError:
            self._container.close()
            raise
        self.start = 0.0  # the first frame's time in the file
        self.cut_off = False
        self._reformatter = VideoReformatter()
        self._tone_map: av.filter.Graph | None = None

    def _read_header(self) -> None:
        streams = self._container.streams
        moving = _moving(self._container)
        if not moving:
            raise MediaError(
                self.path.name, "it has only sound" if streams.audio else "it is empty"
            )
        self._stream = stream = moving[0]
        if stream.codec_context is None:
            raise MediaError(self.path.name, "its video codec is not one that RoadLens knows")
        if max(stream.width, stream.height) > MAX_SIDE:
            raise MediaError(
                self.path.name, f"its frames are over the limit of {MAX_SIDE} px a side"
            )
        stream.thread_type, stream.thread_count = "AUTO", codec_threads()
        self.queued = 1 if stream.width * stream.height > 3e6 else 2  # frames between two stages
        self.rate = stream.average_rate or stream.guessed_rate or 25
        self.duration: float | None = None
        if stream.duration and stream.time_base:
            self.duration = float(stream.duration * stream.time_base)
        elif stamp := stream.metadata.get("DURATION"):  # Matroska's, as hours:minutes:seconds
            self.duration = float(np.polyval([float(part) for part in stamp.split(":")], 60))
        elif self._container.duration:
            self.duration = self._container.duration / av.time_base
        self._check_length(self.duration or 0)

    def _check_length(self, seconds: float) -> None:
        if self.max_seconds and seconds > self.max_seconds + 0.5:
            limit = self.max_seconds
            said = f"{limit / 60:g} minutes" if limit >= 120 else f"{limit:g} seconds"
            raise MediaError(self.path.name, f"it is longer than the limit of {said}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """Every frame that can be decoded. A damaged packet costs only its own frames."""
        try:
            for packet in self._container.demux(self._stream):
                self.cut_off |= packet.is_corrupt
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    self.cut_off = True
        except av.FFmpegError:
            self.cut_off = True

    def frames(self) -> Generator[tuple[float, Picture], None, None]:
        """(seconds from the first frame, picture), all of one size."""
        time, step, size, matrix = None, float(1 / self.rate), None, None
        for frame in self._decoded():
            if time is None or size is None:
                self.start, time = frame.time or 0.0, 0.0
                stretch = self._stream.sample_aspect_ratio or 1
                size = min(max(1, round(frame.width * stretch)), MAX_SIDE), frame.height
                matrix = _display_matrix(frame)
            elif frame.pts is None or frame.time - self.start <= time:  # files joined end to end
                time += step
            else:
                time = frame.time - self.start
            if frame.duration and frame.time_base:
                step = float(frame.duration * frame.time_base)
            self._check_length(time)
            yield time, _upright(self._rgb(frame, size), matrix)
        if time is None:
            raise MediaError(self.path.name, "no frame of it can be decoded")
        self.cut_off |= self._ends_early(time + step)
        self.duration = time + step

    def _ends_early(self, seconds: float) -> bool:
        name, size = self._container.format.name, self.path.stat().st_size
        if name == "mpegts":  # no length in the header, but whole packets
            return bool(size % 188 and size % 192)
        promised = self._stream.frames / self.rate if name == "avi" else self.duration or 0
        return bool(promised - seconds > max(0.25, 3 / self.rate))

    def _rgb(self, frame: av.VideoFrame, size: tuple[int, int]) -> Picture:
        if frame.color_trc in HDR:
            frame = self._tone_mapped(frame)
        guessed = frame.colorspace == UNSPECIFIED and frame.height >= 720  # as players assume
        matrix = Colorspace.ITU709 if guessed else None
        rgb = self._reformatter.reformat(frame, *size, "rgb24", matrix, threads=1)
        return np.require(rgb.to_ndarray(), np.uint8, ["C", "W"])

    def _tone_mapped(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Through a filter, because `reformat` would clip the highlights and leave the sky white."""
        if self._tone_map is None:
            self._tone_map = graph = av.filter.Graph()
            graph.link_nodes(
                graph.add_buffer(self._stream),
                graph.add("scale", "out_transfer=bt709:out_primaries=bt709:intent=perceptual"),
                graph.add("format", "rgb24"),
                graph.add("buffersink"),
            ).configure()
        self._tone_map.vpush(frame)
        return self._tone_map.vpull()


def _display_matrix(frame: av.VideoFrame) -> np.ndarray | None:
    data = frame.side_data.get("DISPLAYMATRIX")
    return None if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]


def _upright(picture: Picture, matrix: np.ndarray | None) -> Picture:
    """The matrix sends a pixel (x, y) to (ax + cy, bx + dy): a quarter turn, a mirror, or both."""
    if matrix is None:
        return picture
    (a, b), (c, d) = matrix.tolist()
    turned: Any = picture
    if abs(b) > abs(a):
        turned, a, d = cv2.transpose(picture), c, b
    if a < 0 or d < 0:
        turned = cv2.flip(turned, -1 if a < 0 and d < 0 else int(a < 0))
    return turned
