"""Photos, clips and tracks with a known time and place, and a survey's tables."""

import csv
from datetime import UTC, datetime, timedelta

import av
from PIL import Image
from PIL.ExifTags import IFD

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_gpx(path, start=NOON, seconds=range(-5, 10), latitude=48.0):
    """Due north along 11 degrees east, by 0.001 degrees a second from `latitude` at `start`."""
    points = "".join(
        f'<trkpt lat="{latitude + second / 1000}" lon="11">'
        f"<time>{(start + timedelta(seconds=second)).isoformat()}</time></trkpt>\n"
        for second in seconds
    )
    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<gpx version="1.1" creator="a logger" xmlns="http://www.topografix.com/GPX/1/1">\n'
        f"<trk><trkseg>\n{points}</trkseg></trk></gpx>\n"
    )
    return path


def write_photo(path, picture, tags=(), gps=()):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(tags)
    exif.get_ifd(IFD.GPSInfo).update(gps)
    Image.fromarray(picture).save(path, exif=exif.tobytes(), quality=92)
    return path


def retagged(source, path, **tags):
    """A copy of a clip with these tags."""
    options = {"movflags": "use_metadata_tags"}
    with av.open(str(source)) as clip, av.open(str(path), "w", options=options) as copy:
        copy.metadata.update(tags)
        stream = copy.add_stream_from_template(clip.streams.video[0])
        for packet in clip.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                copy.mux(packet)
    return path
