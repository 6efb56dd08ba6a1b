"""Where a 720p frame's time goes, the codec's ceiling, and what the shortcuts cost in quality."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from benchmarks.interfaces import seconds
from roadlens.drawing.views import Painter
from roadlens.jobs.analyze import ClipJob
from roadlens.media.background import ahead
from roadlens.media.encoder import Encoder
from roadlens.media.photo import Picture
from roadlens.media.video import Clip
from roadlens.pipeline import Lens


def frames(path: Path) -> list[tuple[float, Picture]]:
    with Clip(path) as clip:
        return list(clip.frames())


def ssim(a: Picture, b: Picture) -> float:
    """Wang et al. 2004, on luma."""
    x, y = (cv2.cvtColor(p, cv2.COLOR_RGB2GRAY).astype(np.float64) for p in (a, b))
    mx, my, xx, yy, xy = (cv2.GaussianBlur(v, (11, 11), 1.5) for v in (x, y, x * x, y * y, x * y))
    means = (2 * mx * my + 6.5025) / (mx * mx + my * my + 6.5025)
    return float(
        (means * (2 * (xy - mx * my) + 58.5225) / (xx - mx * mx + yy - my * my + 58.5225)).mean()
    )


def stage_table(lens: Lens, path: Path) -> Iterator[str]:
    held, scenes, out = frames(path), list(lens.stream(path)), Path(tempfile.mkdtemp())
    count = len(held)
    road = len({id(scene.road) for scene in scenes}) / count
    weather = len({id(scene.weather) for scene in scenes}) / count
    tensors = [lens.runtime.upload([picture]) for _, picture in held]
    margin, painter = (
        lens.segmenter.segment(tensors[0]),
        Painter((scenes[0].width, scenes[0].height)),
    )

    def encode(source: object) -> None:
        with Encoder(out / "plain.mp4", 25) as encoder:
            for time, picture in source:
                encoder.write(picture, time)
            encoder.finish(count / 25)

    def copy() -> None:
        with Clip(path) as clip, closing(ahead(clip.frames())) as source:
            encode(source)

    stages = {
        "decode to RGB": (lambda: frames(path), 1),
        "signs": (lambda: [lens.detector.detect(x, 0.5) for x in tensors], 1),
        "road": (lambda: [lens.segmenter.segment(x) for x in tensors[:40]], road),
        "weather": (lambda: [lens.weather.classify(x, margin) for x in tensors[:40]], weather),
        "draw": (lambda: [painter.overlay(scene).shape for scene in scenes], 1),
        "encode": (lambda: encode(held), 1),
    }
    yield "| Stage, alone | ms a call | Share of frames |\n|---|---|---|"
    for name, (work, share) in stages.items():
        calls = 40 if name in ("road", "weather") else count
        yield f"| {name} | {1000 * seconds(work) / calls:.1f} | {share:.0%} |"
    yield f"\nDecoding and encoding alone: {count / seconds(copy):.0f} frames a second."
    job = ClipJob(lens, path, out)
    drawn = [picture for _, picture in job.steps()]
    stored = frames(Path(job.record["files"]["video"]))
    worst = min(ssim(a, b) for a, (_, b) in list(zip(drawn, stored, strict=True))[::10])
    masks = ((s.road.mask, lens.analyze(s.picture).road.mask) for s in scenes[::3])
    ious = [((a & b).sum() + 1) / ((a | b).sum() + 1) for a, b in masks]
    yield f"Lowest SSIM {worst:.3f}."
    yield f"Reused against fresh masks: IoU {np.mean(ious):.3f}, lowest {min(ious):.3f}."
    for file in out.iterdir():
        file.unlink()
    out.rmdir()
