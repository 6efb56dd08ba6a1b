"""The Weather lab: drawn weather on the visitor's photo, with the answers before and after."""

from roadlens.drawing.effects import apply_effects
from roadlens.media.photo import Picture
from roadlens.web.services.host import Host
from roadlens.web.services.photos import LOWEST_SCORE, Findings, Photo, reduced
from roadlens.web.views import answers, markup
from roadlens.web.views.markup import say
from roadlens.web.views.state import State, view

EFFECTS = ("fog", "rain", "snow", "darkness", "blur")
LONGEST = 4096  # a larger photo is shrunk to this, and the page says so


def _look(
    host: Host, photo: Photo, state: State, amounts: dict[str, float]
) -> tuple[Findings, Picture]:
    """What the models saw with these effects, and a small copy of what they were shown."""
    side = answers.side(state)

    def analyze() -> tuple[Findings, Picture]:
        picture = apply_effects(reduced(host.photos.picture(photo), LONGEST), amounts)
        scene = host.lenses.free(state.models, LOWEST_SCORE).analyze(picture)
        return Findings.of(scene), reduced(picture, side)

    return host.photos.remembered((photo, state.models, side, *amounts.items()), analyze)


@view("lab", follows=f"photo models threshold language large {' '.join(EFFECTS)}")
def lab_results(host: Host, state: State) -> str:
    photo = host.photo(state.photo, state.visitor)
    amounts = {name: getattr(state, name) for name in EFFECTS if getattr(state, name)}
    before = (
        host.photos.findings(photo, state.models),
        host.photos.small(photo, answers.side(state)),
    )
    after, notes = before, answers.shown_photo(photo)
    if amounts:
        after = _look(host, photo, state, amounts)
        if after[0].width < before[0].width:  # both are shrunk, so that only the effects differ
            before = _look(host, photo, state, {})
            notes += markup.note("lab-shrunk", side=LONGEST)
    figures = details = ""
    for name, (findings, picture) in {"original": before, "changed": after}.items():
        scene = findings.on(picture, state.threshold)
        drawn = markup.image(answers.painter(scene, state).overlay(scene))
        line = f'<p class="summary">{answers.summary(scene)}</p>'
        figures += markup.figure(name, say(name), drawn, line)
        weather = answers.weather_bars(scene.weather) if scene.weather else ""
        signs = answers.scene_signs(scene, findings.crops)
        details += f'<div data-answers="{name}">{weather}{signs}</div>'
    return f'<div class="pair pinned">{figures}</div><div class="pair">{details}<div>{notes}</div></div>'


def panel(host: Host) -> str:
    sliders = "".join(markup.slider(name, 0, 1) for name in EFFECTS)
    return f'<div class="controls">{sliders}{markup.hint("lab-note")}</div>{lab_results.slot()}'
