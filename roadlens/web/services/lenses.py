"""The two sets of models that a visitor can choose between, and how they reach a ZeroGPU."""

from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, Literal

import gradio as gr

from roadlens.media.frame import Pixels
from roadlens.pipeline import MIN_SCORE, Lens
from roadlens.results import Scene
from roadlens.web import ZERO_GPU
from roadlens.web.settings import Settings
from zoo.store.sources import PAPERS

ModelSet = Literal["fast", "papers"]
CHUNK_BYTES = 400_000_000  # of frames sent to one ZeroGPU call
_on_gpu: list[Lens] = []


def _at(lens: Lens, min_score: float) -> Lens:
    """The same models with another threshold."""
    twin: Any = copy(lens)
    twin.min_score = min_score
    return twin


def _analyze_on_gpu(number: int, min_score: float, *arguments: Any, **options: Any) -> list[Scene]:
    """Runs in a fork. Arguments and results are pickled, so the pictures are not sent back."""
    scenes = Lens.analyze_frames(_at(_on_gpu[number], min_score), *arguments, **options)
    return [replace(scene, picture=scene.picture[:0, :0]) for scene in scenes]


if ZERO_GPU:
    import spaces

    _analyze_on_gpu = spaces.GPU(duration=30)(_analyze_on_gpu)


class ZeroGpuLens(Lens):
    """Only the models run in the fork. Decoding, trackers and caches stay in this process.

    Each job has its own copy. Once ZeroGPU has refused it, as when the visitor's quota is spent,
    it goes on with `fallback`, on the CPU.
    """

    min_score: float

    def __init__(self, fallback: Lens, **options: Any) -> None:
        super().__init__(**options)
        self._fallback, self._refused, self._number = fallback, False, len(_on_gpu)
        _on_gpu.append(self)

    def frames_at_once(self, picture: Pixels) -> int:
        return 1 if self._refused else max(1, min(150, CHUNK_BYTES // picture.nbytes))

    def analyze_frames(self, pictures: Any, *arguments: Any, **options: Any) -> list[Scene]:
        if not self._refused:
            try:
                found = _analyze_on_gpu(
                    self._number, self.min_score, pictures, *arguments, **options
                )
                return [replace(s, picture=p) for s, p in zip(found, pictures, strict=True)]
            except gr.Error:
                self._refused = True
        return _at(self._fallback, self.min_score).analyze_frames(pictures, *arguments, **options)


class Lenses:
    """A visitor picks a set. Which models a set means is the host's choice alone."""

    def __init__(self, settings: Settings) -> None:
        self.names: dict[ModelSet, dict[str, Any]] = {
            "fast": {task: getattr(settings, task) for task in PAPERS},
            "papers": PAPERS,
        }
        self.free_device = "cpu" if ZERO_GPU else settings.device
        self._free = cache(lambda models: Lens(**self.names[models], device=self.free_device))
        self._free("fast")  # a wrong model stops the start, not a visitor
        self._metered = {  # ZeroGPU wants its models before the launch
            models: ZeroGpuLens(self._free(models), **names, device=settings.device)
            for models, names in self.names.items()
            if ZERO_GPU
        }

    def metered(self, models: ModelSet, min_score: float = MIN_SCORE) -> Lens:
        """For a photo or a clip. On ZeroGPU it spends the visitor's quota."""
        return _at(self._metered.get(models) or self._free(models), min_score)

    def free(self, models: ModelSet, min_score: float = MIN_SCORE) -> Lens:
        """For what runs again and again: sliders, heatmaps and the camera."""
        return _at(self._free(models), min_score)
