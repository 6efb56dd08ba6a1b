"""The Live tab. The browser sends its newest frame only when the last is done, so it never lags."""

import base64
import io
from time import monotonic

from PIL import Image

from roadlens.errors import RoadLensError
from roadlens.media.photo import Picture, read_photo
from roadlens.video.analysis import ClipAnalysis
from roadlens.web.services.host import Host
from roadlens.web.services.photos import Findings
from roadlens.web.views import answers, markup
from roadlens.web.views.markup import say
from roadlens.web.views.state import Answer, State, view
from roadlens.words import word

LONGEST = 1280  # of a frame, as static/camera.js sends it
MOST_FRAMES = 3000  # then tracking starts afresh, so that its memory stays small


def _frame(address: str) -> Picture:
    """The camera's frames arrive inside the message and are never written to disk."""
    try:
        content = base64.b64decode(address.partition(",")[2])
        with Image.open(io.BytesIO(content), formats=("JPEG",)) as image:
            if max(image.size) <= LONGEST:
                return read_photo(image)
    except (ValueError, OSError, Image.DecompressionBombError):
        pass
    raise RoadLensError(word("no-frame"))


@view("live", follows="camera models threshold language large")
def live_results(host: Host, state: State) -> str | Answer:
    if not state.camera:
        return markup.hint("start-live")
    picture = _frame(state.subject)
    kept: dict[str, ClipAnalysis] = host.cameras.get(state.visitor, dict)
    if not state.repeat or not kept or kept["analysis"].frames > MOST_FRAMES:
        kept["analysis"] = ClipAnalysis(host.lenses.free(state.models, state.threshold))
    scene = next(kept["analysis"].follow(iter([(monotonic(), picture)])))
    drawn = markup.image(answers.painter(scene, state).overlay(scene))
    signs = answers.scene_signs(scene, Findings.of(scene).crops)
    shown = markup.figure("live", answers.summary(scene), drawn) + f"<aside>{signs}</aside>"
    return Answer(shown, again=0)


def panel(host: Host) -> str:
    controls = (
        markup.button("camera", "true", say("camera-on"), 'class="main" data-when="camera=false"')
        + '<div class="controls" data-when="camera=true"><video id="camera" muted playsinline>'
        + f'</video><button class="main" id="keep-frame">{say("keep-frame")}</button>'
        + markup.button("camera", "false", say("camera-off"), 'class="plain"')
        + "</div>"
    )
    return f'<div class="controls">{controls}</div><div class="results">{live_results.slot()}</div>'
