"""The Video tab: a preview while it works, then the clip, its signs and its weather."""

from collections.abc import Iterator
from contextlib import closing
from time import monotonic
from typing import Any

import gradio as gr

from roadlens.drawing.crops import resized
from roadlens.errors import RoadLensError
from roadlens.examples.offer import offered_clip
from roadlens.jobs.analyze import ClipJob
from roadlens.media.photo import Picture
from roadlens.web import markup
from roadlens.web.page import Page, html, known_language, lane

PREVIEW_SECONDS = 0.7


def clip_job(
    page: Page, file: Any, models: Any, panel: bool = False, language: str = "en"
) -> ClipJob:
    path, lens = page.storage.upload(file), page.lenses.for_clips(models)
    limit = 60 * page.settings.max_minutes
    return ClipJob(lens, path, page.storage.new_folder(), panel, panel, limit, path.name, language)


def _signs(job: ClipJob) -> str:
    tracks = job.analysis.tracker.tracks()
    cards = [
        markup.sign_card(
            track.number,
            track.sign,
            track.crop,
            f"<br>{track.first:.1f}\N{EN DASH}{track.last:.1f} s",
        )
        for track in tracks[: markup.MOST_CARDS]
    ]
    return markup.sign_list(cards, len(tracks))


def _progress(job: ClipJob, drawn: Picture, seconds: float) -> str:
    title, bar = f"{job.analysis.frames} {markup.say('frames-done')}", "<progress></progress>"
    if done := job.done:
        title = f"{done:.0%} · {seconds * (1 - done) / done:.0f} {markup.say('seconds-left')}"
        bar = f'<progress value="{done}"></progress>'
    preview = resized(drawn, (640, max(1, 640 * drawn.shape[0] // drawn.shape[1])))
    return markup.results(markup.view("preview", title, markup.image(preview), bar), _signs(job))


def _result(page: Page, job: ClipJob) -> str:
    record = job.record
    source = markup.escape(page.storage.url(record["files"]["video"]))
    below = markup.hint("cut-off") if "warning" in record else ""
    if record["weather"]:
        below += markup.timeline(record["weather"]["timeline"], record["duration"])
    player = f'<video src="{source}" controls autoplay muted loop playsinline></video>'
    main = markup.view("clip", markup.escape(record["source"]), player, below)
    return markup.results(
        main, markup.downloads(record["files"], ("video", "csv", "json")) + _signs(job)
    )


def build(page: Page, tab: gr.Tab) -> None:
    with gr.Row():
        with gr.Column(scale=0, min_width=260, elem_classes="controls"):
            upload = page.worded(
                gr.File, {"label": "choose-video"}, height=170, elem_id="video-upload"
            )
            layout = page.choice({"panel": "layout-panel", "overlay": "layout-overlay"})
            example = page.worded(gr.Button, {"value": "example-clip"}, size="md")
            stop = page.worded(gr.Button, {"value": "stop"}, size="md", variant="stop")
            credit = html()
        with gr.Column():
            output = html(markup.hint("start-video"), "video-results")

    def analyze(file: Any, models: Any, layout: Any, language: Any) -> Iterator[str]:
        if file is None:
            yield markup.hint("start-video")
            return
        try:
            job = clip_job(page, file, models, layout == "panel", known_language(language))
            started, shown = None, 0.0
            with page.storage.holding(job.path, job.folder), closing(job.steps()) as steps:
                for _, drawn in steps:
                    started = started or monotonic()
                    if monotonic() - shown > PREVIEW_SECONDS:
                        yield _progress(job, drawn, monotonic() - started)
                        shown = monotonic()
            yield _result(page, job)
        except RoadLensError as error:
            yield markup.problem(error)

    def choose() -> tuple[str, str]:
        clip = offered_clip(page.settings.examples)
        note = markup.say("drawn") if clip.credit == "drawn" else markup.escape(clip.credit)
        return page.storage.adopt(clip.path), f'<p class="credit">{note}</p>'

    inputs = [upload, page.models, layout, page.language]
    work = gr.on(
        [upload.change, layout.input],
        analyze,
        inputs,
        output,
        preprocess=False,
        trigger_mode="always_last",
        **lane("clip"),
    )
    example.click(choose, None, [upload, credit], **lane("light"))
    upload.clear(lambda: "", None, credit, cancels=[work], **lane("light"))
    stop.click(lambda: markup.hint("stopped"), None, output, cancels=[work], **lane("light"))
