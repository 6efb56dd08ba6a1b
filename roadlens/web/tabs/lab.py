"""The Weather lab: drawn weather on the visitor's picture, and the three answers again."""

import gradio as gr

from roadlens.drawing.effects import apply_effects
from roadlens.web import markup
from roadlens.web.page import Page, html, lane, plainly
from roadlens.web.shots import Shot, working_picture

SLIDERS = ("fog", "rain", "snow", "darkness", "blur")


def build(page: Page, tab: gr.Tab) -> None:
    with gr.Row():
        with gr.Column(scale=0, min_width=260, elem_classes="controls"):
            sliders = [
                page.worded(
                    gr.Slider,
                    {"label": name},
                    minimum=0,
                    maximum=1,
                    value=0,
                    step=0.05,
                    buttons=[],
                    elem_id=f"lab-{name}",
                )
                for name in SLIDERS
            ]
            html(markup.hint("lab-note"))
        with gr.Column():
            output = html(name="lab-results")

    @plainly
    def answer(shot: Shot | None, models: str, language: str, *amounts: float) -> str:
        picture = apply_effects(working_picture(shot), dict(zip(SLIDERS, amounts, strict=True)))
        scene = page.lenses.free(models).analyze(picture)
        painter = markup.page_painter(scene, language)
        base = painter.base(scene)
        plain = markup.view("picture", markup.say("picture"), markup.image(base))
        views = plain + "".join(markup.model_views(scene, painter, base).values())
        return markup.results(views, markup.scene_signs(scene))

    gr.on(
        [tab.select, *(slider.change for slider in sliders)],
        answer,
        [page.shot, page.models, page.language, *sliders],
        output,
        trigger_mode="always_last",
        **lane("photo"),
    )
