"""The one pipeline: photos and clips in, scenes out."""

import io
import math
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from roadlens.errors import MediaError, RoadLensError
from roadlens.inference import MIN_SCORE, Models
from roadlens.media.photo import PhotoSource, read_photo
from roadlens.results import Scene

if TYPE_CHECKING:
    from roadlens.media.live import Frames

__all__ = ["MIN_SCORE", "Lens", "analyze"]
ClipSource = str | os.PathLike[str] | int | Iterable[PhotoSource]
ITERATOR_FPS = 25


class Lens(Models):
    """Three models on one device. Each is a shipped id, a folder, `owner/repo@revision` or None.

    Models load once per process, so a second Lens costs nothing. A Lens is safe to share between
    threads.
    """

    @overload
    def __call__(self, photo: PhotoSource, heatmaps: bool = ..., bgr: bool = ...) -> Scene: ...
    @overload
    def __call__(self, photo: list[Any], heatmaps: bool = ..., bgr: bool = ...) -> list[Scene]: ...
    def __call__(self, photo: Any, heatmaps: bool = False, bgr: bool = False) -> Any:
        """The scene of a photo, or a list of scenes for a list of photos."""
        if isinstance(photo, list | tuple | Iterator) and not hasattr(photo, "read"):
            return [self.analyze(each, heatmaps, bgr) for each in photo]
        return self.analyze(photo, heatmaps, bgr)

    def analyze(self, photo: PhotoSource, heatmaps: bool = False, bgr: bool = False) -> Scene:
        """A path, bytes, a binary file, a PIL image, or an array: RGB or, from OpenCV, `bgr`."""
        source = os.fsdecode(photo) if isinstance(photo, str | os.PathLike) else None
        scene = replace(self.analyze_frames([read_photo(photo, bgr)])[0], source=source)
        return self.explain(scene) if heatmaps else scene

    def stream(
        self,
        source: ClipSource,
        fps: float | None = None,
        *,
        heatmaps: bool = False,
        bgr: bool = False,
        every_frame: bool = False,
    ) -> Generator[Scene, None, None]:
        """A scene for each frame, with signs tracked and the weather smoothed.

        `source` is a video's path, a camera's number, an RTSP or HTTP address, or an iterable of
        photos. A live source drops frames rather than fall behind. `fps` is the rate at which an
        iterable's frames were taken or, for the others, the most frames a second to analyse.
        """
        # Photos need neither PyAV nor SciPy, which are slow to import.
        from roadlens.media import live
        from roadlens.media.video import Clip, one_in_each
        from roadlens.video.analysis import ClipAnalysis

        if fps is not None and not (
            isinstance(fps, int | float | np.number | Fraction) and 0 < fps < math.inf
        ):
            raise RoadLensError(f"The frame rate is a number above 0, not {fps!r}.")
        analysis = ClipAnalysis(self, heatmaps, every_frame)
        if isinstance(source, str | os.PathLike) and not live.is_address(source):
            with Clip(Path(os.fsdecode(source))) as clip:
                yield from analysis.scenes(clip, os.fsdecode(source), fps or 0)
            return
        name, frames = _frames(source, fps, bgr)
        with closing(frames):
            for frame in one_in_each(1 / fps if fps and name else 0, frames):
                yield replace(next(analysis.follow([frame])), source=name)

    def explain(self, scene: Scene) -> Scene:
        """The scene with every heatmap that these models can give."""
        from roadlens.explain.heatmaps import sign_heatmap, weather_heatmaps

        maps = weather_heatmaps(self.weather, scene) | sign_heatmap(self.detector, scene)
        return replace(scene, heatmaps=maps)


def _frames(source: Any, fps: float | None, bgr: bool) -> tuple[str | None, "Frames"]:
    """The name and the timed frames of any source but a file."""
    from roadlens.media import live

    if live.is_address(source):
        return live.public_name(source), live.from_address(source)
    if (
        isinstance(source, int | np.integer)
        and not isinstance(source, bool)
        and 0 <= int(source) < 100
    ):
        return f"camera {source}", live.from_camera(int(source))
    one_picture = isinstance(source, np.ndarray) and source.ndim < 4
    if one_picture or isinstance(source, bytes | io.IOBase) or not isinstance(source, Iterable):
        kinds = "a path, a camera's number from 0, an address, or an iterable of frames"
        raise MediaError(f"a value of type {type(source).__name__}", f"a stream is {kinds}")
    rate = fps or ITERATOR_FPS
    return None, ((count / rate, read_photo(each, bgr)) for count, each in enumerate(source))


def analyze(photo: Any, heatmaps: bool = False, bgr: bool = False) -> Any:
    """A photo, or a list of them, through the default models."""
    return Lens()(photo, heatmaps, bgr)
