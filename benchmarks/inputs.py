"""Inputs of every size, made once from one real clip and one real photo."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from roadlens.examples.drawn import draw_scene
from roadlens.media.photo import read_photo
from roadlens.media.video import Clip


@dataclass(frozen=True)
class Inputs:
    source_clip: Path
    source_photo: Path
    folder: Path

    def _pictures(self) -> Iterator[Image.Image]:
        with Clip(self.source_clip) as clip:
            yield from (Image.fromarray(picture) for _, picture in clip.frames())

    def clip(self, width: int, height: int, frames: int = 200) -> Path:
        path = self.folder / f"{width}x{height}-{frames}.mp4"
        if not path.exists():
            pictures = chain.from_iterable(make() for make in repeat(self._pictures))
            with av.open(path.with_suffix(".part"), "w", "mp4") as output:
                stream = output.add_stream(
                    "libx264", 25, {"preset": "veryfast"}, width=width, height=height
                )
                for picture in islice(pictures, frames):
                    fitted = ImageOps.fit(picture, (width, height), Image.Resampling.BILINEAR)
                    output.mux(stream.encode(av.VideoFrame.from_image(fitted)))
                output.mux(stream.encode())
            path.with_suffix(".part").rename(path)
        return path

    def repeated(self, clip: Path, times: int) -> Path:
        """The clip's packets several times over, without encoding again."""
        path = clip.with_stem(f"{clip.stem}x{times}")
        with av.open(path, "w") as output:
            for lap in range(times):
                with av.open(clip) as source:
                    video = source.streams.video[0]
                    stream = output.streams[0] if lap else output.add_stream_from_template(video)
                    for packet in (p for p in source.demux(video) if p.dts is not None):
                        packet.pts += lap * video.duration
                        packet.dts += lap * video.duration
                        packet.stream = stream
                        output.mux(packet)
        return path

    def photo(self, width: int, height: int) -> Path:
        path = self.folder / f"{width}x{height}.jpg"
        if not path.exists():
            picture = Image.fromarray(read_photo(self.source_photo))
            ImageOps.fit(picture, (width, height)).save(path, quality=90)
        return path

    def fifty_signs(self) -> Path:
        codes = ["pl50", "pn", "pl80", "pne", "ps"]
        posts = [(x, 26, np.roll(codes, n)[:2]) for n, x in enumerate(np.linspace(-12, 15, 25))]
        path = self.folder / "fifty-signs.jpg"
        Image.fromarray(draw_scene("sunny", posts, (1920, 1080))).save(path)
        return path

    def photos(self, count: int) -> Path:
        folder = self.folder / f"photos-{count}"
        folder.mkdir(exist_ok=True)
        content = self.photo(640, 480).read_bytes()
        for number in range(count):
            (folder / f"{number}.jpg").write_bytes(content)
        return folder
