"""The sign paper's stages around one chosen sign: Grad-CAM++, CBAM's gates and ASFF's weights.

Gates and weights are drawn on their own scale, from 0 to 1, so a flat one looks flat.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from roadlens.drawing.crops import resized
from roadlens.drawing.views import HEAT, heated
from roadlens.media.photo import Picture
from roadlens.results import Scene, Sign
from roadlens.web.services.host import Host
from roadlens.web.services.lenses import ModelSet
from roadlens.web.services.photos import LOWEST_SCORE, Findings, Photo, reduced
from roadlens.web.views import answers, markup
from roadlens.web.views.markup import say
from roadlens.web.views.state import Answer, State, view

if TYPE_CHECKING:
    from roadlens.explain.attention import Attention

STRIDES = {8: "fpn3", 16: "pan4", 32: "pan5"}  # to the neck block that feeds each head
LEVELS = {"fine": (230, 159, 0), "middle": (86, 180, 233), "coarse": (204, 121, 167)}
WIDTH, HEIGHT = 480, 320  # of the surroundings, as the network is shown them
SIGN_WIDTHS = 7  # the surroundings are at least so many signs wide
LONGEST = 2048  # the size of its training photos. A phone's would keep a class waiting.
FLAT = 0.1  # a gate with a smaller range is called flat


@dataclass(frozen=True)
class Study:
    """The network at work on a sign's surroundings or, without a sign, on the whole photo."""

    surroundings: Picture
    box: tuple[float, ...] | None  # the sign's, in fractions of the surroundings
    attention: "Attention"
    heat: Picture | None


def _close_up(detector: Any, scene: Scene, sign: Sign) -> Picture:
    from roadlens.explain.heatmaps import sign_heatmap

    (x1, y1, x2, _), values = sign_heatmap(detector, scene, [sign])["signs"].patches[0]
    zoom, top = WIDTH / (x2 - x1), (WIDTH - HEIGHT) // 2
    move = np.array([[zoom, 0, -x1 * zoom], [0, zoom, -y1 * zoom - top]])
    near: Any = cv2.warpAffine(scene.picture, move, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC)
    heat = cv2.resize(values, (WIDTH, WIDTH), interpolation=cv2.INTER_CUBIC)
    return heated(near, heat[top : top + HEIGHT].clip(0, 1))


