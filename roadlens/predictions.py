"""What the models answer, as plain data. Sizes and boxes are in pixels of the upright original."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from roadlens.media.frame import Pixels
from roadlens.signs import sign_name

Box = tuple[int, int, int, int]  # x1, y1, x2, y2
ALIKE_AT_NIGHT = ("sunny", "cloudy")
UNSURE = 0.6  # the confidence under which a weather is only a guess


@dataclass(frozen=True)
class Sign:
    code: str
    score: float
    box: Box
    track: int | None = None  # in a clip, the same number for the same physical sign

    @property
    def name(self) -> str:
        return sign_name(self.code)

    @property
    def size(self) -> int:
        """The box's longer side."""
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1])

    def to_dict(self) -> dict[str, Any]:
        score, track = round(self.score, 4), {} if self.track is None else {"track": self.track}
        return {"code": self.code, "name": self.name, "score": score, "box": list(self.box)} | track


@dataclass(frozen=True, eq=False)
class Road:
    margin: np.ndarray = field(repr=False)  # small, and positive on the road
    width: int
    height: int

    def mask_at(self, width: int, height: int) -> np.ndarray:
        """The mask at any size. It is resized before it is cut, so its edges stay smooth."""
        # Bytes resize fastest. The whole range must fit in them: clipping would move the edges.
        largest = max(np.abs(self.margin).max(), 1e-6)
        levels = (np.ceil(self.margin / largest * 127) + 127).astype(np.uint8)
        full = cv2.resize(levels, (width, height))
        return cv2.threshold(full, 127, 1, cv2.THRESH_BINARY, full)[1].view(bool)

    @property
    def mask(self) -> np.ndarray:
        """A new array of height x width booleans, true on the road."""
        return self.mask_at(self.width, self.height)

    @cached_property
    def fraction(self) -> float:
        """The share of the picture that is road."""
        mask = self.mask_at(min(self.width, 1280), min(self.height, 1280))
        return np.count_nonzero(mask) / mask.size


@dataclass(frozen=True)
class Weather:
    probabilities: dict[str, float]
    outdoors: float = 1.0  # the probability that the picture has weather at all
    night: float | None = None  # the probability of night; None from a model that cannot tell

    @property
    def likeliest(self) -> str:
        """The model's own likeliest class, whatever the light and even indoors."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def light(self) -> str | None:
        """Either "day" or "night", or None from a model that cannot tell."""
        return None if self.night is None else "night" if self.night >= 0.5 else "day"

    @property
    def choices(self) -> dict[str, float]:
        """The probability of each possible label. At night, "dry" is sunny and cloudy summed."""
        choices: dict[str, float] = {}
        for name, probability in self.probabilities.items():
            label = "dry" if self.light == "night" and name in ALIKE_AT_NIGHT else name
            choices[label] = choices.get(label, 0) + probability
        return choices

    @property
    def label(self) -> str | None:
        """None for a picture that is not outdoors."""
        choices = self.choices
        return max(choices, key=choices.__getitem__) if self.outdoors >= 0.5 else None

    @property
    def confidence(self) -> float:
        """The probability of the label or, without one, of the picture not being outdoors."""
        return 1 - self.outdoors if self.label is None else self.choices[self.label]

    @property
    def unsure(self) -> bool:
        return self.confidence < UNSURE

    def blend(self, other: "Weather", share: float) -> "Weather":
        """This weather, moved by `share` toward another."""

        def moved(own: float, others: float) -> float:
            return own + share * (others - own)

        probabilities = {k: moved(p, other.probabilities[k]) for k, p in self.probabilities.items()}
        night = (
            None if self.night is None or other.night is None else moved(self.night, other.night)
        )
        return Weather(probabilities, moved(self.outdoors, other.outdoors), night)

    def to_dict(self) -> dict[str, Any]:
        probabilities = {name: round(p, 4) for name, p in self.probabilities.items()}
        return {"label": self.label, "light": self.light, "probabilities": probabilities}


@dataclass(frozen=True, eq=False)
class Heatmap:
    """Small maps with values from 0 to 1, each lying over a box of the picture."""

    patches: list[tuple[Box, np.ndarray]]
    width: int
    height: int

    def at(self, width: int, height: int) -> np.ndarray:
        """One map of the whole picture, at any size."""
        canvas = np.zeros((height, width), np.float32)
        scale = np.array([width / self.width, height / self.height] * 2)
        for box, values in self.patches:
            x1, y1, x2, y2 = (scale * box).round().astype(int)
            part = canvas[max(y1, 0) : max(y2, 0), max(x1, 0) : max(x2, 0)]
            if part.size:
                large = cv2.resize(values, (x2 - x1, y2 - y1), interpolation=cv2.INTER_CUBIC)
                large = large[max(-y1, 0) :, max(-x1, 0) :][: len(part), : part.shape[1]]
                np.maximum(part, large, out=part)
        return np.minimum(canvas, 1, out=canvas)


@dataclass(frozen=True, eq=False)
class Predictions:
    """The data of a `Scene`, which is all that drawing needs to know of one."""

    picture: Pixels = field(repr=False)
    signs: list[Sign]
    road: Road | None
    weather: Weather | None
    source: str | None = None
    time: float | None = None  # in a clip, seconds from its first frame
    heatmaps: dict[str, Heatmap] = field(default_factory=dict, repr=False)

    @property
    def width(self) -> int:
        return self.picture.shape[1]

    @property
    def height(self) -> int:
        return self.picture.shape[0]

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "width": self.width,
            "height": self.height,
            "signs": [sign.to_dict() for sign in self.signs],
            "road": self.road and {"fraction": round(self.road.fraction, 4)},
            "weather": self.weather and self.weather.to_dict(),
        } | ({} if self.time is None else {"time": round(self.time, 3)})
