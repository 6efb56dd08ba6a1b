"""Road scenes and a clip drawn from nothing, so that the page has examples without a network."""

import hashlib
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from roadlens.drawing.effects import apply_effects
from roadlens.drawing.sign_art import OUTLINES, Face
from roadlens.drawing.text import font
from roadlens.examples import Example
from roadlens.media.photo import Picture
from zoo.runtime.machine import cache_folder

EYE, HALF_ROAD = 1.5, 3.7  # metres: the camera's height, and half the road's width
CAMERA_X = 1.5
Post = tuple[float, float, Sequence[str]]  # metres to the right, metres ahead, signs from the top
SKIES = {  # overhead, at the horizon, cloud cover, verge, leaves
    "sunny": ((52, 118, 214), (176, 208, 240), 0.25, (104, 134, 52), (52, 92, 36)),
    "cloudy": ((128, 134, 146), (196, 200, 206), 0.9, (78, 100, 54), (42, 66, 40)),
    "snowy": ((176, 184, 198), (216, 220, 228), 0.6, (228, 233, 242), (150, 162, 168)),
}
SCENES: dict[str, tuple[str, Sequence[Post], dict[str, float]]] = {
    "sunny": ("sunny", [(5.2, 11, ["pl60"]), (-4.9, 20, ["pn"])], {}),
    "cloudy": ("cloudy", [(5.0, 10, ["ps"]), (-4.8, 15, ["pne"])], {}),
    "foggy": ("cloudy", [(5.0, 10, ["pg", "pl30"])], {"fog": 0.8}),
    "snowy": ("snowy", [(5.1, 11, ["pl40"])], {"snow": 0.45}),
}
DRIVE: Sequence[Post] = [(5.2, 24, ["pl80"]), (5.2, 46, ["pn"]), (5.2, 68, ["pl50"])]


