"""From a weather example to what the network is shown: drawn weather, crops, signs and overlays.

Everything but the drawn weather is done to every class alike, so that neither a sign nor the look of
a source says anything about the weather.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from roadlens.drawing import effects
from roadlens.drawing.non_scenes import write
from roadlens.media.photo import Picture
from roadlens.training.synthesis import augment, road_scenes
from roadlens.training.synthesis.foreground_signs import with_sign
from roadlens.training.synthesis.road_scenes import Masked


def drawn_weather(picture: Picture, mask: np.ndarray, rng: Generator) -> tuple[Picture, str]:
    """A cloudy picture in fog or under snow, and its new label."""
    kind = rng.random()
    if kind < 0.7:
        return effects.fog(picture, rng.uniform(0.55, 1), rng), "foggy"
    white = effects.snow(effects.snow(picture, 1, rng), rng.uniform(0.4, 1), rng)
    road = effects.snow(picture, rng.uniform(0.2, 0.9), rng)
    return np.where(mask[:, :, None], road, white), "snowy"


def drawn_night(picture: Picture, mask: np.ndarray, foggy: bool, rng: Generator) -> Picture:
    """Fog stays fog at night because it glows in the colour of the lamps."""
    dark = road_scenes.night(picture, mask, rng)[0]
    if not foggy:
        return dark
    glow = cv2.blur(cv2.blur(dark, (31, 31)), (31, 31))
    lit = picture * road_scenes.LAMPS[rng.integers(4)] * rng.uniform(0.15, 0.45)
    return (0.35 * dark + 0.5 * glow + lit).clip(0, 255).astype(np.uint8)


def view(
    picture: Picture,
    mask: np.ndarray,
    side: int,
    least: float,
    signs: Sequence[np.ndarray],
    rng: Generator,
) -> Masked:
    """A square view of at least `least` of the picture. `signs` are RGBA drawings to stand in it."""
    picture, mask = augment.random_view(picture, mask, (side, side), least, rng)
    if signs and rng.random() < 0.14:
        picture, mask = with_sign(picture, mask, signs, rng)
    if mask.mean() > 0.15 and rng.random() < 0.1:
        picture, mask = road_scenes.bonnet(picture, mask, rng)
    picture = augment.recolour(picture, 0.45 if rng.random() < 0.85 else 0.9, rng)
    if rng.random() < 0.04:  # a bar on one side only is not cut off before the network
        picture, mask = road_scenes.bars(picture, mask, rng)
    if rng.random() < 0.08:  # a camera's clock
        y = int(side * rng.choice([0.06, 0.97]))
        write(
            picture,
            int(rng.integers(side // 2)),
            y,
            24,
            side / 40,
            [250, 250, float(rng.choice([0.0, 250.0]))],
            rng,
        )
    if rng.random() < 0.08:
        picture = effects.blur(picture, rng.uniform(0.3, 0.9), rng)
    return augment.recompress(picture, rng, 40) if rng.random() < 0.25 else picture, mask
