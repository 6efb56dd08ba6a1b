"""The models that a visitor can choose between, and how they reach a ZeroGPU."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from roadlens.errors import RoadLensError
from roadlens.media.photo import Picture
from roadlens.pipeline import MIN_SCORE, Lens
from roadlens.results import Scene
from roadlens.web import ZERO_GPU
from roadlens.web.settings import Settings
from zoo.store.sources import PAPERS

CHUNK_BYTES = 400_000_000  # of frames sent to one ZeroGPU call
_on_gpu: list[Lens] = []


def _analyze_on_gpu(lens: int, *arguments: Any) -> list[Scene]:
    """Runs in a fork. Arguments and results are pickled, so the pictures are not sent back."""
    scenes = Lens.analyze_frames(_on_gpu[lens], *arguments)
    return [replace(scene, picture=scene.picture[:0, :0]) for scene in scenes]


if ZERO_GPU:
    import spaces

    _analyze_on_gpu = spaces.GPU(duration=30)(_analyze_on_gpu)


class ZeroGpuLens(Lens):
    """Only the models run in the fork. Decoding, trackers and caches stay in this process."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._number = len(_on_gpu)
        _on_gpu.append(self)

    def frames_at_once(self, picture: Picture) -> int:
        return max(1, min(150, CHUNK_BYTES // picture.nbytes))

    def analyze_frames(
        self,
        pictures: Sequence[Picture],
        road: Sequence[bool] | None = None,
        weather: Sequence[bool] | None = None,
    ) -> list[Scene]:
        scenes = _analyze_on_gpu(self._number, pictures, road, weather)
        return [replace(s, picture=p) for s, p in zip(scenes, pictures, strict=True)]


class Lenses:
    """A visitor picks a key. Which models a key means is the host's choice alone."""

    PHOTO_SCORE = 0.1  # so that the threshold can move without the models running again

    def __init__(self, settings: Settings) -> None:
        self._device = settings.device
        self._models = {"fast": settings.model_dump(include=set(PAPERS)), "papers": PAPERS}
        self._get = cache(self._make)
        for choice in self._models if ZERO_GPU else ["fast"]:  # ZeroGPU wants them before launch
            self.for_photos(choice)
            self.for_clips(choice)

    def _make(self, choice: str, min_score: float, metered: bool) -> Lens:
        options: dict[str, Any] = self._models[choice] | {"min_score": min_score}
        if ZERO_GPU and metered:
            return ZeroGpuLens(**options, device=self._device)
        return Lens(**options, device=self.free_device)

    @property
    def free_device(self) -> str:
        """Where work runs that must not spend a visitor's ZeroGPU quota."""
        return "cpu" if ZERO_GPU else self._device

    def _checked(self, choice: Any) -> str:
        if not isinstance(choice, str) or choice not in self._models:
            raise RoadLensError("Choose the fast models or the papers' models.")
        return choice

    def for_photos(self, choice: Any) -> Lens:
        return self._get(self._checked(choice), self.PHOTO_SCORE, True)

    def for_clips(self, choice: Any) -> Lens:
        return self._get(self._checked(choice), MIN_SCORE, True)

    def free(self, choice: Any, min_score: float = MIN_SCORE) -> Lens:
        """For sliders and the webcam."""
        return self._get(self._checked(choice), min_score, False)

    def for_study(self) -> Lens:
        """RSFN and its mask, whatever other models the host has chosen."""
        return Lens(detector=None, device=self.free_device)
