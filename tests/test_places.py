"""Clock times and positions, from EXIF, GPX and the track inside a clip. No model runs here."""

from datetime import datetime, timedelta

import pytest
from footage import NOON, retagged, write_gpx, write_photo
from helpers import quadrants, write_clip
from PIL.ExifTags import GPS, Base

from roadlens.errors import DataError, RoadLensError
from roadlens.jobs.survey.metadata import (
    Fix,
    Metadata,
    clip_metadata,
    fixes_from_tags,
    has_exiftool,
    photo_metadata,
)
from roadlens.jobs.survey.places import Locator, Track, Whereabouts, parse_offset, read_gpx
from roadlens.media.video import Clip

TAKEN = {Base.DateTimeOriginal: "2024:05:01 14:00:00"}
RIO = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (22.0, 54.0, 36.0),
    GPS.GPSLongitudeRef: "W",
    GPS.GPSLongitude: (43.0, 12.0, 0.0),
}
SATELLITES = {GPS.GPSDateStamp: "2024:05:01", GPS.GPSTimeStamp: (12.0, 0.0, 0.0)}
LOCAL = datetime(2024, 5, 1, 14)


@pytest.mark.parametrize("suffix", [".jpg", ".heic", ".png", ".webp"])
def test_a_photo_south_and_west(tmp_path, suffix):
    tags = TAKEN | {Base.OffsetTimeOriginal: "+02:00", Base.SubsecTimeOriginal: "25"}
    path = write_photo(tmp_path / f"a{suffix}", quadrants(), tags, RIO)
    where = Locator(offset=timedelta(hours=9)).locate(path, photo_metadata(path), None)
    assert (where.clock(None), where.position(None), where.notes) == (
        "2024-05-01T12:00:00.250+00:00",
        (-22.91, -43.2),
        [],
    )


@pytest.mark.parametrize(
    ("tags", "gps", "clock"),
    [
        (TAKEN, {}, LOCAL),
        (TAKEN, SATELLITES, NOON),
        (TAKEN | {Base.OffsetTimeOriginal: "   :  "}, {}, LOCAL),
        ({Base.DateTimeOriginal: "0000:00:00 00:00:00"}, {}, None),
        ({}, RIO | {GPS.GPSLatitude: (0.0, 0.0, 0.0), GPS.GPSLongitude: (0.0, 0.0, 0.0)}, None),
        ({}, RIO | {GPS.GPSStatus: "V"}, None),
        ({}, RIO | {GPS.GPSLatitudeRef: ""}, None),
    ],
)
def test_a_photo_with_no_usable_place(tmp_path, tags, gps, clock):
    path = write_photo(tmp_path / "a.jpg", quadrants(), tags, gps)
    assert photo_metadata(path) == Metadata(clock=clock)


def test_a_photo_without_a_zone_is_not_guessed_onto_a_track(tmp_path):
    tracks = read_gpx(write_gpx(tmp_path / "day.gpx", seconds=range(0, 9000, 30)))
    where = Locator(tracks).locate(tmp_path / "a.jpg", Metadata(clock=LOCAL), None)
    assert (where.clock(None), where.position(None)) == ("2024-05-01T14:00:00.000", None)
    assert "--clock-offset" in where.notes[0]
    where = Locator(tracks, parse_offset("+2")).locate(tmp_path, Metadata(clock=LOCAL), None)
    assert (where.position(None), where.notes) == ((48, 11), [])


@pytest.mark.parametrize(
    ("tags", "clock"),
    [
        ({}, None),
        ({"creation_time": "2024-05-01T14:00:00Z"}, LOCAL),
        ({"creation_time": "2024-05-01T12:00:01Z", "com.android.version": "14"}, NOON),
        ({"com.apple.quicktime.creationdate": "2024-05-01T14:00:00+0200"}, NOON),
    ],
)
def test_a_clips_start(tmp_path, monkeypatch, tags, clock):
    monkeypatch.setenv("PATH", "")
    second = write_clip(tmp_path / "a.mp4", [quadrants()] * 10)
    with Clip(retagged(second, tmp_path / "b.mp4", **tags)) as clip:
        assert clip_metadata(clip) == Metadata(clock=clock, fixes=None)


@pytest.mark.skipif(not has_exiftool(), reason="ExifTool is not on PATH")
@pytest.mark.parametrize(
    ("name", "clock", "latitude", "longitude"),
    [
        ("gopro-hero5.mp4", "2017-04-17T17:31:03", 33.1265, -117.3274),
        ("novatek.TS", "2021-03-18T15:39:35", 50.0001, 30.0001),
    ],
)
def test_the_track_inside_a_real_clip(shared, name, clock, latitude, longitude):
    with Clip(shared / "dashcams" / name) as clip:
        where = Locator().locate(clip.path, clip_metadata(clip), clip.duration)
    assert where.clock(1).startswith(clock) and not where.notes
    assert where.position(1) == pytest.approx((latitude, longitude), abs=6e-5)


