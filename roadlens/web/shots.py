"""A visitor's current photo. Its pixels wait on disk, so a class does not fill the memory."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roadlens.drawing.crops import resized
from roadlens.drawing.views import display_size
from roadlens.errors import RoadLensError
from roadlens.examples.drawn import drawn_example
from roadlens.media.photo import Picture, read_photo
from roadlens.results import Scene
from roadlens.words import word

WORKING_SIDE = 1280


@dataclass(frozen=True)
class Shot:
    folder: Path
    results: Scene  # with an empty picture
    models: str

    @classmethod
    def keep(cls, scene: Scene, folder: Path, models: str) -> "Shot":
        np.save(folder / "picture.npy", scene.picture)
        return cls(folder, replace(scene, picture=np.zeros((0, 0, 3), np.uint8)), models)

    def scene(self, threshold: float = 0.0) -> Scene:
        """The results without the signs below a threshold, and without their heat."""
        try:
            picture = np.asarray(np.load(self.folder / "picture.npy", mmap_mode="c"))
        except FileNotFoundError:
            raise RoadLensError(word("expired")) from None
        signs = [sign for sign in self.results.signs if sign.score >= threshold]
        heatmaps = dict(self.results.heatmaps)
        if heat := heatmaps.get("signs"):  # signs come best first
            heatmaps["signs"] = replace(heat, patches=heat.patches[: len(signs)])
        return replace(self.results, picture=picture, signs=signs, heatmaps=heatmaps)


def working_picture(shot: Shot | None) -> Picture:
    """The photo at a size that is quick to work on again and again, or a drawn scene if there is none."""
    if shot is None:
        return read_photo(drawn_example("sunny").path)
    scene = shot.scene()
    return resized(scene.picture, display_size(scene, min(WORKING_SIDE, max(scene.picture.shape))))