def _study(detector: Any, scene: Scene, sign: Sign | None) -> Study:
    from roadlens.explain.attention import attention

    whole = np.array([scene.width, scene.height])
    corner, size, box, heat = np.zeros(2, int), whole, None, None
    if sign:
        start, end = np.reshape(sign.box, (2, 2))
        zoom = max(1, SIGN_WIDTHS * max(end - start) / WIDTH)
        size = np.minimum(np.multiply((WIDTH, HEIGHT), zoom).astype(int), whole)
        corner = np.clip((start + end - size) // 2, 0, whole - size)
        box = (*((start - corner) / size), *((end - corner) / size))
        heat = _close_up(detector, scene, sign)
    (x, y), (width, height) = corner, size
    part = np.ascontiguousarray(scene.picture[y : y + height, x : x + width])
    scale = WIDTH / max(width, height)
    shown = resized(part, (max(1, round(width * scale)), max(1, round(height * scale))))
    return Study(shown, box, attention(detector, part, WIDTH if sign else 768), heat)


def _on_sign(study: Study, shape: tuple[int, ...]) -> np.ndarray:
    """Which cells of a map the sign touches."""
    cells = np.zeros(shape, bool)
    if study.box:
        x1, y1, x2, y2 = np.multiply(study.box, shape[::-1] * 2).clip(min=0)
        cells[int(y1) : int(np.ceil(y2)), int(x1) : int(np.ceil(x2))] = True
    return cells


def _map(study: Study, colours: np.ndarray) -> str:
    """A map's cells in their true colours, with the picture's edges and the sign's box to go by."""
    size = study.surroundings.shape[1::-1]
    picture: Any = cv2.resize(colours.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    edges = cv2.Canny(cv2.GaussianBlur(study.surroundings, (0, 0), 1.5), 60, 140) > 0
    picture[edges] = picture[edges] // 2 + 64
    if study.box:
        box = np.multiply(study.box, size * 2).round().astype(int).tolist()
        for colour, line in (((0, 0, 0), 5), ((255, 255, 255), 2)):
            cv2.rectangle(picture, box[:2], box[2:], colour, line)
    return markup.image(picture)


def _channel_gate(gates: np.ndarray) -> str:
    columns = "".join(f"M{n} 1V{1 - gate:.3f}h1V1z" for n, gate in enumerate(np.sort(gates)[::-1]))
    chart = (
        f'<div class="chart"><p><span>1</span><span>0.5</span><span>0</span></p>'
        f'<svg viewBox="0 0 {len(gates)} 1" preserveAspectRatio="none"><path d="{columns}"/></svg></div>'
    )
    facts = say("channel-range", count=len(gates), low=gates.min(), high=gates.max())
    below = f'<p class="summary">{facts}</p>{markup.hint("channel-gate-note")}'
    return markup.figure("channel-gate", say("channel-gate"), chart, below)


def spatial_gate(study: Study, gate: np.ndarray) -> str:
    picture, sign = (
        _map(study, HEAT[(gate * 255).round().astype(int), 0]),
        _on_sign(study, gate.shape),
    )
    places = {"on-sign": gate[sign], "elsewhere" if sign.any() else "on-average": gate[~sign]}
    rows = [markup.bar(say(key), values.mean()) for key, values in places.items() if values.size]
    low, high = np.quantile(gate, (0.01, 0.99))
    words = markup.hint(
        "flat-gate" if high - low < FLAT else "spatial-gate-note", low=low, high=high
    )
    title = say("spatial-gate") + markup.scale("0", "1")
    return markup.figure("spatial-gate", title, picture, markup.bars(rows) + words)


def _level_weights(study: Study, weights: np.ndarray) -> str:
    picture = _map(study, np.tensordot(weights, np.array([*LEVELS.values()]), (0, 0)))
    sign = _on_sign(study, weights.shape[1:])
    shares = weights[:, sign if sign.any() else ~sign].mean(1)
    rows = [
        markup.bar(say(name), share, markup.rgb(colour))
        for (name, colour), share in zip(LEVELS.items(), shares, strict=True)
    ]
    words = markup.hint("asff-on-sign" if sign.any() else "asff-on-average")
    keys = markup.legend({say(name): markup.rgb(colour) for name, colour in LEVELS.items()})
    return markup.figure("asff", say("asff") + keys, picture, markup.bars(rows) + words)


def _stages(study: Study, stride: int) -> str:
    """A host's YOLOv5s may lack CBAM or ASFF."""
    found, block, figures = study.attention, STRIDES.get(stride, ""), ""
    if block in found.channel_gates:
        figures += _channel_gate(found.channel_gates[block])
        figures += spatial_gate(study, found.spatial_gates[block])
    if stride in found.level_weights:
        figures += _level_weights(study, found.level_weights[stride])
    return figures


def _subject(host: Host, photo: Photo, state: State) -> tuple[ModelSet, Findings, str]:
    """The detector to look into, its findings, and notes on how they differ from the Photo tab's."""
    own = host.lenses.free(state.models).detector
    if own and own.config.architecture == "yolov5s":
        return state.models, host.photos.findings(photo, state.models), ""

    def analyze() -> tuple[Findings, bool]:
        whole = host.photos.picture(photo)
        picture = reduced(whole, LONGEST)
        scene = host.lenses.free("papers", LOWEST_SCORE).analyze_frames([picture], road=[False])[0]
        return Findings.of(scene), picture is not whole

    findings, shrunk = host.photos.remembered((photo, "inside"), analyze)
    here, there = (host.shelf.names_in(models)["detector"] for models in ("papers", state.models))
    notes = markup.note("another-model", here=here, there=there)
    return "papers", findings, notes + markup.note("inside-shrunk", side=LONGEST) * shrunk


@view("inside-signs", follows="photo models threshold language sign stride large")
def inside_signs(host: Host, state: State) -> Answer:
    photo = host.photo(state.photo, state.visitor)
    models, findings, shown = _subject(host, photo, state)
    scene = findings.on(host.photos.small(photo, answers.side(state)), state.threshold)
    cards = answers.sign_cards(scene, findings.crops)
    chosen = state.sign if state.sign < len(cards) else 0

    def work() -> Study:
        picture = host.photos.picture(photo)
        if picture.shape[1] != findings.width:
            picture = reduced(picture, LONGEST)
        seen, detector = findings.on(picture, state.threshold), host.lenses.free(models).detector
        return _study(detector, seen, seen.signs[chosen] if cards else None)

    study = host.photos.remembered((photo, state.models, "study", chosen if cards else None), work)
    paint = answers.painter(scene, state)
    boxes = markup.image(paint.signs(scene, paint.base(scene)))
    figures = markup.figure("boxes", say("boxes"), boxes, markup.hint("boxes-note"))
    if study.heat is not None:
        title = f"<span>Grad-CAM++ · {answers.numbered(chosen + 1, scene.signs[chosen])}</span>"
        heat, words = markup.image(study.heat), markup.hint("box-cam-note")
        figures += markup.figure("box-cam", title + markup.scale(), heat, words)
    buttons = [markup.button("sign", index, card) for index, card in enumerate(cards)]
    shown += answers.sign_list(buttons, len(scene.signs))
    shown += f'<div class="stages">{figures}{_stages(study, state.stride)}</div>'
    return Answer(shown, changes={"sign": chosen})
