"""The Video tab: a preview while it works, then the clip, its signs and its weather."""

from collections.abc import Sequence
from time import monotonic

import numpy as np

from roadlens.jobs.analyze import ClipJob, Record
from roadlens.results import Weather
from roadlens.web.services.clips import Run
from roadlens.web.services.host import EXAMPLE, Host
from roadlens.web.services.photos import MOST_CROPS, reduced
from roadlens.web.views import answers, markup
from roadlens.web.views.markup import say
from roadlens.web.views.state import Answer, State, view

PREVIEW_SECONDS = 0.6
COLOURS = {"sunny": "#f0e442", "cloudy": "#999999", "dry": "#009e73", "rainy": "#0072b2"}
COLOURS |= {"foggy": "#cc79a7", "snowy": "#56b4e9", "night": "#1e1b4b"}
OTHER_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00")


def _signs(job: ClipJob, seekable: bool) -> str:
    tracks, cards = job.analysis.tracker.tracks(), []
    for track in tracks[:MOST_CROPS]:
        seen = f"<br>{track.first:.1f}\N{EN DASH}{track.last:.1f} s"
        card = answers.sign_card(track.number, track.sign, track.crop, seen)
        clearest = track.to_dict()["time"]
        cards.append(f'<button data-time="{clearest}">{card}</button>' if seekable else card)
    return answers.sign_list(cards, len(tracks))


def timeline(readings: Sequence[tuple[float, Weather]], duration: float) -> str:
    """A band for each reading, split by its probabilities, under a dark strip at night."""
    bands: list[str] = []
    colours: dict[str, str] = {}

    def band(name: str, start: float, end: float, top: float, height: float) -> None:
        other = OTHER_COLOURS[len(colours) % len(OTHER_COLOURS)]
        colour = colours.setdefault(name, COLOURS.get(name, other))
        place = f'x="{start:.3f}" y="{top:.3f}" width="{end - start:.3f}" height="{height:.3f}"'
        bands.append(f'<rect {place} fill="{colour}"/>')

    ends = [time for time, _ in readings[1:]] + [duration]
    for (start, weather), end in zip(readings, ends, strict=True):
        top = 0.0
        for name, chance in weather.choices.items() if weather.label else ():
            band(name, start, end, top, chance)
            top += chance
        if weather.light == "night":
            band("night", start, end, 0, 0.16)
    keys = markup.legend({say(name): colour for name, colour in colours.items()})
    return (
        f'<div class="timeline"><h4>{say("timeline")}{keys}</h4><div data-duration="{duration}">'
        f'<svg viewBox="0 0 {duration} 1" preserveAspectRatio="none" shape-rendering="crispEdges">'
        f"{''.join(bands)}</svg></div><small><span>0 s</span>{say('seek-note')}"
        f"<span>{duration:.1f} s</span></small></div>"
    )


def _progress(run: Run) -> str:
    job, drawn = run.job, run.latest
    title, bar = say("frames-done", count=job.analysis.frames), "<progress></progress>"
    if job.done and run.started:
        left = (monotonic() - run.started) * (1 - job.done) / job.done
        title = f"{job.done:.0%} · {say('seconds-left', count=round(left))}"
        bar = f'<progress value="{job.done}"></progress>'
    body = "" if drawn is None else markup.image(reduced(np.asarray(drawn), 640))
    return markup.figure("preview", title, body, bar) + f"<aside>{_signs(job, False)}</aside>"


def _result(job: ClipJob, record: Record, name: str) -> str:
    files = {kind: markup.escape(address) for kind, address in record["files"].items()}
    below = "".join(map(markup.note, job.warnings))
    if job.analysis.timeline:
        below += timeline(job.analysis.timeline, record["duration"])
    player = f'<video src="{files["video"]}" controls autoplay muted loop playsinline></video>'
    links = "".join(
        f'<a class="plain" href="{files[kind]}" download data-kind="{kind}">{say(f"file-{kind}")}</a>'
        for kind in ("video", "csv", "json")
    )
    side = f'<aside><p class="downloads">{say("download")}{links}</p>{_signs(job, True)}</aside>'
    return markup.figure("clip", f"<span>{name}</span>", player, below) + side


@view("light", follows="clip models threshold language clip_layout stopped")
def video_results(host: Host, state: State) -> str | Answer:
    settings = state.clip, state.models, state.threshold, state.language, state.clip_layout
    run = host.clips.current(state.visitor, settings)
    if not state.clip:
        return markup.hint("start-video")
    if state.stopped and not (run and run.future.done()):
        host.clips.current(state.visitor, None)
        again = markup.button("stopped", "false", say("start-again"), 'class="plain"')
        return f'<div class="message">{markup.hint("stopped")}{again}</div>'
    path, credit = host.clip(state.clip, state.visitor)
    if run is None:
        lens, panel = (
            host.lenses.metered(state.models, state.threshold),
            state.clip_layout == "panel",
        )
        run = host.clips.start(state.visitor, path, lens, panel, state.language)
        host.clips.keep(state.visitor, settings, run)
        return Answer(_progress(run), again=0.2)
    if run.future.done() and (record := run.future.result()):
        result = _result(run.job, record, answers.credit(path.name, credit))
        return Answer(result, changes={"stopped": False})  # a Stop that came too late
    shown = markup.note("waiting", place=host.clips.place(run)) if run.waiting else _progress(run)
    return Answer(shown, again=PREVIEW_SECONDS)


def panel(host: Host) -> str:
    controls = (
        f'<div class="drop"><button data-choose="">{markup.icon("upload")}{say("drop-video")}'
        f"</button></div>{markup.switch('clip_layout', markup.LAYOUTS)}"
        + markup.button("clip", EXAMPLE, say("example-clip"), 'class="plain"')
        + markup.button(
            "stopped", "true", say("stop"), 'class="plain stop" data-when="running=true"'
        )
        + markup.button("clip", "", say("remove"), 'class="plain" data-unless="clip="')
    )
    return (
        f'<div class="controls">{controls}</div><div class="results">{video_results.slot()}</div>'
    )
