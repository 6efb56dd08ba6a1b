"""An ablation as charts, from the CSV file that `roadlens ablate` wrote."""

import csv
from collections import defaultdict
from pathlib import Path

from roadlens.web.views import markup
from roadlens.web.views.markup import say

RESULTS = Path(__file__).parents[1] / "static"


def _bar(row: dict[str, str]) -> str:
    """The mean over the seeds, with a line from the worst seed to the best."""
    mean, low, high = (float(row[column]) for column in ("mean", "low", "high"))
    style = f"--p:{mean:.1%};--low:{low:.1%};--high:{high:.1%}"
    name = say(f"variant-{row['variant']}")
    return (
        f'<div><span>{name}</span><i class="spread" style="{style}"></i>'
        f"<b>{mean:.3f} <small>({low:.3f}\N{EN DASH}{high:.3f})</small></b></div>"
    )


def ablation(study: str, measures: dict[str, str]) -> str:
    """One chart for each measure, which maps its name in the file to the key of its title."""
    bars = defaultdict(list)
    with (RESULTS / f"ablation-{study}.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            bars[row["measure"]].append(_bar(row))
    charts = "".join(
        f"<div><h4>{say(title)}</h4>{markup.bars(bars[name])}</div>"
        for name, title in measures.items()
    )
    return (
        f'<section class="ablation" id="ablation-{study}"><h3>{say("ablation")}</h3>'
        f"{markup.hint(f'ablation-{study}-note')}<div>{charts}</div></section>"
    )
