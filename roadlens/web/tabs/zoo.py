"""The Zoo tab: each model's card, and two models on one picture."""

import base64
from collections.abc import Iterator
from functools import cache
from time import perf_counter

import gradio as gr

from roadlens.drawing.crops import resized
from roadlens.media.photo import Picture
from roadlens.pipeline import Lens
from roadlens.results import Scene
from roadlens.web import markup
from roadlens.web.page import Page, html, lane, plainly
from roadlens.web.shots import Shot, working_picture
from zoo.catalogue import Entry, catalogue
from zoo.store.cards import figure_rows
from zoo.store.sources import DEFAULTS


def _alone(entry: Entry, picture: Picture, device: str) -> tuple[Scene, float]:
    """One model's answer and its milliseconds. Weather's include the mask that it needs."""
    task = entry.config.task
    segmenter = {"segmenter": entry.name, "weather": DEFAULTS["segmenter"]}.get(task)
    detector, weather = (entry.name if task == kind else None for kind in ("detector", "weather"))
    lens = Lens(detector, segmenter, weather, device)
    start = perf_counter()
    return lens.analyze(picture), 1000 * (perf_counter() - start)


@cache
def _milliseconds(name: str, device: str) -> float:
    entry = next(entry for entry in catalogue() if entry.name == name)
    picture = resized(working_picture(None), (1280, 720))
    return min(_alone(entry, picture, device)[1] for _ in range(2))


def _card(entry: Entry, milliseconds: float | None) -> str:
    about, escape = entry.config.about, markup.escape
    facts = [markup.say(entry.config.task), f"{entry.megabytes:.1f} MB"]
    facts += [markup.say("default")] * entry.default + [markup.say("from-hub")] * (
        not entry.self_contained
    )
    if milliseconds:
        facts.append(f"{milliseconds:.0f} {markup.say('on-this-server')}")
    rows = (
        "".join(f"<td>{escape(cell)}</td>" for cell in row) for row in figure_rows(entry.config)
    )
    notes = (*about.failures, *about.credits, about.terms)
    plots = (
        (
            base64.b64encode(path.read_bytes()).decode()
            for path in sorted(entry.folder.glob("*.png"))
        )
        if entry.folder
        else ()
    )
    parts = {
        "figures": f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>",
        "plots": "".join(f'<img src="data:image/png;base64,{plot}" alt="plot">' for plot in plots),
        "card": f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul>",
    }
    details = "".join(
        f"<details><summary>{markup.say(key)}</summary>{body}</details>"
        for key, body in parts.items()
        if body
    )
    return (
        f'<article class="card"><h3>{escape(entry.name)}</h3><p class="facts">'
        f"{''.join(f'<b>{fact}</b>' for fact in facts)}</p><p>{escape(about.summary)}</p>{details}</article>"
    )


def build(page: Page, tab: gr.Tab) -> None:
    runnable = [entry.name for entry in catalogue() if entry.self_contained]
    cards = html(name="cards")
    with gr.Row(elem_classes="heading"):
        html(f"<h2>{markup.say('compare')}</h2>")
        pair = [
            page.worded(
                gr.Dropdown,
                {"label": key},
                choices=runnable,
                value=name,
                container=False,
                filterable=False,
                elem_id=key,
            )
            for key, name in zip(("first-model", "second-model"), runnable, strict=False)
        ]
    compared = html(name="compared")
    device = page.lenses.free_device

    def show() -> Iterator[str]:
        """The cards at once, then again with each model timed on this server."""
        for timed in (False, True):
            shown = (
                _card(e, _milliseconds(e.name, device) if timed and e.self_contained else None)
                for e in catalogue()
            )
            yield f'<div class="cards">{"".join(shown)}</div>'

    @plainly
    def compare(shot: Shot | None, language: str, *names: str) -> str:
        entries, picture = {entry.name: entry for entry in catalogue()}, working_picture(shot)
        columns = ""
        for entry in (entries[name] for name in names if name in runnable):
            scene, milliseconds = _alone(entry, picture, device)
            painter = markup.page_painter(scene, language)
            view = markup.model_views(scene, painter, painter.base(scene))[entry.config.task]
            columns += f"<div><h4>{entry.name} · {milliseconds:.0f} ms</h4>{view}</div>"
        return f'<div class="views">{columns}</div>'

    tab.select(show, None, cards, **lane("study"))
    triggers = [tab.select, *(choice.input for choice in pair)]
    gr.on(
        triggers,
        compare,
        [page.shot, page.language, *pair],
        compared,
        trigger_mode="always_last",
        **lane("study"),
    )
