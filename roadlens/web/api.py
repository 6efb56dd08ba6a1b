"""The page's two public endpoints. Each takes one file and returns its record."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from time import monotonic
from typing import Any

import gradio as gr

from roadlens.errors import RoadLensError
from roadlens.jobs.analyze import Record, save_scene
from roadlens.web.page import Page, lane
from roadlens.web.tabs.photo import read_upload
from roadlens.web.tabs.video import clip_job


def build(page: Page) -> None:
    def public(record: Record) -> Record:
        return record | {"files": {k: page.storage.url(v) for k, v in record["files"].items()}}

    def failure(file: Any, error: RoadLensError) -> Record:
        return {
            "source": file.get("orig_name") if isinstance(file, dict) else None,
            "error": str(error),
        }

    def analyze_image(file: Any) -> Record:
        """Signs, road and weather of one photo."""
        try:
            path = page.storage.upload(file)
            scene = replace(
                page.lenses.for_clips("fast").analyze(read_upload(path)), source=path.name
            )
            return public(save_scene(scene, page.storage.new_folder()))
        except RoadLensError as error:
            return failure(file, error)

    def analyze_video(file: Any) -> Iterator[Any]:
        """Tracked signs, road and weather of one video. It yields, so that a caller who leaves stops it."""
        try:
            job, asked = clip_job(page, file, "fast"), monotonic()
            with page.storage.holding(job.path, job.folder), closing(job.steps()) as steps:
                for _ in steps:
                    if monotonic() - asked > 2:
                        asked = monotonic()
                        yield {"source": job.source, "frames": job.analysis.frames}
            yield public(job.record)
        except RoadLensError as error:
            yield failure(file, error)

    file, record = gr.File(label="file", visible=False), gr.JSON(label="record", visible=False)
    for handler, name in ((analyze_image, "photo"), (analyze_video, "clip")):
        options = lane(name, api_visibility="public", api_name=handler.__name__)
        gr.Button(visible=False).click(handler, file, record, preprocess=False, **options)
