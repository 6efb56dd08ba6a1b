"""Which frames of a clip need fresh answers, and which can keep the last ones."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from roadlens.media.frame import Frame, Pixels
from roadlens.predictions import Road

SEARCH_SECONDS = 0.15  # the longest that frames go without a search of the whole picture
SEARCH_FRAMES = 5  # and, at a high frame rate, the most frames from one such search to the next
ROAD_SECONDS = 0.5  # the longest that a mask is reused, in a picture that hardly changes
ROAD_CHANGES = 2.0, 8.0  # bounds on the change of a thumbnail, in grey levels, that renews a mask
ROAD_DRIFT = 0.015  # one minus the IoU of a mask and the next, that the policy aims at
CUT_CHANGE = 14.0
WEATHER_SECONDS = 1.0


class Needs(NamedTuple):
    """What one frame needs. Road and weather are refreshed only on frames that are searched whole."""

    cut: bool = False
    search: bool = False
    road: bool = False
    weather: bool = False


def _thumbnail(picture: Pixels) -> np.ndarray:
    if isinstance(picture, Frame):
        sampled: np.ndarray = picture.sampled(192, 108)
    else:
        sampled = cv2.resize(picture, (192, 108), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sampled, (48, 27), interpolation=cv2.INTER_AREA)


class RefreshPolicy:
    """Decides from a frame's time and thumbnail what it needs."""

    def __init__(self, always: bool = False) -> None:
        """With `always`, every frame that is searched gets a new road mask."""
        self.always = always
        self._shape: tuple[int, ...] = ()
        self._previous: np.ndarray = np.zeros(0)
        self._at_road: np.ndarray = np.zeros(0)
        self._usual_change, self._since_search = 0.0, 0
        self._road_change = ROAD_CHANGES[0]
        self._search_time = self._road_time = self._weather_time = -math.inf

    def decide(self, picture: Pixels, time: float, search: bool = True) -> Needs:
        """Unless told to `search` this frame, it may leave it to be filled in from its neighbours."""
        small, cut = _thumbnail(picture), True
        if picture.shape == self._shape:
            change = float(cv2.absdiff(small, self._previous).mean())
            cut = change > max(CUT_CHANGE, 2.5 * self._usual_change)
            self._usual_change += 0.3 * (min(change, 2 * CUT_CHANGE) - self._usual_change)
        self._shape, self._previous = picture.shape, small
        weather = cut or time - self._weather_time >= WEATHER_SECONDS - 1e-6
        self._since_search += 1
        overdue = time - self._search_time > SEARCH_SECONDS + 1e-6
        if not (search or weather or overdue or self._since_search >= SEARCH_FRAMES):
            return Needs()
        self._search_time, self._since_search = time, 0
        road = self.always or weather or time - self._road_time >= ROAD_SECONDS
        road = road or bool(cv2.absdiff(small, self._at_road).mean() > self._road_change)
        if road:
            self._at_road, self._road_time = small, time
        if weather:
            self._weather_time = time
        return Needs(cut, True, road, weather)

    def compare(self, old: Road, new: Road) -> None:
        """Keep masks for longer while they hardly move, and go back at once when they do."""
        before, now = old.margin > 0, new.mask_at(*old.margin.shape[::-1])
        drift = float((before ^ now).sum() / ((before | now).sum() + 1))
        longer = min(ROAD_DRIFT / max(drift, 1e-6), 1.25)
        self._road_change = float(np.clip(self._road_change * longer, *ROAD_CHANGES))
