"""The page's two public endpoints. Each takes one file and returns its record.

Calls wait for our own workers and not in Gradio's queue, so that their uploads are held meanwhile.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import gradio as gr

from roadlens.errors import MediaError, RoadLensError
from roadlens.jobs.analyze import Record, save_scene
from roadlens.media.inputs import is_photo
from roadlens.media.video import Clip
from roadlens.web.page import without_folders
from roadlens.web.services.clips import published
from roadlens.web.services.host import Host
from roadlens.words import word

PROGRESS_SECONDS = 2


def _photo_record(host: Host, path: Path, visitor: str) -> Record:
    if not is_photo(path) and path.suffix.lower() != ".gif":
        with Clip(path):  # which names the cause if it is no video either
            raise MediaError(path.name, "it is a video, and this takes photos")
    scene = replace(host.lenses.metered("fast").analyze(path), source=path.name)
    folder = host.storage.new_folder(visitor)
    with host.storage.holding(folder):
        record = published(save_scene(scene, folder), host.storage)
        host.storage.check(visitor, folder)
    return record


def _field(file: Any, name: str) -> Any:
    return file.get(name) if isinstance(file, dict) else None


def _failure(file: Any, error: RoadLensError) -> Record:
    return {"source": _field(file, "orig_name"), "error": without_folders(error)}


def build(host: Host) -> None:
    async def analyze_image(file: Any, request: gr.Request) -> Record:
        """Signs, road and weather of one photo."""
        visitor = str(request.session_hash)
        try:
            path = host.storage.upload(_field(file, "path"), visitor)
            with host.storage.holding(path):
                return await host.workers.run("photo", _photo_record, host, path, visitor)
        except RoadLensError as error:
            return _failure(file, error)

    async def analyze_video(file: Any, request: gr.Request) -> AsyncIterator[Record]:
        """Tracked signs, road and weather of one video. It yields, so that a caller who leaves stops it."""
        visitor = str(request.session_hash)
        try:
            path = host.storage.upload(_field(file, "path"), visitor)
            run = host.clips.start(visitor, path, host.lenses.metered("fast"))
            finished = asyncio.wrap_future(run.future)
            while not (await asyncio.wait([finished], timeout=PROGRESS_SECONDS))[0]:
                run.asked = monotonic()
                yield {"source": path.name, "frames": run.job.analysis.frames}
            yield finished.result() or _failure(file, RoadLensError(word("stopped")))
        except RoadLensError as error:
            yield _failure(file, error)

    file, record = gr.File(label="file", visible=False), gr.JSON(label="record", visible=False)
    for handler in (analyze_image, analyze_video):
        gr.Button(visible=False).click(
            handler,
            file,
            record,
            preprocess=False,
            api_name=handler.__name__,
            concurrency_limit=None,
        )
