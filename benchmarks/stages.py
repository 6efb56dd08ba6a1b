"""Where the time goes: processor time for each stage alone, and the codec's ceiling."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from roadlens.drawing.views import Painter
from roadlens.media.background import ahead
from roadlens.media.encoder import Encoder
from roadlens.media.video import Clip
from roadlens.pipeline import Lens
from roadlens.video.analysis import QUEUED, ClipAnalysis

FRAMES = 60


def codec_rate(path: Path) -> float:
    """Frames a second when a clip is only decoded and encoded again."""
    start = time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as out,
        Clip(path) as clip,
        Encoder(Path(out, "copy.mp4"), clip.rate, clip) as encoder,
        closing(ahead(clip.decoded(), QUEUED)) as frames,
    ):
        count = sum(not encoder.write(frame.canvas(), seconds) for seconds, frame in frames)
        encoder.finish(clip.duration)
    return count / (time.perf_counter() - start)


def stage_table(lens: Lens, clips: dict[str, Path]) -> Iterator[str]:
    yield "| Processor ms a frame | Decode | Models and tracking | Draw | Encode |\n|---|---|---|---|---|"
    for name, path in clips.items():
        yield f"| {name} | {' | '.join(f'{ms:.1f}' for ms in _stages(lens, path))} |"


def _stages(lens: Lens, path: Path) -> list[float]:
    times = []

    def timed(work: Callable[[], Any]) -> Any:
        start, result = time.process_time(), work()
        times.append(1000 * (time.process_time() - start) / FRAMES)
        return result

    with tempfile.TemporaryDirectory() as out, Clip(path) as clip:
        frames = timed(lambda: list(islice(clip.decoded(), FRAMES)))
        lens(np.asarray(frames[0][1]))  # the compiled models adapt to the size
        scenes = timed(lambda: list(ClipAnalysis(lens).predict(frames)))
        painter = Painter((scenes[0].width, scenes[0].height))
        drawn = timed(lambda: [painter.overlay_on(s.picture.canvas(), s) for s in scenes])
        with Encoder(Path(out, "drawn.mp4"), clip.rate, clip) as encoder:
            timed(lambda: [encoder.write(d, s.time) for d, s in zip(drawn, scenes, strict=True)])
    return times
