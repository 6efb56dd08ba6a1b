"""What the tabs share: the host's objects, the two switches, and words that follow the language."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import gradio as gr

from roadlens.errors import RoadLensError
from roadlens.web.lenses import Lenses
from roadlens.web.settings import Settings
from roadlens.web.storage import Storage
from roadlens.words import LANGUAGES, word

Block = TypeVar("Block")
SCRIPT = (Path(__file__).parent / "pointer.js").read_text(encoding="utf-8")

# Listeners share workers by kind, so that clips and heatmaps never keep a photo waiting.
WORKERS = {"photo": 2, "heat": 1, "clip": 2, "live": 30, "light": 4, "study": 1}


def lane(name: str, **more: Any) -> dict[str, Any]:
    return {
        "concurrency_id": name,
        "concurrency_limit": WORKERS[name],
        "api_visibility": "private",
        "show_progress": "hidden",
        **more,
    }


def plainly(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Show a RoadLensError as its one sentence. Gradio renders that as HTML, so it is escaped."""

    @functools.wraps(handler)
    def wrapped(*arguments: Any) -> Any:
        try:
            return handler(*arguments)
        except RoadLensError as error:
            text = str(error).replace("&", "&amp;").replace("<", "&lt;")
            raise gr.Error(text, print_exception=False) from None

    return wrapped


def known_language(language: Any) -> str:
    return language if language in LANGUAGES else "en"


def clicked(event: gr.EventData, count: int) -> int:
    """The `data-index` of what was clicked in an `html` block."""
    index = getattr(event, "index", None)
    if not isinstance(index, int) or not 0 <= index < count:
        raise RoadLensError("That is no longer on the page: reload it.")
    return index


def html(value: str = "", name: str | None = None) -> gr.HTML:
    return gr.HTML(value, js_on_load=SCRIPT, elem_id=name, apply_default_css=False)


@dataclass
class Page:
    settings: Settings
    storage: Storage
    lenses: Lenses
    language: gr.Radio = field(init=False)
    models: gr.Radio = field(init=False)
    shot: gr.State = field(init=False)
    _worded: list[tuple[Any, Mapping[str, Any]]] = field(default_factory=list)

    def worded(self, kind: Callable[..., Block], words: Mapping[str, Any], **options: Any) -> Block:
        """A block whose `words` (property -> key, or for choices value -> key) follow the language."""
        block = kind(**_in_language(words, "en"), **options)
        self._worded.append((block, words))
        return block

    def choice(self, choices: Mapping[str, str], **options: Any) -> gr.Radio:
        """A row of buttons, the first one chosen."""
        options = {
            "value": next(iter(choices)),
            "container": False,
            "elem_classes": "switch",
        } | options
        return self.worded(gr.Radio, {"choices": choices}, **options)

    def state(self) -> gr.State:
        return gr.State(time_to_live=60 * self.settings.keep_minutes)

    def follow_language(self) -> None:
        def reword(language: str) -> list[Any]:
            return [gr.update(**_in_language(words, language)) for _, words in self._worded]

        self.language.change(reword, self.language, [b for b, _ in self._worded], **lane("light"))
        self.language.change(None, self.language, js="(v) => { document.body.dataset.lang = v }")


def _in_language(words: Mapping[str, Any], language: str) -> dict[str, Any]:
    return {
        name: word(key, language)
        if isinstance(key, str)
        else [(word(k, language), v) for v, k in key.items()]
        for name, key in words.items()
    }
