"""The Photo tab: boxes, mask and weather at once, then heatmaps and downloads."""

import contextlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image, ImageOps

from roadlens.drawing.views import Painter
from roadlens.errors import MediaError, RoadLensError
from roadlens.examples import Example
from roadlens.examples.offer import offered_photos
from roadlens.examples.real import download_examples, real_examples
from roadlens.jobs.analyze import is_photo, save_scene
from roadlens.media.photo import Picture, read_photo
from roadlens.pipeline import MIN_SCORE
from roadlens.results import Scene
from roadlens.web import markup
from roadlens.web.page import Page, clicked, html, known_language, lane, plainly
from roadlens.web.shots import Shot

DOWNLOADS = ("panel", "road_mask", "json")
SAVE = "(url) => Object.assign(document.createElement('a'), {href: url, download: ''}).click()"
HEATMAPS = ("weather-global", "weather-road", "signs")


def read_upload(path: Path) -> Picture:
    if not is_photo(path) and path.suffix.lower() != ".gif":
        from roadlens.media.video import Clip

        with Clip(path):  # which names the cause if it is no video either
            raise MediaError(path.name, "it is a video, and this takes photos")
    return read_photo(path)


def _blank() -> str:
    names = ("signs", "road", "weather", "attention")
    views = "".join(markup.view(f"empty-{name}", markup.say(name), "") for name in names)
    return markup.results(views, markup.hint("start-here"))


@lru_cache(maxsize=64)
def _thumbnail(path: Path) -> str:
    small = ImageOps.fit(Image.fromarray(read_photo(path)), (150, 100))
    return markup.image(np.asarray(small), path.stem)


def _gallery(examples: list[Example]) -> str:
    buttons, credits = [], set()
    for index, example in enumerate(examples):
        with contextlib.suppress(MediaError):  # one bad file in the host's folder
            mark = f"<small>{markup.say('drawn')}</small>" if example.credit == "drawn" else ""
            title = markup.escape(example.credit or example.path.name)
            buttons.append(
                f'<button data-index="{index}" title="{title}">{_thumbnail(example.path)}{mark}</button>'
            )
            credits.add(markup.escape(example.credit))
    credit = "; ".join(sorted(credits - {"", "drawn"}))
    gallery = f'<div class="gallery">{"".join(buttons)}</div>'
    return f'<h4>{markup.say("examples")}</h4>{gallery}<p class="credit">{credit}</p>'


def _attention(scene: Scene, painter: Painter, base: Picture) -> str:
    """All heatmaps are sent, and radio buttons choose between them in the browser."""
    names = [name for name in HEATMAPS if name in scene.heatmaps]
    if not names:
        return markup.view("attention-pending", markup.say("attention"), markup.hint("heat-coming"))
    layers = "".join(
        f'<label class="layer"><input type="radio" name="heat" {"checked" * (name == names[0])}>'
        f"{markup.say(f'heat-{name}')}</label>"
        + markup.image(painter.heat([scene.heatmaps[name]], base), name)
        for name in names
    )
    return markup.view("attention", markup.say("attention") + markup.scale(), layers)


def _draw(shot: Shot, threshold: float, language: str) -> str:
    scene = shot.scene(threshold)
    painter = markup.page_painter(scene, language)
    base = painter.base(scene)
    views = "".join(markup.model_views(scene, painter, base).values())
    links = "".join(
        f'<button data-index="{index}" data-kind="{kind}">{markup.say(f"file-{kind}")}</button>'
        for index, kind in enumerate(DOWNLOADS)
    )
    side = f'<p class="downloads">{markup.say("download")}{links}</p>{markup.scene_signs(scene)}'
    return markup.results(views + _attention(scene, painter, base), side)


def build(page: Page, tab: gr.Tab) -> None:
    def examples() -> list[Example]:
        return offered_photos(page.settings.examples)

    with gr.Row():
        with gr.Column(scale=0, min_width=260, elem_classes="controls"):
            upload = page.worded(
                gr.Image,
                {"placeholder": "drop-photo"},
                type="filepath",
                image_mode=None,
                sources=["upload", "webcam", "clipboard"],
                webcam_options=gr.WebcamOptions(mirror=False),
                show_label=False,
                buttons=[],
                height=190,
                elem_id="photo-upload",
            )
            gallery = html(_gallery(examples()), "examples")
            fetch = page.worded(gr.Button, {"value": "get-real"}, size="sm")
            threshold = page.worded(
                gr.Slider,
                {"label": "threshold"},
                minimum=0.1,
                maximum=0.95,
                value=MIN_SCORE,
                step=0.05,
                buttons=[],
                elem_id="threshold",
            )
        with gr.Column():
            output = html(_blank(), "photo-results")

    def analyze(file: Any, models: Any, least: float, language: Any) -> tuple[Shot | None, str]:
        if file is None:
            return None, _blank()
        try:
            path = page.storage.upload(file)
            scene = replace(
                page.lenses.for_photos(models).analyze(read_upload(path)), source=path.name
            )
            shot = Shot.keep(scene, page.storage.new_folder(), models)
            return shot, _draw(shot, float(least), known_language(language))
        except RoadLensError as error:
            return None, markup.problem(error)

    @plainly
    def explain(shot: Shot | None, least: float, language: str) -> Any:
        if shot is None:
            return gr.skip()
        shot.results.heatmaps.update(
            page.lenses.for_photos(shot.models).explain(shot.scene()).heatmaps
        )
        return _draw(shot, least, language)

    @plainly
    def save(shot: Shot | None, least: float, language: str, event: gr.EventData) -> str:
        """Files are made when asked for, at the threshold of that moment."""
        kind = DOWNLOADS[clicked(event, len(DOWNLOADS) if shot else 0)]
        assert shot
        return page.storage.url(
            save_scene(shot.scene(least), page.storage.new_folder(), language)["files"][kind]
        )

    @plainly
    def redraw(shot: Shot | None, least: float, language: str) -> Any:
        return _draw(shot, least, language) if shot else gr.skip()

    @plainly
    def choose(event: gr.EventData) -> str:
        offered = examples()
        return page.storage.adopt(offered[clicked(event, len(offered))].path)

    def show_examples() -> tuple[str, Any]:
        wanted = not page.settings.examples and not real_examples()
        return _gallery(examples()), gr.update(visible=wanted)

    @plainly
    def fetch_examples() -> tuple[str, Any]:
        download_examples()
        return show_examples()

    drawing = [threshold, page.language]
    gr.on(
        [upload.change, page.models.input],
        analyze,
        [upload, page.models, *drawing],
        [page.shot, output],
        preprocess=False,  # Gradio would open the file itself, and not say what is wrong with it
        trigger_mode="always_last",
        **lane("photo"),
    ).success(explain, [page.shot, *drawing], output, trigger_mode="always_last", **lane("heat"))
    link = gr.Textbox(visible=False)
    output.click(save, [page.shot, *drawing], link, **lane("light")).success(None, link, js=SAVE)
    gr.on(
        [threshold.change, page.language.change],
        redraw,
        [page.shot, *drawing],
        output,
        trigger_mode="always_last",
        **lane("light"),
    )
    gallery.click(choose, None, upload, **lane("light"))
    fetch.click(fetch_examples, None, [gallery, fetch], **lane("study"))
    gr.on(None, show_examples, [], [gallery, fetch], **lane("light"))
