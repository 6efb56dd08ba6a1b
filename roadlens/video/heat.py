"""A clip's heatmaps, which are too slow to work out for every frame."""

from dataclasses import replace

import numpy as np

from roadlens.explain.heatmaps import sign_heatmap, sign_window, weather_heatmaps
from roadlens.inference import Models
from roadlens.results import Heatmap, Scene, Weather

SIGN_HEAT_SECONDS = 0.5


class ClipHeatmaps:
    """Weather heatmaps follow the weather's readings. A sign's map rides along with its box."""

    def __init__(self, models: Models) -> None:
        self.models = models
        self._weather: Weather | None = None
        self._of_weather: dict[str, Heatmap] = {}
        self._of_signs: dict[int | None, tuple[float, np.ndarray]] = {}

    def explain(self, scene: Scene) -> Scene:
        detector, time = self.models.detector, scene.time or 0
        if scene.weather is not self._weather:
            self._weather = scene.weather
            self._of_weather = weather_heatmaps(self.models.weather, scene)
        if not detector or not detector.heatmaps:
            return replace(scene, heatmaps=self._of_weather)
        known = {k: v for k, v in self._of_signs.items() if time - v[0] < SIGN_HEAT_SECONDS}
        if stale := [sign for sign in scene.signs if sign.track not in known]:
            patches = sign_heatmap(detector, replace(scene, signs=stale))["signs"].patches
            known |= {
                s.track: (time, values) for s, (_, values) in zip(stale, patches, strict=True)
            }
        self._of_signs = known
        patches = [(sign_window(detector, s.box), known[s.track][1]) for s in scene.signs]
        signs = Heatmap(patches, scene.width, scene.height)
        return replace(scene, heatmaps=self._of_weather | {"signs": signs})
