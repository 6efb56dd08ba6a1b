"""Visitors' photos and what the models saw in them, remembered so that a redraw is cheap."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from roadlens.drawing.crops import resized, sign_crop
from roadlens.media.photo import Picture, read_photo
from roadlens.results import Heatmap, Scene
from roadlens.web.services.cache import Cache
from roadlens.web.services.lenses import Lenses, ModelSet

LOWEST_SCORE = 0.1  # photos are analysed at this, so that the threshold moves without the models
MOST_CROPS = 60


@dataclass(frozen=True)
class Photo:
    path: Path
    credit: str = ""  # an example's, or "drawn"
    modified: int = 0  # of an example, which the host may replace under the same name


@dataclass(frozen=True)
class Findings:
    """A scene without its pixels, which are many, but with its signs' crops."""

    scene: Scene
    width: int
    crops: list[Picture]

    @classmethod
    def of(cls, scene: Scene) -> Self:
        crops = [sign_crop(scene.picture, sign.box) for sign in scene.signs[:MOST_CROPS]]
        return cls(replace(scene, picture=scene.picture[:0].copy()), scene.width, crops)

    def on(self, picture: Picture, threshold: float) -> Scene:
        """The scene on its picture, at any size, without the signs below a threshold."""
        scale = picture.shape[1] / self.width
        signs = [
            replace(sign, box=tuple(round(edge * scale) for edge in sign.box))  # type: ignore[arg-type]
            for sign in self.scene.signs
            if sign.score >= threshold
        ]
        return replace(self.scene, picture=picture, signs=signs)


def reduced(picture: Picture, longest: int) -> Picture:
    """The picture itself if it is no larger."""
    scale = longest / max(picture.shape[:2])
    if scale >= 1:
        return picture
    height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
    return resized(picture, (width, height))


class Photos:
    """Only the uploaded file is on disk. What falls out of memory is worked out again from it."""

    def __init__(self, lenses: Lenses, keep_seconds: float) -> None:
        self._lenses = lenses
        self._pictures = Cache(160 * 2**20, keep_seconds)
        self._results = Cache(96 * 2**20, keep_seconds)

    def remembered[Value](self, key: Hashable, make: Callable[[], Value]) -> Value:
        return self._results.get(key, make)

    def picture(self, photo: Photo) -> Picture:
        return self._pictures.get(photo, lambda: read_photo(photo.path))

    def small(self, photo: Photo, longest: int) -> Picture:
        return self.remembered((photo, longest), lambda: reduced(self.picture(photo), longest))

    def findings(self, photo: Photo, models: ModelSet) -> Findings:
        def analyze() -> Findings:
            scene = self._lenses.metered(models, LOWEST_SCORE).analyze(self.picture(photo))
            return Findings.of(replace(scene, source=photo.path.name))

        return self.remembered((photo, models), analyze)

    def heatmaps(self, photo: Photo, models: ModelSet, threshold: float) -> dict[str, Heatmap]:
        findings = self.findings(photo, models)

        def explain() -> dict[str, Heatmap]:
            scene = findings.on(self.picture(photo), LOWEST_SCORE)
            return self._lenses.free(models).explain(scene).heatmaps

        heatmaps = dict(self.remembered((photo, models, "heatmaps"), explain))
        if heat := heatmaps.get("signs"):
            pairs = zip(findings.scene.signs, heat.patches, strict=False)
            kept = [patch for sign, patch in pairs if sign.score >= threshold]
            heatmaps["signs"] = replace(heat, patches=kept)
        return heatmaps
