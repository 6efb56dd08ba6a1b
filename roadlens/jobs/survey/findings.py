"""One file through the pipeline, with nothing drawn."""

import hashlib
import io
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from pydantic import BaseModel, ConfigDict

import roadlens
from roadlens.drawing.crops import sign_crop
from roadlens.errors import ModelError, RoadLensError
from roadlens.jobs.survey.metadata import Metadata, clip_metadata, photo_metadata
from roadlens.media.inputs import is_photo
from roadlens.media.photo import Picture
from roadlens.media.video import Clip
from roadlens.pipeline import Lens
from roadlens.results import Sign
from roadlens.video.analysis import ClipAnalysis
from zoo.store.sources import locate


@dataclass(frozen=True)
class Settings:
    """What the models' answers depend on. Each model is a name as `Lens` takes it, or None."""

    detector: str | None
    segmenter: str | None
    weather: str | None
    min_score: float
    every_frame: bool = False
    device: str | None = None

    def lens(self) -> Lens:
        return Lens(self.detector, self.segmenter, self.weather, self.device, self.min_score)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the release, the options and the models' files, but not with their names."""
        options = f"{roadlens.__version__} {self.min_score} {self.every_frame}"
        digest = hashlib.sha256(options.encode())
        for name in (self.detector, self.segmenter, self.weather):
            digest.update(b"next model")
            for path in sorted(locate(name).iterdir()) if name else ():
                if path.suffix in (".json", ".safetensors"):
                    with path.open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


class Sighting(NamedTuple):
    """A physical sign where it was clearest. In a photo, the time is None."""

    time: float | None
    code: str
    score: float
    crop: bytes  # a JPEG


class Reading(NamedTuple):
    time: float | None
    label: str | None
    light: str | None


class Findings(BaseModel):
    """All that a survey needs of a file, so that tables can be made again without the file."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    signs: list[Sighting]
    readings: list[Reading]
    metadata: Metadata
    duration: float | None = None  # None for a photo
    warnings: list[str] = []  # keys of `words`


Outcome = Findings | str  # or why the file failed
Progress = Callable[[float], object]  # is told the share of a file that is done


def examine(
    lens: Lens, path: Path, every_frame: bool, progress: Progress = lambda _: None
) -> Outcome:
    """One bad file does not end a survey, but a bad model does."""
    try:
        return _photo(lens, path) if is_photo(path) else _clip(lens, path, every_frame, progress)
    except ModelError:
        raise
    except RoadLensError as error:
        return str(error)
    except Exception as error:
        return f"Cannot survey {path.name}: {type(error).__name__}: {error}"


def _sighting(time: float | None, sign: Sign, crop: Picture) -> Sighting:
    jpeg = io.BytesIO()
    Image.fromarray(crop).save(jpeg, "JPEG", quality=88, optimize=True)
    return Sighting(time, sign.code, round(sign.score, 4), jpeg.getvalue())


def _photo(lens: Lens, path: Path) -> Findings:
    scene = lens.analyze(path)
    return Findings(
        signs=[_sighting(None, s, sign_crop(scene.picture, s.box)) for s in scene.signs],
        readings=[Reading(None, scene.weather.label, scene.weather.light)] if scene.weather else [],
        metadata=photo_metadata(path),
    )


def _clip(lens: Lens, path: Path, every_frame: bool, progress: Progress) -> Findings:
    analysis = ClipAnalysis(lens, every_frame=every_frame)
    with Clip(path) as clip, closing(analysis.run(clip)) as times:
        length = clip.duration
        for time in times:
            progress(min(time / length, 1) if length else 0)
        metadata = clip_metadata(clip)
    faults = {"cut-off": clip.cut_off, "other-tracks": clip.other_tracks}
    return Findings(
        signs=[_sighting(t.to_dict()["time"], t.sign, t.crop) for t in analysis.tracker.tracks()],
        readings=[Reading(round(time, 3), w.label, w.light) for time, w in analysis.timeline],
        metadata=metadata,
        duration=clip.duration,
        warnings=[key for key, present in faults.items() if present],
    )
