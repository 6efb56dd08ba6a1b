"""The four views of a scene, one by one, as a panel, or as one overlay."""

import math
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from roadlens.drawing.crops import resized
from roadlens.drawing.text import Colour, chinese_font, free_place, put, tag
from roadlens.media.frame import Frame, Pixels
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


@contextmanager
def _region(canvas: Pixels, corners: np.ndarray, margin: int) -> Iterator[tuple[Picture, list]]:
    """The RGB around two corners to draw on, and the corners in it. A frame converts only this."""
    x1, y1 = (corners.min(0) - margin).clip(0)
    x2, y2 = (corners.max(0) + margin).clip(0)
    part = canvas[y1:y2, x1:x2]
    yield part, (corners - (x1, y1)).tolist()
    canvas[y1:y2, x1:x2] = part


class Painter:
    """Draws views at one size. One painter serves a whole clip, and keeps its last road mask."""

    def __init__(self, size: tuple[int, int], language: str = "en", text: float = 1.0) -> None:
        self.size = size
        self.language = language if language == "en" or chinese_font() else "en"
        self.unit = max(11, round(text * math.sqrt(size[0] * size[1]) / 48))  # a label's height
        self._road: Road | None = None
        self._masks: dict[tuple[int, ...], tuple[tuple[slice, slice], np.ndarray]] = {}

    def base(self, scene: Predictions) -> Picture:
        return resized(np.asarray(scene.picture), self.size)

    def signs[Canvas: (Picture, Frame)](
        self,
        scene: Predictions,
        canvas: Canvas,
        corner: tuple[int, int] = (0, 0),
        unnamed: Container[int | None] = (),
    ) -> Canvas:
        """Boxes, each with its number in the list and its name. Labels avoid the top left `corner`.

        A label is only a number where there is no room, and for the tracks in `unnamed`.
        """
        scale = np.array([self.size[0] / scene.width, self.size[1] / scene.height] * 2)
        line = max(2, self.unit // 6)
        outward = np.array([-1, -1, 1, 1]) * line
        boxes: list[Box] = [
            tuple((sign.box * scale + outward).round().astype(int).tolist()) for sign in scene.signs
        ]
        for sign, box in zip(scene.signs, boxes, strict=True):
            with _region(canvas, np.reshape(box, (2, 2)), line + 2) as (part, (start, end)):
                cv2.rectangle(part, start, end, DARK, line + 2)
                cv2.rectangle(part, start, end, sign_colour(sign.code), line)
        taken = [*boxes, (0, 0, *corner)]
        for place, (sign, box) in enumerate(zip(scene.signs, boxes, strict=True), 1):
            number, colour = str(sign.track or place), sign_colour(sign.code)
            labels = [(f"{number} · {sign_name(sign.code, self.language)}", 3), (number, 4)]
            for text, rings in labels[len(boxes) > 20 or sign.track in unnamed :]:
                patch = tag(text, self.unit, colour)
                if free := free_place(box, patch, taken, self.size, rings):
                    self._connect(canvas, box, free, colour)
                    put(canvas, patch, *free[:2])
                    taken.append(free)
                    break
        return canvas

    @staticmethod
    def _connect(canvas: Pixels, box: Box, label: Box, colour: Colour) -> None:
        near = np.clip(np.add(box[:2], box[2:]) // 2, label[:2], label[2:])
        ends = np.array([near, np.clip(near, box[:2], box[2:])])
        with _region(canvas, ends, 3) as (part, (start, end)):
            cv2.line(part, start, end, colour, 2)

    def road[Canvas: (Picture, Frame)](self, scene: Predictions, canvas: Canvas) -> Canvas:
        """The road, half way to its colour. That is the same sum in RGB and in each YUV plane."""
        if scene.road and isinstance(canvas, Frame):
            for plane, value in zip(canvas.planes, canvas.yuv(ROAD_COLOUR), strict=True):
                window, mask = self._mask(scene.road, plane.shape)
                if (part := plane[window]).size:
                    cv2.copyTo(cv2.convertScaleAbs(part, None, 0.5, value / 2), mask, part)
        elif scene.road:
            window, mask = self._mask(scene.road, canvas.shape[:2])
            if (part := canvas[window]).size:
                cv2.copyTo(cv2.transform(part, _TINT), mask, part)
        return canvas

    def _mask(self, road: Road, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
        """The window that holds all of the road, and the mask in it."""
        if road is not self._road:
            self._road, self._masks = road, {}
        if shape not in self._masks:
            mask = road.mask_at(shape[1], shape[0]).view(np.uint8)
            x, y, width, height = cv2.boundingRect(mask)
            window = np.s_[y : y + height, x : x + width]
            self._masks[shape] = window, mask[window]
        return self._masks[shape]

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
        return self.overlay_on(self.base(scene), scene)

    def overlay_on[Canvas: (Picture, Frame)](
        self, canvas: Canvas, scene: Predictions, unnamed: Container[int | None] = ()
    ) -> Canvas:
        self.road(scene, canvas)
        if not scene.weather:
            return self.signs(scene, canvas, unnamed=unnamed)
        verdict = tag(self._verdict(scene.weather), self.unit, DARK, LIGHT)
        put(canvas, verdict, 0, 0)
        return self.signs(scene, canvas, (verdict.shape[1], verdict.shape[0]), unnamed)

    def panel(self, scene: Predictions, unnamed: Container[int | None] = ()) -> Picture:
        """Two by two views of this painter's size. Without heatmaps, the last is the plain picture."""
        (width, height), maps = self.size, scene.heatmaps.values()
        canvas = np.empty((2 * height, 2 * width, 3), np.uint8)
        signs, road, weather, last = (
            canvas[y : y + height, x : x + width] for y in (0, height) for x in (0, width)
        )
        signs[:] = road[:] = weather[:] = last[:] = self.base(scene)
        self.signs(scene, signs, (5 * self.unit, 2 * self.unit), unnamed)
        self.road(scene, road)
        self.weather(scene, weather)
        if maps:
            last[:] = self.heat(maps, last)
        titles = "signs", "road", "weather", "attention" if maps else "picture"
        for title, view in zip(titles, (signs, road, weather, last), strict=True):
            put(view, tag(word(title, self.language), self.unit, DARK, LIGHT), 0, 0)
        return canvas
