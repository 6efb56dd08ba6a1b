"""The weather paper's stages: the mask, the masked features and both branches, to play with."""

from typing import Any

import cv2
import gradio as gr
import numpy as np

from roadlens.drawing.views import heated
from roadlens.errors import RoadLensError
from roadlens.web import markup
from roadlens.web.page import Page, html, lane, plainly
from roadlens.web.shots import Shot, working_picture

GRID = 40
CLASSES = ("sunny", "cloudy", "rainy", "foggy", "snowy")


def _paintable(picture: str, mask: np.ndarray) -> str:
    cells = "".join('<i class="on"></i>' if cell else "<i></i>" for cell in mask.flat)
    grid = f'<div class="paint" data-columns="{GRID}" style="--columns:{GRID}">{cells}</div>'
    title = markup.say("paint") + markup.legend({markup.say("road"): "#009e73"})
    return markup.view("paint", title, picture + grid, markup.hint("paint-note"))


def build(page: Page, tab: gr.Tab) -> None:
    with gr.Row(elem_classes="heading"):
        html(f"<h2>{markup.say('inside-weather')}</h2>")
        label = page.choice({"answer": "likeliest"} | {name: name for name in CLASSES}, scale=0)
        branch = page.worded(
            gr.Checkbox, {"label": "use-road-branch"}, value=True, container=False, scale=0
        )
        reset = page.worded(gr.Button, {"value": "reset-mask"}, size="sm", scale=0)
    output, painted = html(markup.hint("heat-coming"), "inside-weather"), page.state()

    @plainly
    def draw(shot: Shot | None, label: str, road_branch: bool, mask: np.ndarray | None) -> Any:
        from roadlens.explain.heatmaps import branches

        lens = page.lenses.for_study()
        scene = lens.analyze_frames([working_picture(shot)], weather=[False])[0]
        assert lens.weather and scene.road
        found = branches(
            lens.weather, scene, None if label == "answer" else label, mask, road_branch
        )
        painter = markup.page_painter(scene)
        base = painter.base(scene)
        picture = markup.image(base)
        masked = heated(
            base, cv2.resize(found.masked_features, painter.size, interpolation=cv2.INTER_NEAREST)
        )
        views = _paintable(picture, scene.road.mask_at(GRID, GRID) if mask is None else mask)
        views += markup.view(
            "masked",
            markup.say("masked") + markup.scale(),
            markup.image(masked),
            markup.hint("masked-note"),
        )
        for name, share in found.shares.items():
            title = f"{markup.say(f'branch-{name}')} · {markup.say(found.label)} {share:+.0%}"
            heat = markup.image(painter.heat([found.heatmaps[f"weather-{name}"]], base))
            views += markup.view(
                f"branch-{name}", title + markup.scale(), heat, markup.hint("branch-note")
            )
        title = f"{markup.say('weather')} · {markup.verdict(found.weather)}"
        views += markup.view(
            "weather",
            title,
            picture + markup.weather_bars(found.weather),
            markup.hint("answer-note"),
        )
        return f'<div class="stages">{views}</div>', mask

    def afresh(shot: Shot | None, label: str, road_branch: bool) -> Any:
        return draw(shot, label, road_branch, None)

    @plainly
    def paint(shot: Shot | None, label: str, road_branch: bool, event: gr.EventData) -> Any:
        cells = getattr(event, "mask", None)
        if not isinstance(cells, str) or len(cells) != GRID * GRID:
            raise RoadLensError("That is not a painted mask.")
        return draw(
            shot, label, road_branch, np.array([c == "1" for c in cells]).reshape(GRID, GRID)
        )

    inputs, outputs = [page.shot, label, branch], [output, painted]
    options = lane("heat", trigger_mode="always_last")
    gr.on([tab.select, reset.click], afresh, inputs, outputs, **options)
    gr.on([label.input, branch.input], draw, [*inputs, painted], outputs, **options)
    output.submit(paint, inputs, outputs, **options)
