"""The clock time and the camera's position at any moment of a file."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import gpxpy
import numpy as np
from gpxpy.geo import haversine_distance
from gpxpy.gpx import GPXException

from roadlens.errors import DataError, RoadLensError
from roadlens.jobs.survey.metadata import Fix, Metadata, Position, as_position

EDGE_SECONDS = 2.0  # a fix stands for the moments this close to it
GAP_SECONDS = 60.0  # between fixes farther apart, the position is unknown ...
STANDING_METRES = 50.0  # ... unless they are this close: loggers pause while they stand still
SAME_LENGTH_SECONDS = 3.0
TOP_SPEED = 70.0  # metres a second
ASK_OFFSET = "Give --clock-offset, the camera clock's lead on UTC, such as +02:00 or 0."


def parse_offset(text: str) -> timedelta:
    match = re.fullmatch(r"([+-]?)(\d{1,6})(?::([0-5]\d))?(?::([0-5]\d(?:\.\d+)?))?", text.strip())
    if not match or (len(match[2]) > 2 and not match[3]):  # +0200 is not 200 hours
        raise RoadLensError(
            f"--clock-offset is hours[:minutes[:seconds]], such as +2 or -05:30, not {text!r}."
        )
    hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    offset = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return -offset if match[1] == "-" else offset


class Track:
    """Positions over time, from (seconds, latitude, longitude) in any order."""

    def __init__(self, points: Iterable[tuple[float, float, float]]) -> None:
        table = np.array(sorted(points))
        self.times, self._positions = table[:, 0], table[:, 1:]
        self.start, self.end = float(self.times[0]), float(self.times[-1])

    def at(self, time: float) -> Position | None:
        index = bisect_left(self.times, time)  # type: ignore[arg-type]
        before, after = max(index - 1, 0), min(index, len(self.times) - 1)
        gap = self.times[after] - self.times[before]
        one, two = self._positions[[before, after]].tolist()
        if gap and (gap <= GAP_SECONDS or haversine_distance(*one, *two) <= STANDING_METRES):
            share = float((time - self.times[before]) / gap)
            east = math.remainder(two[1] - one[1], 360)  # the short way, across 180 degrees too
            return one[0] + share * (two[0] - one[0]), math.remainder(one[1] + share * east, 360)
        for near, position in ((before, one), (after, two)):
            if abs(self.times[near] - time) <= EDGE_SECONDS:
                return position[0], position[1]
        return None


def read_gpx(path: Path) -> list[Track]:
    """One track for each of the file's, in seconds since 1970."""
    try:
        document = gpxpy.parse(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except (GPXException, ValueError):
        raise DataError(f"Cannot read {path}: it is cut off, or is not GPX in UTF-8.") from None
    tracks = []
    for track in document.tracks:
        points = [
            (point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp(), *position)
            for point in track.walk(only_points=True)
            if point.time and (position := as_position(point.latitude, point.longitude))
        ]
        tracks += [Track(points)] if points else []
    if not tracks:
        raise DataError(f"{path} has no track points with times.")
    return tracks


@dataclass
class Whereabouts:
    """One file's clock and tracks, with notes on what could not be matched."""

    start: datetime | None = None
    fixed: Position | None = None
    tracks: list[tuple[Track, float]] = field(default_factory=list)  # with their time at our start
    notes: list[str] = field(default_factory=list)

    def clock(self, time: float | None) -> str | None:
        if not self.start:
            return None
        return (self.start + timedelta(seconds=time or 0)).isoformat(timespec="milliseconds")

    def position(self, time: float | None) -> Position | None:
        found = (track.at(start + (time or 0)) for track, start in self.tracks)
        position = self.fixed or next(filter(None, found), None)
        return position and (round(position[0], 7), round(position[1], 7))

    def follows(self, other: "Whereabouts", duration: float) -> bool:
        """Whether this starts soon after the other's end, and where a car could have got to."""
        here, there = self.position(0), other.position(duration)
        if not (here and there and self.start and other.start):
            return False
        gap = abs(self.start.timestamp() - other.start.timestamp() - duration)
        reach = TOP_SPEED * (gap + EDGE_SECONDS)
        return gap <= GAP_SECONDS and haversine_distance(*here, *there) <= reach


@dataclass(frozen=True)
class Locator:
    """Matches files with tracks. `offset` is the lead on UTC of clocks that have no sure zone."""

    tracks: Sequence[Track] = ()
    offset: timedelta | None = None

    def locate(self, path: Path, metadata: Metadata, duration: float | None) -> Whereabouts:
        where = Whereabouts(self._clock(metadata.clock, duration), metadata.position)
        if where.fixed:
            return where
        own: list[Track] = []
        if duration is not None:
            own = _sidecar(path, where.notes)
            own += _embedded(metadata.fixes or [], duration, where)
            if not where.start and own and _as_long(own[0], duration):
                where.start = datetime.fromtimestamp(own[0].start, UTC)
                where.notes.append("It has no clock, so it is taken to start with its GPX track.")
        if where.start and where.start.tzinfo:
            start = where.start.timestamp()
            first, last = start - EDGE_SECONDS, start + (duration or 0) + EDGE_SECONDS
            mine, given = (
                [(track, start) for track in tracks if track.start <= last and first <= track.end]
                for tracks in (own, self.tracks)
            )
            where.tracks = mine + where.tracks + given
        if tracks := [*own, *self.tracks]:
            where.notes += _mismatch(where, tracks, duration)
        elif where.tracks:
            where.notes += _gaps(where, duration)
        return where

    def _clock(self, clock: datetime | None, duration: float | None) -> datetime | None:
        """In UTC. Only a photo that names no zone is left in the camera's own time."""
        if clock and clock.tzinfo:
            return clock.astimezone(UTC)
        if clock and (self.offset is not None or duration is not None):
            return clock.replace(tzinfo=UTC) - (self.offset or timedelta())
        return clock


def _sidecar(clip: Path, notes: list[str]) -> list[Track]:
    """The tracks of `drive.gpx` or `drive.mp4.gpx`, beside `drive.mp4`."""
    for name in (f"{stem}.{end}" for stem in (clip.stem, clip.name) for end in ("gpx", "GPX")):
        with suppress(OSError):  # such as a name that is too long
            if clip.with_name(name).exists():
                try:
                    return read_gpx(clip.with_name(name))
                except DataError as error:
                    notes.append(str(error))
                    break
    return []


def _embedded(fixes: list[Fix], duration: float, where: Whereabouts) -> list[Track]:
    """Sets the clock by the satellites, and takes in the fixes that have their time in the clip.

    Fixes that have only a clock time are returned, to be matched as a GPX track is.
    """
    if timed := [(f.time, f.latitude, f.longitude) for f in fixes if f.time is not None]:
        where.tracks.append((Track(timed), 0))
        starts = [f.timestamp - f.time for f in fixes if f.timestamp and f.time is not None]
        if starts:  # a receiver's first times can be far off
            where.start = datetime.fromtimestamp(float(np.median(starts)), UTC)
        return []
    if dated := [(f.timestamp, f.latitude, f.longitude) for f in fixes if f.timestamp]:
        track = Track(dated)
        if _as_long(track, duration):
            where.start = datetime.fromtimestamp(track.start, UTC)
        return [track]
    return []


def _as_long(track: Track, duration: float) -> bool:
    return abs(track.end - track.start - duration) <= SAME_LENGTH_SECONDS


def _gaps(where: Whereabouts, duration: float | None) -> list[str]:
    seconds = range(math.ceil(duration or 1))
    if missing := sum(where.position(second) is None for second in seconds):
        return [f"The track does not cover {missing} of its {len(seconds)} seconds."]
    return []


def _mismatch(where: Whereabouts, tracks: list[Track], duration: float | None) -> list[str]:
    """Why a file has no place, or only in part, though there are tracks."""
    if any(where.position(second) for second in range(math.ceil(duration or 1))):
        return _gaps(where, duration)
    if not where.start:
        return ["It has no clock time to match with a track, so it has no place."]
    if not where.start.tzinfo:
        return [f"Its clock has no time zone, so it has no place on a track. {ASK_OFFSET}"]
    now = where.start.timestamp()
    nearest = min(tracks, key=lambda track: max(track.start - now, now - track.end))
    taken, first, last = (
        f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"
        for seconds in (now, nearest.start, nearest.end)
    )
    return [
        f"The track does not cover it, so it has no place: it was taken at {taken} UTC, and the "
        f"nearest track runs from {first} to {last}. If the camera's clock is not on UTC, "
        "check --clock-offset."
    ]
