"""The scene: one picture's predictions, able to draw themselves."""

from PIL import Image

from roadlens.drawing.views import Painter, display_size
from roadlens.predictions import Box, Heatmap, Predictions, Road, Sign, Weather

__all__ = ["Box", "Heatmap", "Road", "Scene", "Sign", "Weather"]


class Scene(Predictions):
    """What the models saw in one photo or frame. `road` or `weather` is None if its model is off."""

    def plot(self, panel: bool = False) -> Image.Image:
        """Everything drawn on the picture or, with `panel`, the four views side by side."""
        if panel:
            return Image.fromarray(Painter(display_size(self, 960)).panel(self))
        return Image.fromarray(Painter((self.width, self.height)).overlay(self))
