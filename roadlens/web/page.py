"""The page: its frame around the tabs, and the one function through which the browser asks."""

import json
import logging
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gradio as gr
from pydantic import ValidationError

from roadlens.errors import MediaError, RoadLensError
from roadlens.media.inputs import is_photo
from roadlens.media.video import Clip
from roadlens.web.services.host import EXAMPLE, Host, NothingChosenError
from roadlens.web.services.photos import LOWEST_SCORE, Photo
from roadlens.web.services.storage import ExpiredError
from roadlens.web.services.workers import BusyError
from roadlens.web.tabs import inside, lab, live, photo, video, zoo
from roadlens.web.views import markup
from roadlens.web.views.markup import escape, say
from roadlens.web.views.state import HIGHEST_SCORE, VIEWS, Answer, State, view
from roadlens.words import word

STATIC = Path(__file__).parent / "static"
SCRIPTS = ("state.js", "views.js", "files.js", "camera.js", "pointer.js")
TABS = {"photo": photo, "video": video, "live": live, "inside": inside, "lab": lab, "zoo": zoo}
BROWSER_ONLY = {
    "tab": "photo",
    "layer": photo.HEATMAPS[0],
    "arriving": "",  # "photo" or "clip", during an upload
    "running": False,  # whether a clip is
    "notice": "",
}
NOTICES = (
    "too-large server-full upload-failed made-again no-camera camera-denied camera-needs-https"
)
RETRY_SECONDS = 3
FOLDERS = re.compile(r"(?<![\w.:/])(?:[A-Z]:)?[/\\](?:[^\s/\\]+[/\\])+")


def without_folders(error: Exception) -> str:
    """An error's sentence as a visitor may see it."""
    return FOLDERS.sub("", str(error))


@view("photo")
def open_file(host: Host, state: State) -> Answer:
    """Whether an upload is a photo or a clip. One that is neither is deleted, and the cause named."""
    path = host.storage.upload(state.subject, state.visitor)
    try:
        if is_photo(path):
            host.photos.picture(Photo(path))
            return Answer(data="photo")
        with Clip(path, 60 * host.settings.max_minutes):
            return Answer(data="clip")
    except MediaError:
        host.storage.forget(path, state.visitor)
        raise


@view("light")
def forget_file(host: Host, state: State) -> str:
    host.storage.forget(host.storage.upload(state.subject, state.visitor), state.visitor)
    return ""


def _problem(sentence: str, **more: Any) -> Answer:
    html = f'<p class="problem" role="alert">{markup.sentence(sentence)}</p>'
    return Answer(html, problem=True, **more)


async def answer(host: Host, message: Any) -> Answer:
    """To `{"name": a view, "state": the fields that it follows}`. Any failure is a sentence."""
    try:
        asked, state = VIEWS[message["name"]], State.model_validate(message["state"])
    except (KeyError, TypeError, ValidationError):
        return _problem(word("reload"))
    try:
        result = await host.workers.run(asked.lane, asked.handler, host, state)
        return result if isinstance(result, Answer) else Answer(result)
    except NothingChosenError:
        return Answer(markup.hint("start-here"))
    except BusyError as error:
        return _problem(str(error), again=RETRY_SECONDS)
    except RoadLensError as error:
        return _problem(without_folders(error), expired=isinstance(error, ExpiredError))
    except Exception:
        logging.getLogger(__name__).exception("The view %s failed", asked.name)
        return _problem(word("server-error"))


def first_state(host: Host) -> State:
    """The page opens on an example's result."""
    example = next((EXAMPLE + shown.path.name for shown in photo.readable_examples(host)), "")
    first, second = zoo.first_pair(host)
    return State(photo=example, first_model=first, second_model=second)


def _notices(host: Host) -> str:
    limit = f"{host.settings.max_upload_mb:g}"
    texts = "".join(
        f'<p class="problem" data-when="notice={key}">{say(key, limit=limit)}</p>'
        for key in NOTICES.split()
    )
    close = markup.button("notice", "", markup.icon("close", "close"))
    return (
        f'<div id="notice" role="alert" data-unless="notice=" hidden>{texts}'
        f'<div id="from-server" data-when="notice=from-server"></div>{close}</div>'
        f'<p id="arriving" data-unless="arriving=" hidden>{say("uploading")}<progress></progress></p>'
        f'<template id="offline"><p class="problem">{say("offline")}</p></template>'
    )


def _frame(host: Host) -> str:
    state = first_state(host).model_dump() | BROWSER_ONLY
    own = "models-host" if host.shelf.hosts_own else "models-fast"
    tabs = "".join(markup.button("tab", name, say(f"tab-{name}"), 'role="tab"') for name in TABS)
    panels = "".join(
        f'<section id="tab-{name}" role="tabpanel" data-when="tab={name}" hidden>{tab.panel(host)}</section>'
        for name, tab in TABS.items()
    )
    return (
        f'<div id="roadlens" lang="en" data-state="{escape(json.dumps(state))}" '
        f'data-most-bytes="{host.settings.upload_bytes}">'
        f'<header><h1>Road<em>Lens</em></h1><p class="tagline">{say("tagline")}</p>'
        f"{markup.switch('models', {'fast': own, 'papers': 'models-papers'})}"
        f"{markup.switch('language', {'en': 'English', 'zh': '中文'})}</header>"
        f'<nav><div role="tablist">{tabs}</div>'
        f"{markup.slider('threshold', LOWEST_SCORE, HIGHEST_SCORE)}</nav>"
        f'{_notices(host)}{panels}<input type="file" id="chooser" hidden></div>'
    )


def build(host: Host) -> None:
    async def ask(message: Any) -> dict[str, Any]:
        return asdict(await answer(host, message))

    script = "".join((STATIC / name).read_text(encoding="utf-8") for name in SCRIPTS) + "set({});"
    gr.HTML(_frame(host), js_on_load=script, server_functions=[ask], apply_default_css=False)
