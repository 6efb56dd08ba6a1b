"""The Inside tab: each paper's stages on the visitor's photo."""

from roadlens.web.services.host import Host
from roadlens.web.tabs.inside_ablations import ablation
from roadlens.web.tabs.inside_signs import STRIDES, inside_signs
from roadlens.web.tabs.inside_weather import inside_weather
from roadlens.web.views import markup
from roadlens.web.views.markup import say


def _heading(key: str, controls: str) -> str:
    return f'<div class="heading"><h2>{say(key)}</h2>{controls}</div>{markup.hint(f"{key}-note")}'


def panel(host: Host) -> str:
    branch = (
        '<label class="plain"><input type="checkbox" data-set="road_branch">'
        f"{say('use-road-branch')}</label>"
    )
    reset = markup.button("mask", "", say("reset-mask"), 'class="plain" data-unless="mask="')
    levels = markup.switch("stride", {stride: f"level-{stride}" for stride in STRIDES})
    coming = markup.hint("heat-coming")
    return (
        _heading("inside-weather", reset + branch)
        + inside_weather.slot(coming)
        + ablation("weather", {"road scenes": "measure-roads", "drives by day": "measure-drives"})
        + _heading("inside-signs", levels)
        + inside_signs.slot(coming)
        + ablation("detector", {"mAP50": "measure-map", "F1": "measure-f1"})
    )
