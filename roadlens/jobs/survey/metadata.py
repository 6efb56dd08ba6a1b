"""What a file itself says about when and where it was taken."""

import json
import shutil
import subprocess
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from PIL.ExifTags import GPS, IFD, Base
from pydantic import BaseModel

from roadlens.media.photo import open_photo
from roadlens.media.video import Clip

EXIFTOOL_TAGS = "SampleTime GPSDateTime GPSLatitude GPSLongitude GPSMeasureMode GPSStatus".split()
EXIFTOOL_SECONDS = 1800
UNSET_CLOCK_YEAR = 1980  # clocks that were never set start in 1904, 1970 or 1980
BAD_VALUE = (LookupError, TypeError, ValueError, ArithmeticError)

Position = tuple[float, float]  # latitude and longitude, in degrees


class Fix(NamedTuple):
    """One GPS reading inside a clip."""

    time: float | None  # seconds into the clip
    timestamp: float | None  # seconds since 1970, UTC
    latitude: float
    longitude: float


class Metadata(BaseModel):
    clock: datetime | None = None  # of a photo or a clip's start; with a zone only if that is sure
    position: Position | None = None  # a photo's
    fixes: list[Fix] | None = []  # a clip's; None if there was no ExifTool to look for them


def as_position(latitude: Any, longitude: Any) -> Position | None:
    """None for what is no place on Earth, and for 0, 0, which receivers write without a fix."""
    with suppress(*BAD_VALUE):
        north, east = float(latitude), float(longitude)
        if abs(north) <= 90 and abs(east) <= 180 and (north or east):
            return north, east
    return None


def _clock(text: Any) -> datetime | None:
    """From ISO 8601, or from EXIF's form of it, which has colons in the date."""
    with suppress(*BAD_VALUE):
        text = text.strip("\0 ") if isinstance(text, str) else ""
        clock = datetime.fromisoformat(text[:10].replace(":", "-") + text[10:])
        return clock if UNSET_CLOCK_YEAR < clock.year < 3000 else None
    return None


def photo_metadata(path: Path) -> Metadata:
    """From EXIF. A damaged block leaves the photo without a place, but still surveyed."""
    with suppress(OSError, SyntaxError, *BAD_VALUE):
        if image := open_photo(path):
            with image:
                exif = image.getexif()
                tags, gps = exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
            return Metadata(clock=_exif_clock(tags, gps), position=_exif_position(gps))
    return Metadata()


def _exif_clock(tags: dict[int, Any], gps: dict[int, Any]) -> datetime | None:
    """The camera's time if it has a zone, else the satellites', else the camera's all the same."""
    taken = str(tags.get(Base.DateTimeOriginal, "")).strip("\0 ")
    if (fraction := str(tags.get(Base.SubsecTimeOriginal, "")).strip("\0 ")).isdecimal():
        taken += f".{fraction}"
    if Base.OffsetTimeOriginal in tags and (
        clock := _clock(f"{taken}{tags[Base.OffsetTimeOriginal]}")
    ):
        return clock
    with suppress(*BAD_VALUE):
        if midnight := _clock(gps[GPS.GPSDateStamp].strip("\0 ") + " 00:00:00Z"):
            return midnight + timedelta(hours=_sexagesimal(gps[GPS.GPSTimeStamp]))
    return _clock(taken)


def _sexagesimal(parts: tuple[Any, ...]) -> float:
    return sum(float(part) / 60**index for index, part in enumerate(parts))


def _exif_position(gps: dict[int, Any]) -> Position | None:
    with suppress(*BAD_VALUE):
        north = {"N": 1, "S": -1}[gps[GPS.GPSLatitudeRef][0].upper()]
        east = {"E": 1, "W": -1}[gps[GPS.GPSLongitudeRef][0].upper()]
        if gps.get(GPS.GPSStatus) != "V":  # "void"
            latitude, longitude = gps[GPS.GPSLatitude], gps[GPS.GPSLongitude]
            return as_position(north * _sexagesimal(latitude), east * _sexagesimal(longitude))
    return None


def has_exiftool() -> bool:
    return shutil.which("exiftool") is not None


def clip_metadata(clip: Clip) -> Metadata:
    # FFmpeg joins the values of a tag that a file has twice.
    tags = {name.lower(): value.split(";")[0] for name, value in clip.metadata.items()}
    clock = _clock(tags.get("com.apple.quicktime.creationdate"))
    if not clock and (clock := _clock(tags.get("creation_time"))):
        if "com.android.version" in tags:  # true UTC, but written when the recording ends
            clock -= timedelta(seconds=clip.duration or 0)
        else:  # marked as UTC, though most cameras write their local time
            clock = clock.replace(tzinfo=None)
    return Metadata(clock=clock, fixes=_embedded_fixes(clip))


def _embedded_fixes(clip: Clip) -> list[Fix] | None:
    if not has_exiftool():
        return None
    # Only -ee3 searches the whole of a transport stream. In other files it costs time for nothing.
    depth = "-ee3" if clip.format == "mpegts" else "-ee"
    command = ["exiftool", depth, "-api", "LargeFileSupport=1", "-json", "-n", "-G3"]
    command += [*(f"-{tag}" for tag in EXIFTOOL_TAGS), str(clip.path.absolute())]
    try:
        output = subprocess.run(command, capture_output=True, timeout=EXIFTOOL_SECONDS).stdout
        (tags,) = json.loads(output.decode(errors="replace"))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return fixes_from_tags(tags)


def fixes_from_tags(tags: dict[str, Any]) -> list[Fix]:
    """ExifTool names each timed sample's tags `Doc1:GPSLatitude`, `Doc2:GPSLatitude` and so on."""
    samples: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in tags.items():
        group, _, name = key.partition(":")
        if group.startswith("Doc"):
            samples[group][name] = value
    fixes = []
    for sample in samples.values():
        position = as_position(sample.get("GPSLatitude"), sample.get("GPSLongitude"))
        locked = sample.get("GPSMeasureMode") not in (0, 1) and sample.get("GPSStatus") != "V"
        time = sample.get("SampleTime")
        time = time if isinstance(time, int | float) else None
        clock = _clock(str(sample.get("GPSDateTime")).removesuffix("Z") + "Z")
        if position and locked and (clock or time is not None):
            fixes.append(Fix(time, clock.timestamp() if clock else None, *position))
    return fixes
