"""A weather model on every set of the project's data: at night, on strangers' streets, and off them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from roadlens.datasets.classes import LabelledPicture, read_classes
from roadlens.datasets.drives import Drive, read_drives
from roadlens.datasets.files import files_in
from roadlens.drawing.non_scenes import NON_SCENES, non_scene
from roadlens.evaluation.report import Report, ratio
from roadlens.evaluation.weather import (
    SURE,
    answers,
    answers_to,
    evaluate_weather,
    is_right,
    shares,
)
from roadlens.media.photo import Picture, read_photo
from roadlens.pipeline import Lens

# Dry streets from sources that rsfn's recipe leaves out whole.
UNSEEN_DRY = {"camvid": "road/test/images/camvid*", "vn-phone": "signs/world/vn-phone/*.webp"}
DRAWN_OF_EACH = 30
SURFACES = {"sunny": "dry", "cloudy": "dry", "dry": "dry", "rainy": "wet", "snowy": "snowy"}
LEAST_ROAD = 0.03  # of a picture, for it to count as showing a road
SCREENS = (19.5 / 9, 9 / 19.5)  # a phone's height over its width, upright and on its side


def weather_suite(lens: Lens, data: Path, split: str) -> dict[str, Report]:
    photos, drives = read_classes(data / "weather", split), read_drives(data / "drives", split)
    reports = {
        "weather": evaluate_weather(lens, photos),
        "drives": evaluate_drives(lens, drives),
        "no weather": evaluate_gate(lens, files_in(data / "not-road" / split)),
        "bars": evaluate_bars(lens, [item.path for item in (*photos, *drives)][::7]),
    }
    if lens.weather and lens.weather.heatmaps:
        reports["road branch"] = evaluate_road_branch(lens, [*photos, *drives])
    return reports | ({"unseen dry streets": evaluate_dry(lens, data)} if split == "test" else {})


def evaluate_drives(lens: Lens, drives: Sequence[Drive]) -> Report:
    """Of the label that users see, so a refusal is wrong. Dusk counts as day, and has no right light."""
    found = answers(lens, [drive.path for drive in drives])
    pairs = list(zip(found, drives, strict=True))
    right = np.array([is_right(weather.label, drive.label) for weather, drive in pairs])
    known, light = np.array([bool(d.label) for d in drives]), np.array([d.light for d in drives])
    sure = np.array([w.label is not None and w.confidence >= SURE for w in found])
    rows = {
        "accuracy by day": (right, known & (light != "night")),
        "accuracy at night": (right, known & (light == "night")),
        "light told rightly": (np.array([w.light == d.light for w, d in pairs]), light != "dusk"),
        "wrong when sure": (~right, known & sure),
        "called not outdoors": (np.array([w.label is None for w in found]), np.ones(len(found))),
    }
    return Report(len(drives), shares(rows))


def evaluate_dry(lens: Lens, data: Path) -> Report:
    source_of = {
        path: name for name, files in UNSEEN_DRY.items() for path in sorted(data.glob(files))
    }
    dry = np.array([is_right(weather.label, "dry") for weather in answers(lens, [*source_of])])
    sources = np.array([*source_of.values()])
    return Report(len(dry), shares({f"called dry {s}": (dry, sources == s) for s in UNSEEN_DRY}))


def evaluate_gate(lens: Lens, indoors: Sequence[Path]) -> Report:
    """Real rooms, and new drawings of the kinds that the gate learnt from."""
    rng, drawn = np.random.default_rng(2**40), [*NON_SCENES] * DRAWN_OF_EACH
    found = answers(lens, indoors) + answers_to(lens, (non_scene(kind, rng) for kind in drawn))
    refused = np.array([weather.label is None for weather in found])
    kinds = np.array(["indoors"] * len(indoors) + ["drawn"] * len(drawn))
    return Report(
        len(found), shares({f"refused {k}": (refused, kinds == k) for k in ("indoors", "drawn")})
    )


@torch.no_grad()
def evaluate_road_branch(lens: Lens, items: Sequence[LabelledPicture]) -> Report:
    """On the road pictures: its share of the evidence for the true class, and its answer alone.

    Alone, it chooses among dry, wet and snowy, with its evidence doubled as in training.
    """
    assert lens.weather and lens.segmenter
    classes, rows = lens.weather.config.classes, []
    surfaces = np.array([SURFACES.get(name, "") for name in classes])
    with lens.weather.eager() as network:
        for item in (i for i in items if i.view != "generic" and i.label in SURFACES):
            picture = read_photo(item.path)
            margin = lens.segmenter.segment(lens.runtime.upload([picture]))[0].cpu()
            if (margin > 0).float().mean() < LEAST_ROAD:
                continue
            probe = lens.weather.branch_probe(network, torch.from_numpy(picture), margin)
            outputs = probe.run(probe.inputs)
            whole, road = outputs.evidence
            alone = (outputs.logits - whole + road).softmax(0).numpy()
            said = max(("dry", "wet", "snowy"), key=lambda name: alone[surfaces == name].sum())
            truth, share = SURFACES[item.label], 0.0
            if truth != "dry":
                centred = outputs.evidence - outputs.evidence.mean(1, keepdim=True)
                parts = centred[:, classes.index(item.label)]
                share = float(parts[1] / parts.abs().sum())
            rows.append((said == truth, share, truth == "wet", truth == "snowy"))
    right, share_of, wet, snowy = np.array(rows).T
    return Report(
        len(rows),
        {
            "right alone": right.mean(),
            "share of the evidence wet": ratio(share_of * wet, wet),
            "share of the evidence snowy": ratio(share_of * snowy, snowy),
        },
    )


def on_a_screen(picture: Picture, aspect: float, colour: int) -> Picture:
    """In the middle of a plain screen whose height over its width is `aspect`."""
    height, width = picture.shape[:2]
    above, beside = (
        max(0, int(width * aspect) - height) // 2,
        max(0, int(height / aspect) - width) // 2,
    )
    return np.pad(picture, ((above, above), (beside, beside), (0, 0)), constant_values=colour)


def evaluate_bars(lens: Lens, paths: Sequence[Path]) -> Report:
    """Each picture gets one of the two screens, in black or in white."""
    screens = (
        on_a_screen(read_photo(p), SCREENS[n % 2], 255 * (n // 2 % 2)) for n, p in enumerate(paths)
    )
    pairs = zip(answers(lens, paths), answers_to(lens, screens), strict=True)
    same = np.array([plain.label == barred.label for plain, barred in pairs])
    return Report(len(same), shares({"same answer": (same, np.ones(len(same)))}))
