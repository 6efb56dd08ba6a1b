"""The weather paper's collection step: camera recordings into class folders, for correcting."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from roadlens.errors import RoadLensError
from roadlens.media.video import Clip
from roadlens.pipeline import Lens

NEAR_DUPLICATE = 3.0  # the mean difference of two thumbnails, in grey levels


def _stamp(seconds: float) -> str:
    minutes, rest = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}h{minutes % 60:02}m{rest / 1000:06.3f}s"


def collect_frames(lens: Lens, recording: Path, out: Path, every: float) -> Iterator[Path]:
    """Save a frame each `every` seconds as `CLASS/RECORDING_TIME.jpg`, unless a like one was kept."""
    if every <= 0:
        raise RoadLensError(f"The interval is more than 0 seconds, not {every:g}.")
    kept: list[np.ndarray] = []
    due = 0.0
    with Clip(recording) as clip:
        for time, picture in clip.frames():
            if time < due - 1e-6:
                continue
            due = (math.floor(time / every + 1e-6) + 1) * every
            small = cv2.resize(picture, (32, 24), interpolation=cv2.INTER_AREA)
            if any(cv2.absdiff(small, other).mean() < NEAR_DUPLICATE for other in kept):
                continue
            kept = [*kept[-200:], small]
            weather = lens.analyze(picture).weather
            label = (weather and weather.label) or "not-outdoors"
            folder = out / "".join(c if c.isalnum() or c in " -" else "_" for c in label)
            folder.mkdir(parents=True, exist_ok=True)
            stem = f"{recording.stem}_{_stamp(time)}"
            names = (f"{stem}{f'-{n}' if n > 1 else ''}.jpg" for n in itertools.count(1))
            path = next(folder / name for name in names if not (folder / name).exists())
            Image.fromarray(picture).save(path, quality=92)
            yield path