@cache
def _noise(seed: int, roughness: float) -> np.ndarray:
    """A tile of fractal noise that repeats without a seam."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(512), np.fft.fftfreq(512))) + 0.002
    white = np.fft.fft2(np.random.default_rng(seed).standard_normal((512, 512)))
    tile = np.fft.ifft2(white / frequency**roughness).real
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


def _texture(seed: int, roughness: float, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    u, v = (np.ascontiguousarray(x % 512, np.float32) for x in np.broadcast_arrays(u, v))
    return cv2.remap(_noise(seed, roughness), u, v, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)[
        :, :, None
    ]


def _mix(under: np.ndarray, over: object, share: np.ndarray) -> np.ndarray:
    return under + (np.asarray(over, np.float32) - under) * share.clip(0, 1)


@cache
def _sign(code: str) -> np.ndarray:
    face = Face(np.random.default_rng(3), str(font(12).path), side=192)
    if code.startswith("pl"):
        face.plate("circle", ("red", 1), ("white", 0.78))
        face.write(code[2:], 0.5, 0.5, 0.56, 0.4, "black")
    elif code == "ps":
        face.plate("octagon", ("white", 1), ("red", 0.93))
        face.write("STOP", 0.5, 0.5, 0.8, 0.32, "white")
    elif code == "pg":
        face.plate("inverted", ("red", 1), ("white", 0.68))
    elif code == "pne":
        face.plate("circle", ("white", 1), ("red", 0.96))
        face.bar(0, 0.76, 0.19, "white")
    else:
        face.plate("circle", ("red", 1), ("blue", 0.76))
        face.bar(45, 0.86, 0.1, "red")
        face.bar(-45, 0.86, 0.1, "red")
    alpha = np.zeros(face.pixels.shape[:2], np.uint8)
    cv2.fillPoly(alpha, [(OUTLINES[face.shape] * 191).astype(np.int32)], (255,), cv2.LINE_AA)
    return np.dstack([face.pixels, alpha])


@cache
def _tree(seed: int, leaves: tuple[int, int, int]) -> np.ndarray:
    y, x = np.mgrid[0:1:256j, -1:1:192j]
    clumps, fine = _texture(seed, 1.4, x * 200, y * 500), _texture(9, 0.6, x * 96 + seed, y * 256)
    crown = (1 - np.hypot(x / 0.8, (y - 0.44) / 0.38))[:, :, None] + 0.13 * clumps + 0.05 * fine
    trunk = ((abs(x) < 0.05) & (y > 0.5))[:, :, None]
    colour = np.array(leaves) * (1.25 + 0.2 * clumps + 0.2 * fine - (0.5 * y + 0.2 * x)[:, :, None])
    pixels = np.where(trunk & (crown < 0.05), (58, 46, 36), colour)
    return np.dstack([pixels, 255 * np.maximum(crown * 14, trunk)]).clip(0, 255).astype(np.uint8)


class Stage:
    """A straight road seen from a car, `travelled` metres along."""

    def __init__(self, sky: str, size: tuple[int, int], travelled: float) -> None:
        self.sky, self.size, self.travelled = sky, size, travelled
        self.focal, self.horizon = 0.85 * size[0], round(0.52 * size[1])

    def backdrop(self) -> np.ndarray:
        top, low, cover, _, leaves = SKIES[self.sky]
        y, x = np.mgrid[0 : 1 : self.horizon * 1j, -1 : 1 : self.size[0] * 1j]
        sky = _mix(np.array(top, np.float32), low, y[:, :, None] ** 1.6)
        clouds = _texture(1, 1.7, x * 110 / (1.3 - y), 150 / (1.3 - y))
        shade = (250 - 80 * cover) + 20 * cover * _texture(
            2, 1.7, x * 90 / (1.3 - y), 130 / (1.3 - y)
        )
        sky = _mix(sky, shade * (0.98, 0.99, 1.02), clouds * 0.6 + 2.4 * cover - 1)
        ridge = 0.87 + 0.035 * _texture(3, 2.2, x * 200, 0 * y)
        hills = _mix(
            np.array(leaves, np.float32), low, 0.45 + 0.04 * _texture(4, 1.2, x * 400, y * 500)
        )
        return _mix(sky, hills, (y[:, :, None] - ridge) * self.horizon)

    def ground(self) -> np.ndarray:
        width, height = self.size
        ahead = EYE * self.focal / (np.arange(height - self.horizon)[:, None] + 1.5)
        across = (np.arange(width) - width / 2) * ahead / self.focal + CAMERA_X
        along, near = ahead + self.travelled, np.exp(-ahead / 45)[:, :, None]
        side, pixel = abs(across)[:, :, None], (ahead / self.focal)[:, :, None]
        grain = _texture(5, 0.5, across * 90, along * 45) * near
        patches = _texture(6, 1.5, across * 22, along * 7)
        wear = _texture(7, 1.5, across * 50, along * 1.5)
        road = (
            (106 if self.sky == "sunny" else 92) * (1 + 0.05 * grain + 0.05 * wear) * (1, 1, 1.04)
        )
        dashes = (along % 9 < 3.5)[:, :, None] * (0.07 - side)
        road = _mix(road, (232, 232, 226), np.maximum(dashes, 0.07 - abs(side - 3.4)) / pixel)
        snow = self.sky == "snowy"
        verge = np.array(SKIES[self.sky][3]) * (
            1 + (0.2 * grain + 0.1 * patches) * (0.2 if snow else 1)
        )
        ground = _mix(road, verge, (side - HALF_ROAD + 0.03 * patches) / (pixel + 0.04))
        return _mix(ground, SKIES[self.sky][1], (ahead / 700)[:, :, None])

    def stand(
        self, canvas: Image.Image, sprite: np.ndarray, x: float, z: float, top: float, tall: float
    ) -> None:
        """A flat thing facing the camera, its top `top` metres above the ground."""
        scale = self.focal / (z - self.travelled)
        height = max(1, round(tall * scale))
        width = max(1, round(height * sprite.shape[1] / sprite.shape[0]))
        image = Image.fromarray(sprite).resize((width, height), Image.Resampling.BILINEAR)
        left = round(self.size[0] / 2 + (x - CAMERA_X) * scale - width / 2)
        canvas.paste(image, (left, round(self.horizon + (EYE - top) * scale)), image)


def draw_scene(
    sky: str, posts: Sequence[Post], size: tuple[int, int] = (1120, 700), travelled: float = 0
) -> Picture:
    stage, rng = Stage(sky, size, travelled), np.random.default_rng(5)
    canvas = Image.fromarray(
        np.vstack([stage.backdrop(), stage.ground()]).clip(0, 255).astype(np.uint8)
    )
    things = []
    for number, z in enumerate(np.arange(14, 220, 2.6)):
        tall, x = rng.uniform(6, 11), rng.uniform(11, 26) * (-1) ** number
        things.append((z, _tree(10 + number % 5, SKIES[sky][4]), x, tall, tall))
    for x, z, codes in posts:
        things.append((z + 0.01, np.full((40, 1, 4), (128, 130, 134, 255), np.uint8), x, 3.0, 3.0))
        things += [(z, _sign(code), x, 3.3 - 1.0 * n, 0.95) for n, code in enumerate(codes)]
    for z, sprite, x, top, tall in sorted(things, key=lambda thing: -thing[0]):
        if z - travelled > max(3, abs(x)):
            stage.stand(canvas, sprite, x, z, top, tall)
    return np.asarray(cv2.GaussianBlur(np.asarray(canvas), (0, 0), 0.6))


def drawn_picture(name: str) -> Picture:
    sky, posts, effects = SCENES[name]
    return apply_effects(draw_scene(sky, posts), effects)


def draw_clip(path: Path, seconds: float = 4.0, size: tuple[int, int] = (640, 400)) -> None:
    from roadlens.media.encoder import Encoder

    with Encoder(path, 15) as encoder:
        for time in np.arange(0, seconds, 1 / 15):
            encoder.write(draw_scene("sunny", DRIVE, size, 15 * time), time)
        encoder.finish(seconds)


def _cached(name: str) -> Path:
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    return cache_folder() / f"drawn-{version}" / name


def drawn_example(name: str) -> Example:
    """A scene by name, or "drive" for the clip. It is drawn on first use."""
    path = _cached(f"drawn-{name}.{'mp4' if name == 'drive' else 'jpg'}")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch, suppress(FileExistsError):
            partial = Path(scratch, path.name)
            if name == "drive":
                draw_clip(partial)
            else:
                Image.fromarray(drawn_picture(name)).save(partial, quality=90)
            partial.rename(path)
    return Example(path, "drawn")
