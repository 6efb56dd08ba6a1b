"""The Zoo tab: two models on one photo, and each model's card."""

import base64
from functools import cache
from pathlib import Path
from time import perf_counter

from roadlens.drawing.crops import resized
from roadlens.errors import RoadLensError
from roadlens.examples.drawn import drawn_example
from roadlens.media.photo import Picture, read_photo
from roadlens.pipeline import Lens
from roadlens.results import Scene
from roadlens.web.services.host import Host
from roadlens.web.services.photos import LOWEST_SCORE, Findings, Photo
from roadlens.web.services.shelf import Listed
from roadlens.web.views import answers, markup
from roadlens.web.views.markup import escape, say, sentence
from roadlens.web.views.state import Answer, State, view
from roadlens.words import word
from zoo.store.cards import FIGURE_HEADINGS, figure_rows
from zoo.store.sources import DEFAULTS


def _alone(host: Host, task: str, folder: Path, picture: Picture) -> tuple[Scene, float]:
    """One model's answer and its milliseconds. Weather's include the mask that it needs."""
    mask = host.lenses.free("fast").segmenter
    names = {"detector": None, "segmenter": None, "weather": None} | {task: folder}
    if task == "weather" and mask:
        names["segmenter"] = mask.folder
    lens = Lens(**names, device=host.lenses.free_device, min_score=LOWEST_SCORE)  # type: ignore[arg-type]
    start = perf_counter()
    return lens.analyze(picture), 1000 * (perf_counter() - start)


@cache
def _milliseconds(host: Host, task: str, folder: Path) -> float:
    picture = resized(read_photo(drawn_example("sunny").path), (1280, 720))
    return min(_alone(host, task, folder, picture)[1] for _ in range(2))


def _table(model: Listed) -> str:
    head = "".join(f"<th>{sentence(heading)}</th>" for heading in FIGURE_HEADINGS)
    rows = "".join(
        f"<tr><td>{escape(data)}</td><td>{sentence(measure)}</td><td>{value}</td></tr>"
        for data, measure, value in figure_rows(model.config)
    )
    return rows and f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"


def _card(model: Listed, milliseconds: float | None) -> str:
    about = model.config.about
    facts = [say(model.config.task), f"{model.megabytes:.1f} MB", *map(say, model.tags)]
    if milliseconds:
        facts.append(say("on-this-server", time=milliseconds))
    ours = model.folder if model.config.architecture != "transformers" else None
    plots = (
        [base64.b64encode(p.read_bytes()).decode() for p in sorted(ours.glob("*.png"))]
        if ours
        else []
    )
    lines = (*about.failures, *about.credits, about.terms)
    parts = {
        "figures": _table(model),
        "plots": "".join(f'<img src="data:image/png;base64,{plot}" alt="">' for plot in plots),
        "card": f"<ul>{''.join(f'<li>{sentence(line)}</li>' for line in lines)}</ul>",
    }
    details = "".join(
        f"<details><summary>{say(key)}</summary>{body}</details>"
        for key, body in parts.items()
        if body
    )
    return (
        f'<article class="card"><h3>{escape(model.name)}</h3><p class="facts">'
        f"{''.join(f'<b>{fact}</b>' for fact in facts)}</p><p>{sentence(about.summary)}</p>"
        f"{details}</article>"
    )


@view("zoo")
def cards(host: Host, state: State) -> Answer:
    """At once, then again with the models timed here. The Hub's are large, and load only to compare."""
    shown = ""
    for model in host.shelf.models().values():
        timed = model.folder if state.repeat and not model.from_hub else None
        shown += _card(model, _milliseconds(host, model.config.task, timed) if timed else None)
    return Answer(f'<div class="cards">{shown}</div>', again=None if state.repeat else 0)


def first_pair(host: Host) -> tuple[str, str]:
    first, second = (host.shelf.names_in(models)["detector"] for models in ("fast", "papers"))
    return first, second if second != first else DEFAULTS["detector"]


@view("light")
def model_menus(host: Host, state: State) -> str:
    names = [escape(model.name) for model in host.shelf.models().values() if model.folder]
    options = "".join(f'<option value="{name}">{name}</option>' for name in names)
    return "".join(
        f'<label><span class="unseen">{say(field)}</span>'
        f'<select class="plain" data-set="{field}">{options}</select></label>'
        for field in ("first_model", "second_model")
    )


def _column(host: Host, state: State, photo: Photo, name: str, place: str) -> str:
    model = host.shelf.models().get(name)
    if model is None or model.folder is None:
        raise RoadLensError(word("reload"))
    task, folder = model.config.task, model.folder

    def analyze() -> tuple[Findings, float]:
        scene, milliseconds = _alone(host, task, folder, host.photos.picture(photo))
        return Findings.of(scene), milliseconds

    findings, milliseconds = host.photos.remembered((photo, folder), analyze)
    scene = findings.on(host.photos.small(photo, answers.side(state)), state.threshold)
    figure = answers.task_figure(task, scene, state, place, f"{name} · {milliseconds:.0f} ms")
    signs = answers.scene_signs(scene, findings.crops) if task == "detector" else ""
    return f'<div data-answers="{place}">{figure}{signs}</div>'


@view("zoo", follows="photo threshold language large first_model second_model")
def compared(host: Host, state: State) -> str:
    photo = host.photo(state.photo, state.visitor)
    names = {"first": state.first_model, "second": state.second_model}
    columns = "".join(_column(host, state, photo, name, place) for place, name in names.items())
    return f'<div class="pair">{columns}</div>{answers.shown_photo(photo)}'


def panel(host: Host) -> str:
    return (
        f'<div class="heading"><h2>{say("compare")}</h2></div>{model_menus.slot()}'
        f'{compared.slot(markup.hint("working"))}<div class="heading"><h2>{say("cards")}</h2></div>'
        f"{cards.slot(markup.hint('working'))}"
    )
