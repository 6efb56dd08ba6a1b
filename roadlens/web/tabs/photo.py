"""The Photo tab: boxes, mask and weather at once, then heatmaps; examples; downloads."""

import base64
import contextlib
import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from roadlens.errors import MediaError, RoadLensError
from roadlens.examples.offer import offered_photos
from roadlens.examples.real import SOURCES, download_examples, real_examples
from roadlens.jobs.analyze import save_scene
from roadlens.media.photo import read_photo
from roadlens.web.services.host import EXAMPLE, Host, example_photo
from roadlens.web.services.photos import Photo
from roadlens.web.views import answers, markup
from roadlens.web.views.markup import say
from roadlens.web.views.state import Answer, State, view
from roadlens.words import word

DOWNLOADS = ("panel", "road_mask", "json")
HEATMAPS = ("weather-global", "weather-road", "signs")
FIGURES = {"detector": "signs", "segmenter": "road", "weather": "weather"}


@lru_cache(maxsize=64)
def _thumbnail(photo: Photo) -> str:
    small = ImageOps.fit(Image.fromarray(read_photo(photo.path)), (150, 100))
    return markup.image(np.asarray(small))


def readable_examples(host: Host) -> list[Photo]:
    photos = []
    for example in offered_photos(host.settings.examples):
        with contextlib.suppress(MediaError, OSError):  # one bad file in the host's folder
            _thumbnail(photo := example_photo(example))
            photos.append(photo)
    return photos


@view("light")
def examples(host: Host, state: State) -> str:
    buttons, photos = "", readable_examples(host)
    for photo in photos:
        mark = f"<small>{say('drawn')}</small>" * (photo.credit == "drawn")
        name = f'<span class="unseen">{markup.escape(photo.path.name)}</span>'
        buttons += markup.button(
            "photo", EXAMPLE + photo.path.name, _thumbnail(photo) + mark + name
        )
    credits = "; ".join(sorted({photo.credit for photo in photos} - {"", "drawn"}))
    missing = not host.settings.examples and len(real_examples()) < len(SOURCES)
    fetch = f'<button class="plain" id="get-real">{say("get-real")}</button>' * missing
    gallery = f'<div class="gallery">{buttons}</div>'
    return (
        f'<h4>{say("examples")}</h4>{gallery}<p class="credit">{markup.escape(credits)}</p>{fetch}'
    )


@view("zoo")
def get_examples(host: Host, state: State) -> str:
    if not host.settings.examples:
        download_examples()
    return ""


@view("photo", follows="photo")
def chosen_photo(host: Host, state: State) -> str:
    if not state.photo:
        return ""
    photo = host.photo(state.photo, state.visitor)
    remove = markup.button("photo", "", markup.icon("close", "remove"), 'class="corner"')
    picture = markup.image(host.photos.small(photo, answers.VIEW_SIDE))
    name = answers.credit(photo.path.name, photo.credit)
    return f'<div class="chosen">{picture}<p class="hint">{name}</p>{remove}</div>'


@view("photo", follows="photo models threshold language layout large")
def photo_results(host: Host, state: State) -> str:
    photo, wide = host.photo(state.photo, state.visitor), state.layout == "overlay"
    findings = host.photos.findings(photo, state.models)
    scene = findings.on(host.photos.small(photo, answers.side(state, wide)), state.threshold)
    if wide:
        drawn = markup.image(answers.painter(scene, state, wide).overlay(scene))
        figures = markup.figure("overlay", answers.summary(scene), drawn)
    else:
        names = host.shelf.names_in(state.models)
        figures = "".join(
            answers.task_figure(task, scene, state, name, names[task])
            for task, name in FIGURES.items()
        )
    links = "".join(
        f'<button class="plain" data-download="{kind}">{say(f"file-{kind}")}</button>'
        for kind in DOWNLOADS
    )
    downloads = f'<p class="downloads">{say("download")}{links}</p>'
    return f"{figures}<aside>{downloads}{answers.scene_signs(scene, findings.crops)}</aside>"


@view("heat", follows="photo models threshold language large")
def photo_heat(host: Host, state: State) -> str:
    """All heatmaps are sent, and the browser shows the chosen one."""
    if not state.photo:
        return ""
    photo = host.photo(state.photo, state.visitor)
    heatmaps = host.photos.heatmaps(photo, state.models, state.threshold)
    picture = host.photos.small(photo, answers.side(state))
    scene = host.photos.findings(photo, state.models).on(picture, state.threshold)
    paint, layers = answers.painter(scene, state), ""
    for name in HEATMAPS:
        when = f'data-when="layer={name}"'
        if name in heatmaps:
            layers += markup.image(paint.heat([heatmaps[name]], paint.base(scene)), when)
        else:
            layers += f'<p class="hint" {when}>{say("no-heatmap")}</p>'
    layers += markup.switch("layer", {name: f"heat-{name}" for name in HEATMAPS})
    return markup.figure("attention", say("attention") + markup.scale(), layers)


@view("heat")
def download(host: Host, state: State) -> Answer:
    """A file is made when it is asked for, at the threshold of that moment, and is not kept."""
    if state.subject not in DOWNLOADS:
        raise RoadLensError(word("reload"))
    photo = host.photo(state.photo, state.visitor)
    scene = host.photos.findings(photo, state.models).on(
        host.photos.picture(photo), state.threshold
    )
    if state.subject == "json":
        name = photo.path.with_suffix(".json").name
        content = (json.dumps(scene.to_dict(), indent=1) + "\n").encode()
    else:
        scene = replace(scene, heatmaps=host.photos.heatmaps(photo, state.models, state.threshold))
        folder = host.storage.new_folder(state.visitor)
        with host.storage.holding(folder):
            host.storage.forget(folder, state.visitor)
            path = Path(save_scene(scene, folder, state.language)["files"][state.subject])
            name, content = path.name, path.read_bytes()
    return Answer(data={"name": name, "content": base64.b64encode(content).decode()})


def panel(host: Host) -> str:
    camera = f'<button class="plain" id="take-photo">{say("take-photo")}</button>'
    controls = (
        f'<div class="drop">{chosen_photo.slot()}<button data-choose="image/*,.heic,.heif">'
        f"{markup.icon('upload')}{say('drop-photo')}</button></div>"
        f"{examples.slot()}{camera}{markup.switch('layout', markup.LAYOUTS)}"
    )
    coming = markup.figure("heat-coming", say("attention"), markup.hint("heat-coming"))
    results = (
        photo_results.slot() + f'<div data-when="layout=panel">{photo_heat.slot(coming)}</div>'
    )
    return f'<div class="controls">{controls}</div><div class="results">{results}</div>'
