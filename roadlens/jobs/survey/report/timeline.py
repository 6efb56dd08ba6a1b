"""The weather over time, as strips of coloured spans.

A strip is one folder's day. Without a clock, it is one clip, or one folder's photos in order.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from statistics import median
from typing import Literal

import numpy as np

from roadlens.jobs.survey.tables import Tables

Axis = Literal["clock", "seconds", "photos"]
READINGS = """SELECT time, clock, label, light,
    CASE WHEN clock IS NULL AND time IS NOT NULL THEN source ELSE folder END AS title,
    coalesce(substr(clock, 1, 10) || iif(clock LIKE '%+00:00', ' UTC', ''), '') AS day
FROM weather ORDER BY title, day, clock, rowid"""


@dataclass
class Span:
    label: str | None
    light: str | None
    start: float
    end: float


@dataclass
class Strip:
    title: str
    day: str
    axis: Axis
    spans: list[Span]

    @property
    def start(self) -> float:
        return self.spans[0].start

    @property
    def end(self) -> float:
        return self.spans[-1].end

    def percent(self, length: float) -> float:
        return round(100 * length / (self.end - self.start), 3)

    def when(self, span: Span) -> str:
        last = span.end - (self.axis == "photos")
        return " to ".join(dict.fromkeys((self.tick(span.start), self.tick(last))))

    def tick(self, value: float) -> str:
        if self.axis == "photos":
            return f"photo {value + 1:.0f}"
        if self.axis == "seconds":
            return str(timedelta(seconds=round(value)))
        return f"{datetime.fromtimestamp(value, UTC):%H:%M:%S}"

    def ticks(self) -> list[str]:
        if self.axis == "photos":
            return [self.tick(self.start), self.tick(self.end - 1)]
        return [self.tick(value) for value in np.linspace(self.start, self.end, 3)]


def strips(tables: Tables) -> Iterator[Strip]:
    for (title, day), group in groupby(tables.rows(READINGS), lambda r: (r["title"], r["day"])):
        rows = list(group)
        axis: Axis
        if day:
            clocks = (datetime.fromisoformat(row["clock"]).replace(tzinfo=UTC) for row in rows)
            axis, times = "clock", [clock.timestamp() for clock in clocks]
        elif rows[0]["time"] is not None:
            axis, times = "seconds", [row["time"] for row in rows]
        else:
            axis, times = "photos", list(range(len(rows)))
        steps = [step for step in np.diff(times).tolist() if step > 0]
        usual = median(steps) if steps else 1.0 if axis == "photos" else tables.every
        spans: list[Span] = []
        for time, row in zip(times, rows, strict=True):
            # A reading lasts until the next, unless the camera was off in between.
            if spans and time - spans[-1].end <= usual:
                spans[-1].end = time
                if (spans[-1].label, spans[-1].light) == (row["label"], row["light"]):
                    spans[-1].end += usual
                    continue
            spans.append(Span(row["label"], row["light"], time, time + usual))
        yield Strip(title, day, axis, spans)
