"""Pieces of HTML. Every name is escaped here, and words come in both languages for CSS to choose."""

import base64
import html
from collections.abc import Mapping, Sequence
from typing import Any

import cv2

from roadlens.drawing.views import HEAT
from roadlens.media.photo import Picture
from roadlens.words import LANGUAGES, translated, word

LAYOUTS = {"panel": "layout-panel", "overlay": "layout-overlay"}
ICONS = {
    "enlarge": "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6",
    "close": "M6 6l12 12M18 6L6 18",
    "upload": "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
}


def escape(text: object) -> str:
    return html.escape(str(text))


def both(texts: Sequence[str]) -> str:
    pairs = zip(LANGUAGES, texts, strict=True)
    return "".join(f'<span lang="{language}">{escape(text)}</span>' for language, text in pairs)


def say(key: str, **values: Any) -> str:
    """A value that differs by language is given as a function of the language."""

    def wording(language: str) -> str:
        given = {name: v(language) if callable(v) else v for name, v in values.items()}
        return word(key, language).format(**given) if values else word(key, language)

    return both([wording(language) for language in LANGUAGES])


def sentence(english: str) -> str:
    """Text that was written in English elsewhere: an error, or a line of a model's card."""
    return both([translated(english, language) for language in LANGUAGES])


def hint(key: str, **values: Any) -> str:
    return f'<p class="hint">{say(key, **values)}</p>'


def note(key: str, **values: Any) -> str:
    return f'<p class="note">{say(key, **values)}</p>'


def icon(name: str, label: str = "") -> str:
    drawing = f'<svg class="icon {name}" viewBox="0 0 24 24"><path d="{ICONS[name]}"/></svg>'
    return drawing + (f'<span class="unseen">{say(label)}</span>' if label else "")


def image(picture: Picture, attributes: str = "") -> str:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    content = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 85))[1]
    source = f"data:image/jpeg;base64,{base64.b64encode(content.tobytes()).decode()}"
    return f'<img src="{source}" alt="" draggable="false" {attributes}>'


def figure(name: str, title: str, body: str, below: str = "") -> str:
    """A titled picture that can be opened large. No two on one tab share a name."""
    icons = icon("enlarge", "enlarge") + icon("close")
    return (
        f'<figure class="view" data-view="{name}"><figcaption>{title}</figcaption>'
        f'<div class="stage">{body}<button class="corner" data-enlarge="{name}">{icons}</button>'
        f"</div>{below}</figure>"
    )


def button(field: str, value: object, content: str, attributes: str = "") -> str:
    """It sets a field of the state, and looks pressed while the field has that value."""
    return f'<button data-set="{field}" value="{escape(value)}" {attributes}>{content}</button>'


def switch(field: str, choices: Mapping[Any, str]) -> str:
    """A row of buttons: value -> the key of its words."""
    buttons = "".join(button(field, value, say(key)) for value, key in choices.items())
    return f'<div class="switch" role="group">{buttons}</div>'


def slider(field: str, low: float, high: float) -> str:
    shared = f'data-set="{field}" min="{low}" max="{high}" aria-labelledby="{field}-name"'
    return (
        f'<div class="slider" id="{field}"><span id="{field}-name">{say(field)}</span>'
        f'<input type="range" step="0.05" {shared}><input type="number" step="0.01" {shared}></div>'
    )


def scale(low: str = "", high: str = "", colours: Sequence[Any] = ()) -> str:
    stops = ",".join(map(rgb, colours or HEAT[::51, 0]))
    ramp = f'<i style="background:linear-gradient(90deg,{stops})"></i>'
    return f'<span class="scale">{low or say("low")}{ramp}{high or say("high")}</span>'


def legend(entries: Mapping[str, str]) -> str:
    """HTML label -> CSS colour."""
    keys = "".join(
        f'<b style="background:{colour}"></b>{label}' for label, colour in entries.items()
    )
    return f'<span class="scale">{keys}</span>'


def rgb(colour: Any) -> str:
    return "rgb({},{},{})".format(*colour)


def bar(label: str, share: float, colour: str = "", top: bool = False) -> str:
    """One row of a `bars` block, on a scale from 0 to 1."""
    style = f"--p:{share:.0%}" + (f";--bar:{colour}" if colour else "")
    return (
        f'<div class="{"top" * top}"><span>{label}</span><i style="{style}"></i>'
        f"<b>{share:.0%}</b></div>"
    )


def bars(rows: Sequence[str]) -> str:
    return f'<div class="bars">{"".join(rows)}</div>'
