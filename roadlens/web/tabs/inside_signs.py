"""The sign paper's stages: CBAM's gates, ASFF's weights, and Grad-CAM++ for a clicked box."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import cv2
import gradio as gr
import numpy as np

from roadlens.drawing.views import HEAT, heated
from roadlens.media.photo import Picture
from roadlens.results import Scene
from roadlens.web import markup
from roadlens.web.page import Page, clicked, html, lane, plainly
from roadlens.web.shots import Shot, working_picture

if TYPE_CHECKING:
    from roadlens.explain.attention import Attention

BLOCKS = {"8": "fpn3", "16": "pan4", "32": "pan5"}  # stride -> the neck block that feeds its head
STUDY_SCORE = 0.25  # doubtful boxes are worth a look too
LEVELS = {"fine": (230, 159, 0), "middle": (86, 180, 233), "coarse": (204, 121, 167)}


@dataclass(frozen=True)
class Study:
    results: Scene  # without its picture
    attention: "Attention"
    chosen: int = 0


def _boxes(scene: Scene, language: str, chosen: int) -> str:
    painter, size = markup.page_painter(scene, language), np.array([scene.width, scene.height])
    buttons = ""
    for index, sign in enumerate(scene.signs):
        (x, y), (w, h) = sign.box[:2] / size, np.subtract(sign.box[2:], sign.box[:2]) / size
        buttons += (
            f'<button data-index="{index}" class="box {"chosen" * (index == chosen)}" '
            f'aria-label="{markup.escape(sign.name)}" '
            f'style="left:{x:.2%};top:{y:.2%};width:{w:.2%};height:{h:.2%}"></button>'
        )
    body = markup.image(painter.signs(scene, painter.base(scene))) + buttons
    return markup.view("boxes", markup.say("boxes"), body, markup.hint("boxes-note"))


def _box_heat(page: Page, scene: Scene, chosen: int) -> str:
    from roadlens.explain.heatmaps import sign_heatmap

    body = markup.hint("no-signs")
    if scene.signs:
        heatmap = sign_heatmap(page.lenses.free("papers").detector, scene, [scene.signs[chosen]])
        (x1, y1, x2, _), values = heatmap["signs"].patches[0]
        height = round(480 * np.clip(scene.height / scene.width, 0.5, 1))
        zoom = 480 / (x2 - x1)
        move = np.array([[zoom, 0, -x1 * zoom], [0, zoom, -y1 * zoom - (480 - height) / 2]])
        near: Any = cv2.warpAffine(scene.picture, move, (480, height), flags=cv2.INTER_CUBIC)
        heat = cv2.resize(values, (480, 480), interpolation=cv2.INTER_CUBIC)
        body = markup.image(heated(near, heat[(480 - height) // 2 :][:height].clip(0, 1)))
    title = markup.say("box-cam") + markup.scale()
    return markup.view("box-cam", title, body, markup.hint("box-cam-note"))


def _stages(found: "Attention", base: Picture, stride: str) -> str:
    size, block = base.shape[1::-1], BLOCKS[stride]
    channels, gate = found.channel_gates[block], found.spatial_gates[block]
    stripes = HEAT[(channels * 255).astype(int), 0][None]
    stripes = cv2.resize(stripes, size, interpolation=cv2.INTER_NEAREST)
    low, high = np.quantile(gate[3:-3, 3:-3] if min(gate.shape) > 8 else gate, (0.01, 1))
    spatial = heated(base, cv2.resize(((gate - low) / max(high - low, 1e-6)).clip(0, 1), size))
    weights = found.level_weights[int(stride)]
    mixed = cv2.resize(np.tensordot(weights, np.array([*LEVELS.values()]), (0, 0)), size)
    trust = (0.75 * mixed + 0.25 * base.mean(2, keepdims=True)).astype(np.uint8)
    shares = {
        f"{markup.say(name)} {share:.0%}": "rgb({},{},{})".format(*colour)
        for (name, colour), share in zip(LEVELS.items(), weights.mean((1, 2)), strict=True)
    }
    views: dict[str, tuple[Any, str]] = {
        "channel-gate": (stripes, markup.scale("0", "1")),
        "spatial-gate": (spatial, markup.scale(f"{low:.3f}", f"{high:.3f}")),
        "asff": (trust, markup.legend(shares)),
    }
    return "".join(
        markup.view(
            name, markup.say(name) + key, markup.image(picture), markup.hint(f"{name}-note")
        )
        for name, (picture, key) in views.items()
    )


def build(page: Page, tab: gr.Tab) -> None:
    with gr.Row(elem_classes="heading"):
        html(f"<h2>{markup.say('inside-signs')}</h2>")
        level = page.choice({stride: f"level-{stride}" for stride in BLOCKS}, scale=0)
    output, state = html(markup.hint("heat-coming"), "inside-signs"), page.state()

    @plainly
    def draw(shot: Shot | None, stride: str, language: str, study: Study | None) -> Any:
        if study is None:
            return gr.skip()
        scene = replace(study.results, picture=working_picture(shot))
        views = _boxes(scene, language, study.chosen) + _box_heat(page, scene, study.chosen)
        stages = _stages(study.attention, markup.page_painter(scene).base(scene), stride)
        return f'<div class="stages">{views}{stages}</div>'

    @plainly
    def look(shot: Shot | None, stride: str, language: str) -> tuple[str, Study]:
        from roadlens.explain.attention import attention

        lens, picture = page.lenses.free("papers", STUDY_SCORE), working_picture(shot)
        scene = lens.analyze_frames([picture], road=[False])[0]
        study = Study(
            replace(scene, picture=picture[:0].copy()), attention(lens.detector, picture, 768)
        )
        return draw(shot, stride, language, study), study

    @plainly
    def choose(
        shot: Shot | None, stride: str, language: str, study: Study | None, event: gr.EventData
    ) -> Any:
        chosen = clicked(event, len(study.results.signs) if study else 0)
        assert study
        study = replace(study, chosen=chosen)
        return draw(shot, stride, language, study), study

    inputs = [page.shot, level, page.language]
    tab.select(look, inputs, [output, state], **lane("study"))
    level.input(draw, [*inputs, state], output, **lane("heat"))
    output.click(choose, [*inputs, state], [output, state], **lane("heat"))
