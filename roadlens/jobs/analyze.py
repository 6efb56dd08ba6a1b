"""The main job for one file: analyse it, and save its pictures and its record."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from roadlens.drawing.views import Painter, display_size
from roadlens.media.background import ahead
from roadlens.media.encoder import Encoder
from roadlens.media.frame import Frame, Pixels
from roadlens.media.outputs import Outputs, outputs, write_csv
from roadlens.media.video import Clip
from roadlens.pipeline import Lens
from roadlens.predictions import Predictions
from roadlens.results import Scene
from roadlens.video.analysis import QUEUED, ClipAnalysis
from roadlens.words import word

Record = dict[str, Any]
VIEW_SIDE = 960
CSV_COLUMNS = ("track", "code", "name", "score", "first", "last", "time", "frames")


def _save_jpeg(picture: np.ndarray, path: Path) -> None:
    """The picture is used up, which spares a copy."""
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR, picture)
    path.write_bytes(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].data)


def _save_pictures(scene: Predictions, files: Outputs, language: str = "en") -> None:
    """Built from bare pixels, so none carries the input's GPS position or other metadata."""
    longest = min(VIEW_SIDE, max(640, scene.width, scene.height))
    painter = Painter(display_size(scene, longest), language)
    _save_jpeg(painter.panel(scene), files.file("panel"))
    if scene.road:
        mask = scene.road.mask.view("uint8")
        mask *= 255  # in place, for it is as large as the photo
        files.file("road_mask").write_bytes(cv2.imencode(".png", mask)[1].data)
    for name, heatmap in scene.heatmaps.items():
        view = painter.heat([heatmap], painter.base(scene))
        _save_jpeg(view, files.file(f"heatmap_{name.replace('-', '_')}"))


def save_scene(scene: Scene, folder: Path, language: str = "en") -> Record:
    with outputs(folder, scene.source or "photo") as files:
        _save_pictures(scene, files, language)
        return files.finish(scene.to_dict())


class ClipJob:
    """Run `steps` to its end for a `record`. Closing it early leaves nothing behind."""

    def __init__(
        self,
        lens: Lens,
        path: Path,
        folder: Path,
        heatmaps: bool = False,
        panel: bool = False,
        max_seconds: float | None = None,
        source: str | None = None,
        language: str = "en",
        every_frame: bool = False,
    ) -> None:
        self.path, self.folder, self.source = path, folder, source or str(path)
        self.panel, self.max_seconds, self.language = panel or heatmaps, max_seconds, language
        self.analysis = ClipAnalysis(lens, heatmaps, every_frame)
        self.done = 0.0  # a share of the header's duration; it stays 0 if the header has none
        self.record: Record = {}
        self.warnings: list[str] = []  # keys of `words`
        self._painter: Painter | None = None

    def _draw(self, scene: Predictions, unnamed: set[int | None]) -> Pixels:
        if self.panel:
            half = (scene.width + 1) // 2, (scene.height + 1) // 2
            size = max(half, display_size(scene, 400))
            self._painter = self._painter or Painter(size, self.language, text=1.3)
            return self._painter.panel(scene, unnamed)
        assert isinstance(scene.picture, Frame)
        self._painter = self._painter or Painter((scene.width, scene.height), self.language)
        return self._painter.overlay_on(scene.picture.canvas(), scene, unnamed)

    def steps(self) -> Generator[tuple[Predictions, Pixels], None, None]:
        """Each frame's predictions and drawn picture, of which `np.asarray` makes RGB.

        Decoding, the models and encoding overlap.
        """
        with Clip(self.path, self.max_seconds) as clip, outputs(self.folder, self.source) as files:
            richest, duration = None, clip.duration or math.inf
            with (
                Encoder(files.file("video"), clip.rate, clip) as encoder,
                closing(ahead(self.analysis.reviewed(clip), QUEUED)) as scenes,
            ):
                for scene, unnamed in scenes:
                    drawn = self._draw(scene, unnamed)
                    encoder.write(drawn, scene.time or 0)
                    richest = max(richest or scene, scene, key=_richness)
                    self.done = min((scene.time or 0) / duration, 1)
                    yield scene, drawn
                assert richest and clip.duration
                encoder.finish(clip.duration)
            self._save(clip, richest, files)

    def _save(self, clip: Clip, richest: Predictions, files: Outputs) -> None:
        signs = self.analysis.tracker.review(richest.signs)
        richest = replace(richest, signs=signs, source=self.source)
        _save_pictures(richest, files, self.language)
        record = richest.to_dict() | self.analysis.summary()
        record |= {"duration": round(clip.duration or 0, 3), "panel_time": record.pop("time")}
        rows = [[*(s[column] for column in CSV_COLUMNS), *s["box"]] for s in record["signs"]]
        write_csv(files.file("csv"), (*CSV_COLUMNS, "x1", "y1", "x2", "y2"), rows)
        faults = {"cut-off": clip.cut_off, "other-tracks": clip.other_tracks}
        self.warnings = [key for key, present in faults.items() if present]
        if self.warnings:
            record["warning"] = " ".join(map(word, self.warnings))
        self.record = files.finish(record)

    def run(self, progress: Callable[[float], object] = lambda _: None) -> Record:
        """`progress` is told the share that is done."""
        for _ in self.steps():
            progress(self.done)
        return self.record


def _richness(scene: Predictions) -> float:
    """A clip's still pictures are of the frame whose signs are clearest."""
    return sum(sign.score * (sign.box[3] - sign.box[1]) for sign in scene.signs)
