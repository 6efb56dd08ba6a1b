"""The Live tab. The browser sends its newest frame only when the last is done, so it never lags."""

import base64
import binascii
import io
from time import monotonic
from typing import Any

import gradio as gr
from PIL import Image

from roadlens.drawing.crops import resized
from roadlens.errors import RoadLensError
from roadlens.media.photo import Picture, read_photo
from roadlens.video.analysis import ClipAnalysis
from roadlens.web import markup
from roadlens.web.page import Page, html, known_language, lane, plainly

LONGEST = 1280


def _frame(payload: Any) -> Picture:
    """The webcam's frames arrive inside the message and are never written to disk."""
    try:
        content = base64.b64decode(payload["url"].partition(",")[2])
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP")) as image:
            picture = read_photo(image)
    except (TypeError, KeyError, AttributeError, binascii.Error, OSError):
        raise RoadLensError("The camera sent no picture.") from None
    scale = min(1, LONGEST / max(picture.shape))
    return resized(
        picture, (max(1, round(picture.shape[1] * scale)), max(1, round(len(picture) * scale)))
    )


def build(page: Page, tab: gr.Tab) -> None:
    with gr.Row():
        with gr.Column(scale=0, min_width=260, elem_classes="controls"):
            camera = page.worded(
                gr.Image,
                {"label": "camera"},
                sources=["webcam"],
                streaming=True,
                webcam_options=gr.WebcamOptions(mirror=False),
                height=240,
                elem_id="camera",
            )
        with gr.Column():
            output = html(markup.hint("start-live"), "live-results")
    state = page.state()

    @plainly
    def look(payload: Any, models: Any, language: Any, analysis: ClipAnalysis | None) -> Any:
        if payload is None:
            return gr.skip()
        lens = page.lenses.free(models)
        if analysis is None or analysis.lens is not lens or analysis.frames > 3000:
            analysis = ClipAnalysis(lens)
        scene = next(analysis.follow(iter([(monotonic(), _frame(payload))])))
        drawn = markup.page_painter(scene, known_language(language)).overlay(scene)
        main = markup.view("live", markup.say("tab-live"), markup.image(drawn))
        return markup.results(main, markup.scene_signs(scene)), analysis

    camera.stream(
        look,
        [camera, page.models, page.language, state],
        [output, state],
        preprocess=False,
        stream_every=0.15,
        time_limit=60,
        **lane("live"),
    )
