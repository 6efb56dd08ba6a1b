"""All three models under increasing fog, rain, snow, darkness, blur and occlusion."""

import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from roadlens.datasets.boxes import read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.masks import read_masks
from roadlens.drawing.crops import resized
from roadlens.drawing.effects import EFFECTS, apply_effects
from roadlens.evaluation.evaluate import lens_for
from roadlens.evaluation.road import evaluate_road
from roadlens.evaluation.signs import evaluate_scenes
from roadlens.evaluation.weather import answers
from roadlens.media.photo import Picture, read_photo

AMOUNTS = (0.3, 0.6, 0.9)
Change = Callable[[Picture], Picture]


def _jpeg(picture: Picture) -> Picture:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=30)
    return read_photo(Image.open(file))


RESAVED: dict[str, Change] = {
    "half size": lambda p: resized(p, (p.shape[1] // 2, p.shape[0] // 2)),
    "central 80%": lambda p: p[len(p) // 10 : -len(p) // 10, p.shape[1] // 10 : -p.shape[1] // 10],
    "JPEG quality 30": _jpeg,
}


def robustness_table(data: Path, detector: str, segmenter: str, weather: str) -> Iterator[str]:
    """Markdown lines, on every second GTSDB, fifth CamVid and tenth weather test picture."""
    scenes = read_boxes(data / "signs/gtsdb", "test")[::2]
    roads = [item for item in read_masks(data / "road", "test")[0] if item.source == "camvid"][::5]
    skies = [item.path for item in read_classes(data / "weather", "test")][::10]
    signs_lens, road_lens, sky_lens = (
        lens_for(detector),
        lens_for(segmenter),
        lens_for(weather, segmenter),
    )
    read = cache(read_photo)
    before = [answer.likeliest for answer in answers(sky_lens, skies, read)]

    def kept(change: Change) -> float:
        after = answers(sky_lens, skies, lambda path: change(read(path)))
        return float(np.mean([a.likeliest == b for a, b in zip(after, before, strict=True)]))

    def row(name: str, change: Change) -> str:
        found = evaluate_scenes(signs_lens, scenes, read=lambda path: change(read(path))).figures
        iou = evaluate_road(road_lens, roads, 1, change).figures["IoU camvid"]
        signs = f"{found['recall']:.0%} | {found['wrong numbers']:.0%}"
        return f"| {name} | {signs} | {iou:.2f} | {kept(change):.0%} |"

    yield "| Change | Signs found and named | Wrong numbers | Road IoU | Weather answer kept |"
    yield "|---|---|---|---|---|"
    yield row("none", np.asarray)
    for name in EFFECTS:
        yield from (row(f"{name} {a}", partial(apply_effects, amounts={name: a})) for a in AMOUNTS)
    yield from (f"| {name} | | | | {kept(change):.0%} |" for name, change in RESAVED.items())
