"""The main job for one file: analyse it, and save its pictures and its record."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image

from roadlens.drawing.views import Painter, display_size
from roadlens.media.background import ahead
from roadlens.media.inputs import is_photo
from roadlens.media.outputs import Outputs, outputs, write_csv
from roadlens.pipeline import Lens
from roadlens.results import Scene
from roadlens.words import word

__all__ = ["ClipJob", "Record", "is_photo", "save_scene"]
Record = dict[str, Any]
VIEW_SIDE = 960
CSV_COLUMNS = ("track", "code", "name", "score", "first", "last", "time", "frames")


def _save_pictures(scene: Scene, files: Outputs, language: str = "en") -> None:
    """Built from bare pixels, so none carries the input's GPS position or other metadata."""
    longest = min(VIEW_SIDE, max(640, scene.width, scene.height))
    painter = Painter(display_size(scene, longest), language)
    Image.fromarray(painter.panel(scene)).save(files.file("panel"), quality=88)
    if scene.road:
        mask = scene.road.mask.view("uint8")
        mask *= 255  # in place, for it is as large as the photo
        Image.fromarray(mask).save(files.file("road_mask"), compress_level=1)
    base = painter.base(scene) if scene.heatmaps else scene.picture
    for name, heatmap in scene.heatmaps.items():
        view = Image.fromarray(painter.heat([heatmap], base))
        view.save(files.file(f"heatmap_{name.replace('-', '_')}"), quality=88)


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
    ) -> None:
        from roadlens.video.analysis import ClipAnalysis

        self.path, self.folder, self.source = path, folder, source or str(path)
        self.panel, self.max_seconds, self.language = panel or heatmaps, max_seconds, language
        self.analysis = ClipAnalysis(lens, heatmaps)
        self.done = 0.0  # a share of the header's duration; it stays 0 if the header has none
        self.record: Record = {}

    def _painter(self, scene: Scene) -> Painter:
        if not self.panel:
            return Painter((scene.width, scene.height), self.language)
        half = (scene.width + 1) // 2, (scene.height + 1) // 2
        return Painter(max(half, display_size(scene, 400)), self.language, text=1.3)

    def steps(self) -> Generator[tuple[Scene, Any], None, None]:
        """Each frame's scene and drawn picture. Decoding, models and encoding overlap."""
        from roadlens.media.encoder import Encoder
        from roadlens.media.video import Clip

        with Clip(self.path, self.max_seconds) as clip, outputs(self.folder, self.source) as files:
            painter, richest, duration = None, None, clip.duration or math.inf
            with (
                Encoder(files.file("video"), clip.rate, clip) as encoder,
                closing(ahead(self.analysis.scenes(clip, self.source), clip.queued)) as scenes,
            ):
                for scene in scenes:
                    painter = painter or self._painter(scene)
                    drawn = painter.panel(scene) if self.panel else painter.overlay(scene)
                    encoder.write(drawn, scene.time or 0)
                    richest = max(richest or scene, scene, key=_richness)
                    self.done = min((scene.time or 0) / duration, 1)
                    yield scene, drawn
                    del scene, drawn  # 50 MB at 4K, while the next is drawn
                assert richest and clip.duration
                encoder.finish(clip.duration)
            _save_pictures(richest, files, self.language)
            record = richest.to_dict() | self.analysis.summary()
            record |= {"duration": round(clip.duration, 3), "panel_time": record.pop("time")}
            rows = [[*(s[column] for column in CSV_COLUMNS), *s["box"]] for s in record["signs"]]
            write_csv(files.file("csv"), (*CSV_COLUMNS, "x1", "y1", "x2", "y2"), rows)
            if clip.cut_off:
                record["warning"] = word("cut-off")
            self.record = files.finish(record)

    def run(self, progress: Callable[[float], object] = lambda _: None) -> Record:
        """`progress` is told the share that is done."""
        for step in self.steps():
            del step
            progress(self.done)
        return self.record


def _richness(scene: Scene) -> float:
    """A clip's still pictures are of the frame whose signs are clearest."""
    return sum(sign.score * (sign.box[3] - sign.box[1]) for sign in scene.signs)
