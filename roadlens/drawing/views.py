"""The four views of a scene, one by one, as a panel, or as one overlay."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from roadlens.drawing.crops import resized
from roadlens.drawing.text import Colour, chinese_font, free_place, put, tag
from roadlens.media.photo import Picture
from roadlens.predictions import Box, Heatmap, Predictions, Road, Weather
from roadlens.signs import family, sign_name
from roadlens.words import word

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
SIGN_COLOURS = {"po": (230, 159, 0), "io": (86, 180, 233), "wo": (240, 228, 66), None: (255,) * 3}
ROAD_COLOUR = (0, 158, 115)
DARK, LIGHT = (22, 27, 38), (255, 255, 255)
_LEVELS = np.arange(256, dtype=np.uint8)[:, None]
HEAT = cv2.applyColorMap(_LEVELS, cv2.COLORMAP_INFERNO)[:, :, ::-1].copy()  # 256 x 1 x RGB
_TINT = np.hstack([0.5 * np.eye(3), 0.5 * np.array(ROAD_COLOUR)[:, None]])


def display_size(scene: Predictions, longest: int) -> tuple[int, int]:
    """The picture's shape with this longest side, so that labels read the same at any size."""
    scale = longest / max(scene.width, scene.height)
    return max(2, round(scene.width * scale)), max(2, round(scene.height * scale))


def sign_colour(code: str) -> Colour:
    return SIGN_COLOURS[family(code)]  # type: ignore[return-value]


def heated(picture: Picture, values: np.ndarray) -> Picture:
    """A map of the picture's size, from 0 to 1, over the picture in grey."""
    colours = cv2.applyColorMap(cv2.convertScaleAbs(values, alpha=255), HEAT)
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.addWeighted(colours, 0.68, grey, 0.42, 0))


