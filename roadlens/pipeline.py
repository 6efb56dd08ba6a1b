"""The one pipeline: photos and clips in, scenes out."""

import os
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from roadlens.inference import MIN_SCORE, Models
from roadlens.media.photo import PhotoSource, read_photo
from roadlens.results import Scene

__all__ = ["MIN_SCORE", "Lens", "analyze"]


class Lens(Models):
    """Three models on one device. Each is a shipped id, a folder, `owner/repo@revision` or None.

    Models load once per process, so a second Lens costs nothing. A Lens is safe to share between
    threads.
    """

    def analyze(self, photo: PhotoSource, heatmaps: bool = False) -> Scene:
        """A path, a PIL image or an RGB array."""
        source = os.fspath(photo) if isinstance(photo, str | os.PathLike) else None
        scene = replace(self.analyze_frames([read_photo(photo)])[0], source=source)
        return self.explain(scene) if heatmaps else scene

    def stream(
        self, clip: str | os.PathLike[str], heatmaps: bool = False
    ) -> Generator[Scene, None, None]:
        """A scene for every frame of a video, with signs tracked and the weather smoothed."""
        from roadlens.media.video import Clip
        from roadlens.video.analysis import ClipAnalysis

        with Clip(Path(clip)) as opened:
            yield from ClipAnalysis(self, heatmaps).scenes(opened, os.fspath(clip))

    def explain(self, scene: Scene) -> Scene:
        """The scene with every heatmap that these models can give."""
        from roadlens.explain.heatmaps import sign_heatmap, weather_heatmaps

        maps = weather_heatmaps(self.weather, scene) | sign_heatmap(self.detector, scene)
        return replace(scene, heatmaps=maps)


def analyze(photo: PhotoSource, heatmaps: bool = False) -> Scene:
    """One photo through the default models."""
    return Lens().analyze(photo, heatmaps)
