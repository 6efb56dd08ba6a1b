"""Pieces of HTML. Every name is escaped here, and words come in both languages for CSS to choose."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image

from roadlens.drawing.crops import sign_crop
from roadlens.drawing.views import HEAT, Painter, display_size, sign_colour
from roadlens.media.photo import Picture
from roadlens.results import Scene, Sign, Weather
from roadlens.signs import sign_name
from roadlens.web.storage import Storage
from roadlens.words import LANGUAGES, word

VIEW_SIDE = 760
MOST_CARDS = 60
WEATHER_COLOURS = {"sunny": "#f0e442", "cloudy": "#999999", "rainy": "#0072b2"}
WEATHER_COLOURS |= {"foggy": "#cc79a7", "snowy": "#56b4e9"}


def escape(text: object) -> str:
    """Also against Gradio's template marks."""
    return html.escape(str(text)).replace("$", "&#36;").replace("{", "&#123;").replace("@", "&#64;")


def both(texts: Sequence[str]) -> str:
    pairs = zip(LANGUAGES, texts, strict=True)
    return "".join(f'<span lang="{language}">{escape(text)}</span>' for language, text in pairs)


def say(key: str) -> str:
    return both([word(key, language) for language in LANGUAGES])


def image(picture: Picture, alt: str = "") -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<img src="{source}" alt="{escape(alt)}" draggable="false">'


def view(name: str, title: str, body: str, below: str = "") -> str:
    return (
        f'<figure class="view" data-view="{name}"><figcaption>{title}</figcaption>'
        f'<div class="stage">{body}</div>{below}</figure>'
    )


def hint(key: str) -> str:
    return f'<p class="hint">{say(key)}</p>'


def problem(error: object) -> str:
    return f'<p class="problem" role="alert">{escape(error)}</p>'


def scale(low: str = "", high: str = "") -> str:
    stops = ",".join("rgb({},{},{})".format(*colour[0]) for colour in HEAT[::51])
    ramp = f'<i style="background:linear-gradient(90deg,{stops})"></i>'
    return f'<span class="scale">{low or say("low")}{ramp}{high or say("high")}</span>'


def legend(entries: Mapping[str, str]) -> str:
    """HTML label -> CSS colour."""
    keys = "".join(
        f'<b style="background:{colour}"></b>{label}' for label, colour in entries.items()
    )
    return f'<span class="scale">{keys}</span>'


def verdict(weather: Weather) -> str:
    return say(weather.label or "not-outdoors")


def weather_bars(weather: Weather) -> str:
    rows = "".join(
        f'<div class="{"top" if name == weather.label else ""}"><span>{say(name)}</span>'
        f'<i style="--p:{p:.0%}"></i><b>{p:.0%}</b></div>'
        for name, p in weather.probabilities.items()
    )
    return f'<div class="bars">{rows if weather.label else verdict(weather)}</div>'


def sign_card(number: int, sign: Sign, crop: Picture, detail: str = "") -> str:
    colour = "rgb({},{},{})".format(*sign_colour(sign.code))
    name = both([sign_name(sign.code, language) for language in LANGUAGES])
    return (
        f'<li>{image(crop, sign.name)}<div><b><i style="background:{colour}">{number}</i>{name}</b>'
        f"<small>{sign.score:.0%} · {escape(sign.code)}{detail}</small></div></li>"
    )


def sign_list(cards: Sequence[str], total: int) -> str:
    more = hint("more-signs") if total > len(cards) else ""
    return f'<ol class="signs">{"".join(cards)}</ol>{more}' if cards else hint("no-signs")


def scene_signs(scene: Scene) -> str:
    signs = enumerate(scene.signs[:MOST_CARDS], 1)
    cards = [sign_card(n, sign, sign_crop(scene.picture, sign.box)) for n, sign in signs]
    return sign_list(cards, len(scene.signs))


def downloads(files: Mapping[str, Any], kinds: Sequence[str]) -> str:
    links = "".join(
        f'<a href="{escape(Storage.url(files[kind]))}" download data-kind="{kind}">'
        f"{say(f'file-{kind}')}</a>"
        for kind in kinds
        if kind in files
    )
    return f'<p class="downloads">{say("download")}{links}</p>'


def results(main: str, side: str) -> str:
    return f'<div class="results"><div class="views">{main}</div><aside>{side}</aside></div>'


def page_painter(scene: Scene, language: str = "en") -> Painter:
    return Painter(display_size(scene, VIEW_SIDE), language, text=1.75)


def model_views(scene: Scene, painter: Painter, base: Picture) -> dict[str, str]:
    """By task, what its model saw."""
    signs = image(painter.signs(scene, base.copy()), word("signs"))
    views = {"detector": view("signs", f"{say('signs')} · {len(scene.signs)}", signs)}
    if scene.road:
        road = image(painter.road(scene, base.copy()), word("road"))
        views["segmenter"] = view("road", f"{say('road')} · {scene.road.fraction:.0%}", road)
    if scene.weather:
        body = image(base, word("weather")) + weather_bars(scene.weather)
        views["weather"] = view("weather", f"{say('weather')} · {verdict(scene.weather)}", body)
    return views


def timeline(readings: Sequence[Mapping[str, Any]], duration: float) -> str:
    """A band per reading, split by its probabilities."""
    bands = []
    ends = [reading["time"] for reading in readings[1:]] + [duration]
    for reading, end in zip(readings, ends, strict=True):
        top, span = 0.0, end - reading["time"]
        for name, p in reading["probabilities"].items() if reading["label"] else ():
            place = f'x="{reading["time"]}" y="{top:.3f}" width="{span:.3f}" height="{p}"'
            bands.append(f'<rect {place} fill="{WEATHER_COLOURS.get(name, "#e69f00")}"/>')
            top += p
    keys = {
        say(name): WEATHER_COLOURS.get(name, "#e69f00") for name in readings[0]["probabilities"]
    }
    return (
        f'<div class="timeline"><h4>{say("timeline")}{legend(keys)}</h4>'
        f'<svg viewBox="0 0 {duration} 1" preserveAspectRatio="none" shape-rendering="crispEdges">'
        f"{''.join(bands)}</svg><small><span>0 s</span><span>{duration:.1f} s</span></small></div>"
    )
