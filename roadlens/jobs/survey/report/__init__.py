"""`report.html`: one file, with its pictures, style and script inside it."""

import base64
import io
import math
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from sqlite3 import Row
from typing import Any

import jinja2
from PIL import Image, ImageOps

from roadlens.jobs.survey.report.timeline import strips
from roadlens.jobs.survey.store import as_text
from roadlens.jobs.survey.tables import Tables, replacing

MOST_CROPS = 3000  # about 12 MB. Beyond it, the sheet shows those that most need checking.
MOST_ROUTE_POINTS = 50_000
MOST_LISTED = 1000  # failures, and notes
# Each class's least sure signs, taken in turns, so that a rare class is never crowded out.
SHEET = """WITH ranked AS (
    SELECT rowid AS id, *, count(*) OVER (PARTITION BY code) AS total,
           row_number() OVER (PARTITION BY code ORDER BY score) AS rank FROM signs)
SELECT * FROM (SELECT * FROM ranked ORDER BY rank LIMIT ?) ORDER BY total DESC, code, rank"""


def minutes(seconds: float) -> str:
    """As a video player shows a time."""
    whole = int(seconds)
    hours = f"{whole // 3600}:" if whole >= 3600 else ""
    return f"{hours}{whole // 60 % 60:0{2 if hours else 1}}:{whole % 60:02}"


def readable(clock: str) -> str:
    return clock[:19].replace("T", " ") + (" UTC" if clock.endswith("+00:00") else "")


def _brightened(crop: Path) -> str:
    """As a JPEG in Base64. Against the sky, a sign is often too dark to check."""
    jpeg = io.BytesIO()
    with Image.open(crop) as image:
        ImageOps.autocontrast(image, (0, 1), preserve_tone=True).save(jpeg, "JPEG", quality=82)
    return base64.b64encode(jpeg.getvalue()).decode()


def _route(tables: Tables, points: int) -> Iterator[list[list[float]]]:
    """The route's unbroken stretches, with fewer points if there are too many."""
    step = max(1, math.ceil(points / MOST_ROUTE_POINTS))
    for _, rows in groupby(tables.rows("SELECT * FROM route"), lambda row: row["stretch"]):
        stretch = [[round(row["latitude"], 6), round(row["longitude"], 6)] for row in rows]
        yield [*stretch[:-1:step], stretch[-1]]


def _sheet(tables: Tables) -> Iterator[dict[str, Any]]:
    for _, rows in groupby(tables.rows(SHEET, MOST_CROPS), lambda row: row["code"]):
        signs: list[Row] = list(rows)
        yield dict(signs[0]) | {"signs": signs}


def write_report(tables: Tables) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "minutes": minutes,
        "readable": readable,
        "file_name": lambda source: Path(source).name,
        "base64": lambda crop: _brightened(tables.folder / crop),
    }
    totals = tables.totals()
    page = templates.get_template("report.html").stream(
        title=as_text(tables.folder.resolve().name),
        totals=totals,
        most_crops=MOST_CROPS,
        most_listed=MOST_LISTED,
        sheet=_sheet(tables),
        route=_route(tables, totals["points"]),
        placed=tables.rows(
            "SELECT rowid, latitude, longitude, name FROM signs WHERE latitude IS NOT NULL"
        ),
        labels=tables.rows(
            "SELECT label, count(*) AS count FROM weather GROUP BY label ORDER BY count DESC"
        ),
        strips=strips(tables),
        failures=tables.rows("SELECT * FROM files WHERE error IS NOT NULL LIMIT ?", MOST_LISTED),
        notes=tables.rows("SELECT * FROM notes LIMIT ?", MOST_LISTED),
    )
    with replacing(tables.folder / "report.html") as draft:
        page.dump(str(draft), "utf-8")
