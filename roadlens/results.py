"""The scene: one picture's predictions, as arrays and as pictures."""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from roadlens.drawing.views import Painter, display_size
from roadlens.media.photo import Picture
from roadlens.predictions import Box, Heatmap, Predictions, Road, Sign, Weather

__all__ = ["Box", "Heatmap", "Road", "Scene", "Sign", "Weather"]


@dataclass(frozen=True, eq=False)
class Scene(Predictions):
    """What the models saw in one photo or frame. `road` or `weather` is None if its model is off."""

    picture: Picture = field(repr=False)

    @property
    def boxes(self) -> np.ndarray:
        """N x 4 integers (x1, y1, x2, y2), in the order of `signs`."""
        return np.array([sign.box for sign in self.signs], int).reshape(-1, 4)

    @property
    def scores(self) -> np.ndarray:
        return np.array([sign.score for sign in self.signs], float)

    @property
    def crops(self) -> list[Picture]:
        """A copy of the RGB pixels in each box."""
        return [self.picture[y1:y2, x1:x2].copy() for x1, y1, x2, y2 in self.boxes]

    def plot(self, panel: bool = False) -> Image.Image:
        """Everything drawn on the picture or, with `panel`, the four views side by side."""
        if panel:
            return Image.fromarray(Painter(display_size(self, 960)).panel(self))
        return Image.fromarray(Painter((self.width, self.height)).overlay(self))

    def _repr_jpeg_(self) -> bytes:
        """How a notebook shows a scene: the overlay or, if it has heatmaps, the panel."""
        painter, file = Painter(display_size(self, 640 if self.heatmaps else 960)), io.BytesIO()
        drawn = painter.panel(self) if self.heatmaps else painter.overlay(self)
        Image.fromarray(drawn).save(file, "JPEG", quality=88)
        return file.getvalue()