def test_fixes_without_a_lock_are_left_out(tmp_path):
    tags = {"Main:GPSLatitude": 1, "Main:GPSLongitude": 1}
    for second in range(20):
        sample = {
            "SampleTime": second,
            "GPSDateTime": f"2024:05:01 12:00:{second:02}.000",
            "GPSLatitude": 48,
            "GPSLongitude": 11,
            "GPSMeasureMode": 3 if second >= 12 else 0,
        }
        tags |= {f"Doc{second + 1}:{name}": value for name, value in sample.items()}
    metadata = Metadata(clock=LOCAL, fixes=fixes_from_tags(tags))
    where = Locator().locate(tmp_path / "a.mp4", metadata, 20)
    assert (where.start, where.position(5), where.position(15)) == (NOON, None, (48, 11))
    assert where.notes == ["The track does not cover 10 of its 20 seconds."]


def test_a_late_track_without_sample_times_is_not_moved_to_the_clips_start(tmp_path):
    fixes = [Fix(None, NOON.timestamp() + second, 48, 11) for second in range(30, 60)]
    where = Locator().locate(tmp_path / "a.ts", Metadata(fixes=fixes), 60)
    assert where.position(0) is None and "no clock time" in where.notes[0]


def test_a_track_that_misses_the_clip_says_so_until_the_offset_is_right(tmp_path):
    write_gpx(tmp_path / "a.GPX")
    where = Locator().locate(tmp_path / "a.mp4", Metadata(clock=LOCAL), 4)
    assert where.position(2) is None
    assert all(part in where.notes[0] for part in ("not cover", "14:00:00", "11:59:55"))
    where = Locator(offset=timedelta(hours=2)).locate(tmp_path / "a.mp4", Metadata(clock=LOCAL), 4)
    assert (where.position(2.5), where.notes) == ((48.0025, 11), [])


def test_a_clips_own_track_comes_before_one_for_all(tmp_path):
    write_gpx(tmp_path / "a.gpx")
    locator = Locator(read_gpx(write_gpx(tmp_path / "all.gpx", latitude=10)))
    clips = [locator.locate(tmp_path / n, Metadata(clock=NOON), 4) for n in ("a.mp4", "b.mp4")]
    assert [where.position(0) for where in clips] == [(48, 11), (10, 11)]


@pytest.mark.parametrize(("length", "position"), [(5, (48.001, 11)), (600, None)])
def test_a_clip_without_a_clock_starts_with_a_track_of_its_length(tmp_path, length, position):
    write_gpx(tmp_path / "a.gpx", seconds=range(length))
    where = Locator().locate(tmp_path / "a.mp4", Metadata(), 4)
    assert where.position(1) == position and "no clock" in where.notes[0]


def test_the_route_joins_only_files_that_follow_on():
    def photo(seconds, latitude):
        return Whereabouts(NOON + timedelta(seconds=seconds), (latitude, 11))

    others = photo(10, 48.001), photo(600, 48.001), photo(10, 49), Whereabouts(None, (48, 11))
    assert [other.follows(photo(0, 48), 0) for other in others] == [True, False, False, False]


def test_between_fixes():
    track = Track([(0, 0, 179), (10, 1, -179), (500, 2, -179), (900, 2.0001, -179)])
    assert track.at(7.5) == pytest.approx((0.75, -179.5))
    assert track.at(700) == pytest.approx((2.00005, -179))  # standing still
    assert [track.at(time) for time in (-3, -1, 11, 200, 903)] == [
        None,
        (0, 179),
        (1, -179),
        None,
        None,
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
        lambda text: text.replace("UTF-8", "ISO-8859-1").replace("a log", "Süd").encode("latin-1"),
        lambda text: text.replace("+00:00", "").encode(),
        lambda text: text.replace("T12:00", "T14:00").replace("+00:00", "+02:00").encode(),
    ],
)
def test_gpx_as_loggers_save_it(tmp_path, change):
    path = write_gpx(tmp_path / "a.gpx", seconds=range(5))
    path.write_bytes(change(path.read_text()))
    assert read_gpx(path)[0].at(NOON.timestamp() + 2) == pytest.approx((48.002, 11))


@pytest.mark.parametrize(("text", "cause"), [("<gpx><trk>", "cut off"), ("<gpx/>", "no track")])
def test_a_bad_gpx_is_named(tmp_path, text, cause):
    (tmp_path / "a.gpx").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_gpx(tmp_path / "a.gpx")
    assert cause in Locator().locate(tmp_path / "a.mp4", Metadata(clock=NOON), 4).notes[0]


def test_offsets():
    seconds = {"0": 0, "+2": 7200, "-05:30": -19800, "-0:00:07.5": -7.5, "8760:00": 8760 * 3600}
    assert {text: parse_offset(text).total_seconds() for text in seconds} == seconds
    for text in ("", "+0200", "5.5", "2h", "1:75", "7200"):
        with pytest.raises(RoadLensError, match="hours"):
            parse_offset(text)
