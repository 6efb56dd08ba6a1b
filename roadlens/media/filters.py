"""From whatever a decoder gives to upright, progressive SDR frames, all of one size and format."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange, ColorTrc

from roadlens.media.frame import BT601, BT709, Frame

MAX_SIDE = 8192
HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
UNSPECIFIED, BT601_PAL = 2, 5  # matrices, as H.264 numbers them


class Layout(NamedTuple):
    """How a frame's pixels are stored."""

    width: int
    height: int
    format: str
    matrix: int
    range: int
    hdr: bool = False


def _layout(frame: av.VideoFrame) -> Layout:
    """Tags that are missing are filled in as players do."""
    if frame.colorspace == UNSPECIFIED:
        frame.colorspace = BT709 if frame.height >= 720 else BT601
    elif frame.colorspace == BT601_PAL:  # the same matrix under another number
        frame.colorspace = BT601
    name = frame.format.name
    if name.startswith("yuvj") or frame.format.is_rgb or frame.format.has_palette:
        frame.color_range = ColorRange.JPEG
    frame.color_range = frame.color_range or ColorRange.MPEG
    tags = frame.colorspace, frame.color_range, frame.color_trc in HDR
    return Layout(frame.width, frame.height, name, *tags)


def _usable(layout: Layout) -> bool:
    """Whether a `Frame` can hold it as it is."""
    plain = layout.format in ("yuv420p", "yuvj420p") and not layout.hdr
    return plain and layout.matrix in (BT601, BT709)


def _turns(frame: av.VideoFrame) -> list[str]:
    """The display matrix sends (x, y) to (ax + cy, bx + dy): a quarter turn, a mirror, or both."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return []
    (a, b), (c, d) = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].tolist()
    if abs(b) > abs(a):
        return [f"transpose={(c < 0) + 2 * (b < 0)}"]
    return ["hflip"] * (a < 0) + ["vflip", "copy"] * (d < 0)  # vflip alone stores rows backward


class Filters:
    """The first frame sets the size. Later ones of another shape are fitted between black bars."""

    def __init__(self, pixel_aspect: av.AVRational) -> None:
        self._pixel_aspect = pixel_aspect or 1
        self._target: Layout | None = None
        self._graph: Graph | None = None

    def apply(self, frames: Iterable[av.VideoFrame]) -> Iterator[Frame]:
        known, interlaced = None, False
        for frame in frames:
            interlaced |= frame.interlaced_frame
            if known != (layout := _layout(frame), interlaced):
                yield from self._push(None)
                known, self._graph = (layout, interlaced), None
                if steps := ["bwdif=send_frame:auto:interlaced"] * interlaced + self._steps(frame):
                    self._graph = _graph(layout, frame.time_base or av.AVRational(1, 1000), steps)
            yield from self._push(frame)
        yield from self._push(None)

    def _push(self, frame: av.VideoFrame | None) -> Iterator[Frame]:
        """None takes out the frame that deinterlacing holds back."""
        if self._graph:
            self._graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    yield Frame(self._graph.vpull())
        elif frame:
            yield Frame(frame)

    def _steps(self, frame: av.VideoFrame) -> list[str]:
        layout, turns = _layout(frame), _turns(frame)
        order = -1 if any(step.startswith("transpose") for step in turns) else 1
        stored = layout[:2][::order]
        wide = min(max(1, round(frame.width * self._pixel_aspect)), MAX_SIDE)
        width, height = (wide, frame.height)[::order]
        if self._target is None:
            colours = layout[3:5] if _usable(layout) else (BT709, ColorRange.MPEG)
            self._target = Layout(width, height, "yuv420p", *colours)
        target = self._target
        if _usable(layout) and stored == (width, height) == target[:2] and layout[3:] == target[3:]:
            return turns
        scale = min(target.width / width, target.height / height)
        fitted = max(1, round(width * scale)), max(1, round(height * scale))
        options = f"out_color_matrix={target.matrix}:out_range={int(target.range)}"
        if layout.hdr:  # a plain conversion would clip the highlights and leave the sky white
            options += ":out_transfer=bt709:out_primaries=bt709:intent=perceptual"
        steps = ["scale={}:{}:{}".format(*fitted[::order], options), "format=yuv420p", *turns]
        if fitted != target[:2]:  # padding needs even sides
            even = (side + side % 2 for side in target[:2])
            steps += ["pad={}:{}:-1:-1".format(*even), "crop={}:{}:0:0:exact=1".format(*target[:2])]
        return steps


def _graph(layout: Layout, time_base: av.AVRational, steps: list[str]) -> Graph:
    graph = Graph()
    graph.threads = 1  # FFmpeg would count the host's cores
    source = "buffer=video_size={}x{}:pix_fmt={}:colorspace={}:range={}".format(*layout)
    chain = (f"{source}:time_base={time_base}", *steps, "buffersink")
    graph.link_nodes(*(graph.add(*step.split("=", 1)) for step in chain)).configure()
    return graph