class Painter:
    """Draws views at one size. One painter serves a whole clip, and keeps its last road mask."""

    def __init__(self, size: tuple[int, int], language: str = "en", text: float = 1.0) -> None:
        self.size = size
        self.language = language if language == "en" or chinese_font() else "en"
        self.unit = max(11, round(text * math.sqrt(size[0] * size[1]) / 48))  # a label's height
        self._road: tuple[Road, np.ndarray, Box] | None = None

    def base(self, scene: Predictions) -> Picture:
        return resized(scene.picture, self.size)

    def signs(
        self, scene: Predictions, canvas: Picture, corner: tuple[int, int] = (0, 0)
    ) -> Picture:
        """Numbered boxes. Labels avoid the top left `corner`, and without room shrink to a number."""
        scale = np.array([self.size[0] / scene.width, self.size[1] / scene.height] * 2)
        line = max(2, self.unit // 6)
        outward = np.array([-1, -1, 1, 1]) * line
        boxes = [
            tuple((sign.box * scale + outward).round().astype(int).tolist()) for sign in scene.signs
        ]
        for sign, box in zip(scene.signs, boxes, strict=True):
            cv2.rectangle(canvas, box[:2], box[2:], DARK, line + 2)
            cv2.rectangle(canvas, box[:2], box[2:], sign_colour(sign.code), line)
        taken = [*boxes, (0, 0, *corner)]
        for number, (sign, box) in enumerate(zip(scene.signs, boxes, strict=True), 1):
            name, colour = sign_name(sign.code, self.language), sign_colour(sign.code)
            full = name if sign.track else f"{number} · {name}"
            for text, rings in ((full, 3), (str(sign.track or number), 4))[len(boxes) > 20 :]:
                patch = tag(text, self.unit, colour)
                if place := free_place(box, patch, taken, self.size, rings):
                    self._connect(canvas, box, place, colour)
                    put(canvas, patch, *place[:2])
                    taken.append(place)
                    break
        return canvas

    @staticmethod
    def _connect(canvas: Picture, box: Box, label: Box, colour: Colour) -> None:
        start = np.clip(np.add(box[:2], box[2:]) // 2, label[:2], label[2:])
        cv2.line(canvas, start.tolist(), np.clip(start, box[:2], box[2:]).tolist(), colour, 2)

    def road(self, scene: Predictions, canvas: Picture) -> Picture:
        if scene.road:
            if self._road is None or self._road[0] is not scene.road:
                mask = scene.road.mask_at(*self.size).view(np.uint8)
                x, y, width, height = cv2.boundingRect(mask)
                self._road = scene.road, mask, (x, y, x + width, y + height)
            _, mask, (x1, y1, x2, y2) = self._road
            if (part := canvas[y1:y2, x1:x2]).size:
                cv2.copyTo(cv2.transform(part, _TINT), mask[y1:y2, x1:x2], part)
        return canvas

    def _verdict(self, weather: Weather) -> str:
        if weather.label is None:
            return word("not-outdoors", self.language)
        night = f" · {word('night', self.language)}" if weather.light == "night" else ""
        return f"{word(weather.label, self.language)} {weather.confidence:.0%}{night}"

    def weather(self, scene: Predictions, canvas: Picture) -> Picture:
        """The picture dimmed, with a bar for each of the five likeliest classes."""
        cv2.convertScaleAbs(canvas, canvas, 0.55)
        if not scene.weather:
            return canvas
        width, height = self.size
        size = max(8, min(round(1.3 * self.unit), height // 14, width // 16))
        row, chances = round(1.75 * size), scene.weather.choices
        likely = sorted(chances, key=chances.__getitem__)[-5:] if scene.weather.label else []
        top = max(0, (height - row * (len(likely) + 1)) // 2)
        put(canvas, tag(self._verdict(scene.weather), size, LIGHT), size, top)
        for number, name in enumerate((name for name in chances if name in likely), 1):
            y, left = top + number * row + size // 3, 7 * size
            put(canvas, tag(word(name, self.language), size, DARK, LIGHT), size, y)
            right = left + 2 + round(chances[name] * (width - left - size))
            colour = SIGN_COLOURS["po" if name == scene.weather.label else "io"]
            cv2.rectangle(canvas, (left, y + size // 5), (right, y + round(1.2 * size)), colour, -1)
        return canvas

    def heat(self, maps: Iterable[Heatmap], canvas: Picture) -> Picture:
        """The strongest of the maps at each place."""
        patches = [(heatmap, patch) for heatmap in maps for patch in heatmap.patches]
        width, height = (patches[0][0].width, patches[0][0].height) if patches else self.size
        joined = Heatmap([patch for _, patch in patches], width, height)
        return heated(canvas, joined.at(*self.size))

    def overlay(self, scene: Predictions) -> Picture:
        canvas = self.road(scene, self.base(scene))
        if not scene.weather:
            return self.signs(scene, canvas)
        verdict = tag(self._verdict(scene.weather), self.unit, DARK, LIGHT)
        put(canvas, verdict, 0, 0)
        return self.signs(scene, canvas, (verdict.shape[1], verdict.shape[0]))

    def panel(self, scene: Predictions) -> Picture:
        """Two by two views of this painter's size. Without heatmaps, the last is the plain picture."""
        base, maps = self.base(scene), scene.heatmaps.values()
        views = {
            "signs": self.signs(scene, base.copy(), (5 * self.unit, 2 * self.unit)),
            "road": self.road(scene, base.copy()),
            "weather": self.weather(scene, base.copy()),
            "attention" if maps else "picture": self.heat(maps, base) if maps else base,
        }
        width, height = self.size
        canvas = np.empty((2 * height, 2 * width, 3), np.uint8)
        for number, (title, view) in enumerate(views.items()):
            put(view, tag(word(title, self.language), self.unit, DARK, LIGHT), 0, 0)
            put(canvas, view, number % 2 * width, number // 2 * height)
        return canvas
