"""The models' answers as HTML: a figure for each model, the weather in words, the list of signs."""

from collections.abc import Sequence

from roadlens.drawing.views import Painter, display_size, sign_colour
from roadlens.media.photo import Picture
from roadlens.results import Scene, Sign, Weather
from roadlens.signs import family, sign_name
from roadlens.web.services.photos import Photo
from roadlens.web.views import markup
from roadlens.web.views.markup import escape, say
from roadlens.web.views.state import State
from roadlens.words import LANGUAGES

VIEW_SIDE = 760
LARGE_SIDE = 1600


def side(state: State, wide: bool = False) -> int:
    """The longest side of a view's pictures. A `wide` one has the room of four."""
    return LARGE_SIDE if state.large else 1100 if wide else VIEW_SIDE


def painter(scene: Scene, state: State, wide: bool = False) -> Painter:
    text = 1.1 if state.large or wide else 1.75
    return Painter(display_size(scene, side(state, wide)), state.language, text=text)


def credit(name: str, source: str) -> str:
    """A file's name, and where it is from if it is an example."""
    origin = say("drawn-example") if source == "drawn" else escape(source)
    return f"<b>{escape(name)}</b>{' · ' * bool(source)}{origin}"


def shown_photo(photo: Photo) -> str:
    return f'<p class="hint source">{say("shown-photo")}{credit(photo.path.name, photo.credit)}</p>'


def verdict(weather: Weather) -> str:
    """Such as "Dry · Night" or "Unsure, perhaps Rainy · Day"."""
    label = say(weather.label or "not-outdoors")
    light = f" · {say(weather.light)}" if weather.light and weather.label else ""
    return f"<span>{say('perhaps') * weather.unsure}{label}{light}</span>"


def weather_bars(weather: Weather) -> str:
    if not weather.label:
        return markup.bars([f"<p>{say('no-weather')}</p>"])
    rows = [
        markup.bar(say(name), chance, top=name == weather.label)
        for name, chance in weather.choices.items()
    ]
    return markup.bars(rows + [f"<p>{say('unsure')}</p>"] * weather.unsure)


def numbered(number: int, sign: Sign) -> str:
    name = markup.both([sign_name(sign.code, language) for language in LANGUAGES])
    colour = markup.rgb(sign_colour(sign.code))
    return f'<b class="sign-name"><i style="background:{colour}">{number}</i>{name}</b>'


def sign_card(number: int, sign: Sign, crop: Picture, detail: str = "") -> str:
    code = f" · {escape(sign.code)}" * (sign.code != sign.name)
    facts = f"{sign.score:.0%}{code}{detail}"
    return f"{markup.image(crop)}<span>{numbered(number, sign)}<small>{facts}</small></span>"


def sign_list(cards: Sequence[str], total: int) -> str:
    if not cards:
        return markup.hint("no-signs")
    more = markup.hint("more-signs", count=total - len(cards)) if total > len(cards) else ""
    return f'<ol class="signs">{"".join(f"<li>{card}</li>" for card in cards)}</ol>{more}'


def sign_cards(scene: Scene, crops: Sequence[Picture]) -> list[str]:
    """Numbered as in the picture: by track in a stream, and otherwise best first."""
    pairs = enumerate(zip(scene.signs, crops, strict=False), 1)
    return [sign_card(sign.track or number, sign, crop) for number, (sign, crop) in pairs]


def scene_signs(scene: Scene, crops: Sequence[Picture]) -> str:
    return sign_list(sign_cards(scene, crops), len(scene.signs))


def _found(scene: Scene) -> str:
    """Another detector's cars and people are not called signs."""
    return say("signs" if all(family(sign.code) for sign in scene.signs) else "objects")


def task_figure(task: str, scene: Scene, state: State, name: str, model: str = "") -> str:
    """What the model for one task saw."""
    paint = painter(scene, state)
    base, tag = paint.base(scene), f'<span class="scale">{escape(model)}</span>'
    if task == "segmenter" and scene.road:
        title = f"{say('road')} · {scene.road.fraction:.0%}"
        return markup.figure(name, title + tag, markup.image(paint.road(scene, base)))
    if task == "weather" and scene.weather:
        title = f"{say('weather')} · {verdict(scene.weather)}"
        return markup.figure(name, title + tag, markup.image(base) + weather_bars(scene.weather))
    title = f"{_found(scene)} · {len(scene.signs)}"
    return markup.figure(name, title + tag, markup.image(paint.signs(scene, base)))


def summary(scene: Scene) -> str:
    """All three answers in one line."""
    parts = [f"{_found(scene)} {len(scene.signs)}"]
    parts += [f"{say('road')} {scene.road.fraction:.0%}"] if scene.road else []
    parts += [verdict(scene.weather)] if scene.weather else []
    return " · ".join(f"<span>{part}</span>" for part in parts)
