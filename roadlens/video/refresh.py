"""Which frames of a clip need fresh answers, and which can keep the last ones."""

import math

import cv2
import numpy as np

from roadlens.media.photo import Picture
from roadlens.results import Road

ROAD_SECONDS = 0.5  # the longest that a mask is reused, in a picture that hardly changes
ROAD_CHANGES = 2.0, 8.0  # bounds on the change of a thumbnail, in grey levels, that renews a mask
ROAD_DRIFT = 0.015  # one minus the IoU of a mask and the next, that the policy aims at
CUT_CHANGE = 14.0
WEATHER_SECONDS = 1.0


class RefreshPolicy:
    """Decides from a thumbnail whether a frame is a cut, and needs its road and weather anew."""

    def __init__(self, always: bool = False) -> None:
        self.always = always
        self._previous: np.ndarray | None = None
        self._at_road: np.ndarray = np.zeros(0)
        self._usual_change = 0.0
        self._road_change = ROAD_CHANGES[0]
        self._road_time = self._weather_time = -math.inf

    def decide(self, picture: Picture, time: float) -> tuple[bool, bool, bool]:
        """(cut, road, weather)."""
        sampled = cv2.resize(picture, (192, 108), interpolation=cv2.INTER_NEAREST)
        small = cv2.resize(sampled, (48, 27), interpolation=cv2.INTER_AREA)
        change = math.inf if self._previous is None else cv2.absdiff(small, self._previous).mean()
        cut = bool(change > max(CUT_CHANGE, 2.5 * self._usual_change))
        self._usual_change += 0.3 * (min(change, 2 * CUT_CHANGE) * (time > 0) - self._usual_change)
        self._previous = small
        weather = cut or time - self._weather_time >= WEATHER_SECONDS
        road = self.always or weather or time - self._road_time >= ROAD_SECONDS
        road = road or bool(cv2.absdiff(small, self._at_road).mean() > self._road_change)
        if road:
            self._at_road, self._road_time = small, time
        if weather:
            self._weather_time = time
        return cut, road, weather

    def compare(self, old: Road, new: Road) -> None:
        """Keep masks for longer while they hardly move, and go back at once when they do."""
        before, now = old.margin > 0, new.mask_at(*old.margin.shape[::-1])
        drift = float((before ^ now).sum() / ((before | now).sum() + 1))
        longer = min(ROAD_DRIFT / max(drift, 1e-6), 1.25)
        self._road_change = float(np.clip(self._road_change * longer, *ROAD_CHANGES))
