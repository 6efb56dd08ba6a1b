"""The weather paper's stages: the mask, the masked features and both branches, to play with."""

from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from roadlens.drawing.views import ROAD_COLOUR, heated
from roadlens.media.photo import Picture
from roadlens.web.services.host import Host
from roadlens.web.views import answers, markup
from roadlens.web.views.markup import say
from roadlens.web.views.state import GRID, Answer, State, view
from roadlens.words import word

if TYPE_CHECKING:
    from roadlens.explain.heatmaps import Branches

AGAINST, NEITHER, FOR = (86, 180, 233), (20, 20, 28), (255, 176, 32)


def _paintable(base: Picture, mask: np.ndarray) -> str:
    cells = "".join("01"[bool(cell)] for cell in mask.flat)
    canvas = f'<canvas class="paint" width="{GRID}" height="{GRID}" data-mask="{cells}"></canvas>'
    title = say("paint") + markup.legend({say("road"): markup.rgb(ROAD_COLOUR)})
    return markup.figure("paint", title, markup.image(base) + canvas, markup.hint("paint-note"))


def _spread(values: np.ndarray, window: np.ndarray, base: Picture, how: int) -> np.ndarray:
    """A small map at the picture's size. It covers a window, which is given in fractions."""
    large = np.zeros(base.shape[:2], np.float32)
    x1, y1, x2, y2 = (window * (base.shape[1::-1] * 2)).round().astype(int)
    if (part := large[y1:y2, x1:x2]).size:
        part[:] = cv2.resize(values, part.shape[::-1], interpolation=how).clip(-1, 1)
    return large


def _two_way(base: Picture, large: np.ndarray) -> Picture:
    """A map from -1 to 1 over the picture in grey."""
    steps = np.linspace(-1, 1, 256)
    table = np.stack(
        [np.interp(steps, (-1, 0, 1), c) for c in zip(AGAINST, NEITHER, FOR, strict=True)], 1
    )
    colours = table.astype(np.uint8)[((large + 1) * 127.5).astype(np.uint8)]
    grey = cv2.cvtColor(cv2.cvtColor(base, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.addWeighted(colours, 0.7, grey, 0.4, 0))


def _branch(name: str, found: "Branches", window: np.ndarray, base: Picture) -> str:
    share, label = found.shares[name], partial(word, found.label)
    stance = "speaks-for" if share >= 0.005 else "speaks-against" if share <= -0.005 else "silent"
    title = f"<span>{say(f'branch-{name}')} · {say(stance, label=label)}</span>"
    title += markup.scale(say("against"), say("for"), (AGAINST, NEITHER, FOR))
    weight = markup.bar(say("its-say"), abs(share), markup.rgb(FOR if share > 0 else AGAINST))
    picture = markup.image(
        _two_way(base, _spread(found.signed[name], window, base, cv2.INTER_CUBIC))
    )
    below = markup.bars([weight]) + markup.hint(f"branch-{name}-note")
    return markup.figure(f"branch-{name}", title, picture, below)


@view("inside-weather", follows="photo models language label road_branch mask large")
def inside_weather(host: Host, state: State) -> Answer:
    from roadlens.explain.heatmaps import branches

    photo = host.photo(state.photo, state.visitor)
    own = host.lenses.free(state.models).weather
    models = state.models if own and own.heatmaps else "papers"
    model = host.lenses.free(models).weather
    findings = host.photos.findings(photo, models)
    scene = findings.on(host.photos.small(photo, answers.VIEW_SIDE), 1)
    assert model and scene.road
    label = state.label if state.label in model.config.classes else ""
    mask = np.array([*state.mask]).reshape(GRID, GRID) == "1" if state.mask else None
    found = host.photos.remembered(
        (photo, models, label, state.mask, state.road_branch),
        lambda: branches(model, scene, label or None, mask, state.road_branch),
    )

    window = np.divide(found.window, (scene.width, scene.height) * 2)
    scene = findings.on(host.photos.small(photo, answers.side(state)), 1)
    assert scene.road
    base = answers.painter(scene, state).base(scene)
    features = _spread(found.masked_features, window, base, cv2.INTER_NEAREST)
    figures = [
        _paintable(base, scene.road.mask_at(GRID, GRID)),
        markup.figure(
            "masked",
            say("masked") + markup.scale(),
            markup.image(heated(base, features)),
            markup.hint("masked-note"),
        ),
        *(_branch(name, found, window, base) for name in found.shares),
        markup.figure(
            "inside-answer",
            f"<span>{say('weather')} · {answers.verdict(found.weather)}</span>",
            markup.image(base) + answers.weather_bars(found.weather),
            markup.hint("answer-note"),
        ),
    ]
    classes = markup.switch("label", {"": "likeliest"} | {c: c for c in model.config.classes})
    shown = f'<div class="heading"><span>{say("explain")}</span>{classes}{answers.shown_photo(photo)}</div>'
    if models != state.models:
        here, there = (host.shelf.names_in(m)["weather"] for m in (models, state.models))
        shown += markup.note("another-model", here=here, there=there)
    return Answer(f'{shown}<div class="stages">{"".join(figures)}</div>', changes={"label": label})
