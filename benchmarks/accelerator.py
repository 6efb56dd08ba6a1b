"""Frames a second at 720p on a GPU, models only."""

from collections.abc import Iterator

import torch

from benchmarks.inputs import Inputs
from benchmarks.interfaces import seconds
from roadlens.media.video import Clip
from roadlens.pipeline import Lens


def gpu_lines(inputs: Inputs) -> Iterator[str]:
    if not torch.cuda.is_available():
        yield "No CUDA device: not measured."
        return
    with Clip(inputs.clip()) as clip:
        lens, pictures = Lens(device="cuda"), [picture for _, picture in clip.frames()]
    rate = len(pictures) / seconds(lambda: lens.analyze_frames(pictures), 5)
    yield f"{torch.cuda.get_device_name()}: {rate:.0f} frames a second, all three models on every frame."
