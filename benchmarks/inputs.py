"""Inputs of every size, made once from one real clip and some real photos."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageOps

from roadlens.media.photo import Picture, read_photo
from roadlens.media.video import Clip

LOOP_SECONDS = 2  # that are encoded; a longer clip repeats them
APPROACH_SECONDS = 1.2


@dataclass(frozen=True)
class Camera:
    """How a clip is recorded. The bit rates are a dashcam's or a phone's, which decoding feels."""

    width: int = 1280
    height: int = 720
    megabits: int = 8
    fps: int = 30
    seconds: int = 10
    codec: str = "libx264"
    grain: int = 2  # the noise's standard deviation, in grey levels
    light: float = 1.0


def _fitted(picture: Picture, width: int, height: int) -> Picture:
    return np.asarray(ImageOps.fit(Image.fromarray(picture), (width, height), Image.BILINEAR))


def _encoded(pictures: Iterable[Picture], camera: Camera) -> io.BytesIO:
    noise = np.random.default_rng(0).normal(0, camera.grain, (camera.height + 64, camera.width, 1))
    noise, file = noise.astype(np.int8).repeat(3, 2), io.BytesIO()
    options = {"preset": "superfast", "x265-params": "log-level=none"}
    with av.open(file, "w", "mp4") as output:
        stream = output.add_stream(camera.codec, camera.fps, options, width=camera.width)
        stream.cctx.height, stream.cctx.bit_rate = camera.height, camera.megabits * 10**6
        for number, picture in enumerate(pictures):
            grain = noise[number * 37 % 64 :][: camera.height]
            shot = cv2.addWeighted(picture, camera.light, grain, 1, 0, dtype=cv2.CV_8U)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(shot, "rgb24")))
        output.mux(stream.encode())
    return file


def _save(video: io.BytesIO, laps: int, path: Path) -> None:
    """The video several times over, without encoding it again, and with noise for sound."""
    with av.open(path.with_suffix(".part"), "w", "mp4") as output:
        for lap in range(laps):
            with av.open(io.BytesIO(video.getvalue())) as source:
                own = source.streams.video[0]
                if not lap:
                    stream = output.add_stream_from_template(own)
                    sound = output.add_stream("aac", 48_000, layout="mono")
                    samples = round(48_000 * laps * own.duration * own.time_base)
                for packet in (p for p in source.demux(own) if p.size):
                    packet.pts += lap * own.duration
                    packet.dts += lap * own.duration
                    packet.stream = stream
                    output.mux(packet)
        hiss = np.random.default_rng(0).uniform(-0.05, 0.05, (1, samples)).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(hiss, "fltp", "mono")
        frame.sample_rate, frame.pts, frame.time_base = 48_000, 0, Fraction(1, 48_000)
        output.mux([*sound.encode(frame), *sound.encode()])
    path.with_suffix(".part").rename(path)


def _approach(photo: Path, camera: Camera) -> Iterator[Picture]:
    """A shaking camera drives into a street photo, from 0.6 to 3 times its size.

    Signs come from too small to see, grow, speed up and leave by the edge, all within a second.
    """
    picture, size = _fitted(read_photo(photo), 1920, 1080), (camera.width, camera.height)
    for time in np.arange(round(APPROACH_SECONDS * camera.fps)) / camera.fps:
        scale = camera.width / 1920 * 0.6 / (1 - 0.8 * time / APPROACH_SECONDS)
        shake = camera.width / 400 * np.sin([31 * time, 44 * time])
        shift = np.divide(size, 2) + shake - scale * np.array([960, 540])
        yield cv2.warpAffine(picture, np.c_[scale * np.eye(2), shift], size, borderValue=(90,) * 3)


@dataclass(frozen=True)
class Inputs:
    source_clip: Path
    source_photos: Sequence[Path]
    folder: Path

    def _path(self, name: str, camera: Camera) -> Path:
        return self.folder / f"{name}-{'-'.join(map(str, vars(camera).values()))}.mp4"

    def clip(self, camera: Camera = Camera()) -> Path:
        """The real clip, as this camera would have stored it."""
        if not (path := self._path("real", camera)).exists():
            with Clip(self.source_clip) as clip:
                some = islice(cycle(clip.frames()), LOOP_SECONDS * camera.fps)
                video = _encoded((_fitted(p, camera.width, camera.height) for _, p in some), camera)
            _save(video, camera.seconds // LOOP_SECONDS, path)
        return path

    def approaches(self, camera: Camera, count: int) -> Path:
        """A drive into each of the first photos in turn."""
        if not (path := self._path(f"approaches-{count}", camera)).exists():
            photos = self.source_photos[:count]
            _save(
                _encoded((p for photo in photos for p in _approach(photo, camera)), camera), 1, path
            )
        return path

    def photos(self, width: int, height: int, count: int, suffix: str = ".jpg") -> Path:
        """A folder of the photos at this size, repeated as needed."""
        folder = self.folder / f"{count}-photos-{width}x{height}{suffix.replace('.', '-')}"
        folder.mkdir(exist_ok=True)
        quick = {"enc_params": {"preset": "superfast"}, "quality": 60} if suffix == ".heic" else {}
        for number, photo in enumerate(islice(cycle(self.source_photos), count)):
            if not (path := folder / f"{number:04}{suffix}").exists():
                picture = Image.fromarray(_fitted(read_photo(photo), width, height))
                picture.save(path, **{"quality": 90} | quick)
        return folder
