"""The weather paper's collection step: camera recordings into class folders, for correcting."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from roadlens.errors import RoadLensError
from roadlens.media.photo import Picture
from roadlens.media.video import Clip
from roadlens.pipeline import Lens
from roadlens.results import Weather

NEAR_DUPLICATE = 3.0  # the mean difference of two thumbnails, in grey levels


def _stamp(seconds: float) -> str:
    minutes, rest = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}h{minutes % 60:02}m{rest / 1000:06.3f}s"


def distinct_frames(recording: Path, every: float) -> Iterator[tuple[str, Picture]]:
    """A frame each `every` seconds, named `RECORDING_TIME`, unless a like one came before."""
    if every <= 0:
        raise RoadLensError(f"The interval is more than 0 seconds, not {every:g}.")
    kept: list[np.ndarray] = []
    with Clip(recording) as clip:
        for time, picture in clip.frames(every):
            small = cv2.resize(picture, (32, 24), interpolation=cv2.INTER_AREA)
            if not any(cv2.absdiff(small, other).mean() < NEAR_DUPLICATE for other in kept):
                kept = [*kept[-200:], small]
                yield f"{recording.stem}_{_stamp(time)}", picture


def weather_folder(weather: Weather | None) -> str:
    """One of the model's own classes, which "dry" is not, as a name that is safe for a folder."""
    label = weather.likeliest if weather and weather.label else "not-outdoors"
    return "".join(c if c.isalnum() or c in " -" else "_" for c in label)


def collect_frames(lens: Lens, recording: Path, out: Path, every: float) -> Iterator[Path]:
    """Save the distinct frames as `CLASS/RECORDING_TIME.jpg`."""
    for stem, picture in distinct_frames(recording, every):
        folder = out / weather_folder(lens.analyze(picture).weather)
        folder.mkdir(parents=True, exist_ok=True)
        names = (f"{stem}{f'-{n}' if n > 1 else ''}.jpg" for n in itertools.count(1))
        path = next(folder / name for name in names if not (folder / name).exists())
        Image.fromarray(picture).save(path, quality=92)
        yield path
