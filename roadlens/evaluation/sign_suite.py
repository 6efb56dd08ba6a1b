"""Every measure of a sign detector on the project's data, country by country."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_iou
from tqdm import tqdm

from roadlens.datasets.boxes import BoxedPicture, read_boxes
from roadlens.datasets.classes import read_classes
from roadlens.datasets.drives import read_drives
from roadlens.datasets.files import files_in, unpacked
from roadlens.evaluation.report import Report, ratio
from roadlens.evaluation.signs import evaluate_crops, evaluate_scenes, evaluate_sign_free
from roadlens.media.photo import Picture, read_photo
from roadlens.pipeline import MIN_SCORE, Lens
from roadlens.results import Sign
from roadlens.signs import TT100K_45, UNKNOWN, split_number
from roadlens.signs.names import Label, label_in
from zoo.predictors.signs_fast import FastDetector
from zoo.runtime.machine import cache_folder

STREET_SIDE = 160  # px; the piece of street on which a crop is pasted
Answered = tuple[str, Label, list[str]]  # a sign's class, what it means, and the codes given to it


def sign_suite(lens: Lens, data: Path, split: str = "test") -> dict[str, Report]:
    """`data` is laid out as docs/signs.md describes. The lens should have a low `min_score`."""
    signs, world = data / "signs", data / "signs/world"
    reports = {"tt100k": evaluate_scenes(lens, read_boxes(signs / "tt100k", split), TT100K_45)}
    if not isinstance(lens.detector, FastDetector):  # the paper's detector knows only TT100K
        return reports
    reports["gtsdb"] = evaluate_scenes(lens, read_boxes(signs / "gtsdb", split))
    streets = [read_photo(path) for path in files_in(data / "drives/val/images")[:40]]
    for name in ["us-rosario", "th-farofang", *["us-speed-pham"] * (split == "test")]:
        crops = files_in(unpacked(world / f"{name}-crops.tar.xz", cache_folder()))
        reports[name] = evaluate_on_streets(lens, name, crops, streets)
    if split == "test":
        scenes = read_boxes(world / "vn-phone", "all")
        reports["vn-phone"] = evaluate_named(lens, "vn-phone", scenes)
        crops = files_in(unpacked(signs / "tt100k-crops.tar.xz", cache_folder()) / "test")
        wanted = [path for path in crops if path.parent.name in TT100K_45]
        reports["tt100k-crops"] = evaluate_crops(lens.detector, wanted)
    for light, scenes in _drives_by_light(data / "drives", split).items():
        reports[f"drives-{light}"] = evaluate_false_boxes(lens, scenes)
    tourists = [i.path for i in read_classes(data / "weather", split) if i.view == "generic"]
    reports["sign-free"] = evaluate_sign_free(lens, files_in(data / "not-road" / split) + tourists)
    return reports


def _drives_by_light(root: Path, split: str) -> dict[str, list[BoxedPicture]]:
    nights = {drive.path for drive in read_drives(root, split) if drive.light == "night"}
    scenes = read_boxes(root, split)
    return {
        "day": [scene for scene in scenes if scene.path not in nights],
        "night": [scene for scene in scenes if scene.path in nights],
    }


def _shown(lens: Lens, picture: Picture) -> tuple[list[Sign], torch.Tensor]:
    """The signs that a user sees at the default threshold, and their boxes."""
    signs = [sign for sign in lens.analyze(picture).signs if sign.score >= MIN_SCORE]
    return signs, torch.tensor([sign.box for sign in signs], dtype=torch.float32).reshape(-1, 4)


def evaluate_on_streets(
    lens: Lens, data_set: str, crops: Sequence[Path], streets: Sequence[Picture]
) -> Report:
    """`CLASS/NAME` crops, each pasted as it is on a piece of street, and then found and named."""
    answered: list[Answered] = []
    for number, path in enumerate(tqdm(crops, data_set, mininterval=2, leave=False)):
        if not (label := label_in(data_set, path.parent.name)).codes:
            continue
        crop, street = read_photo(path), streets[number % len(streets)]
        margin = (STREET_SIDE - np.array(crop.shape[:2])) // 2
        y, x = margin.clip(0)
        height, width = crop.shape[:2]
        picture = street[: height + 2 * y, : width + 2 * x].copy()
        picture[y : y + height, x : x + width] = crop
        signs, boxes = _shown(lens, picture)
        centres = ((boxes[:, :2] + boxes[:, 2:]) / 2).numpy()
        inside = [x < across < x + width and y < down < y + height for across, down in centres]
        codes = [sign.code for sign, on_it in zip(signs, inside, strict=True) if on_it]
        answered.append((path.parent.name, label, codes))
    return _naming_report([[one] for one in answered])


def evaluate_named(lens: Lens, data_set: str, scenes: Sequence[BoxedPicture]) -> Report:
    """Whether each boxed sign is found and named, in scenes that may hold unboxed signs too."""
    answered = []
    for scene in tqdm(scenes, data_set, mininterval=2, leave=False):
        signs, boxes = _shown(lens, read_photo(scene.path))
        near = box_iou(torch.from_numpy(scene.boxes), boxes) >= 0.5
        answered.append(
            [
                (name, label, [sign.code for sign, on_it in zip(signs, row, strict=True) if on_it])
                for name, row in zip(scene.labels, near, strict=True)
                if (label := label_in(data_set, name)).codes
            ]
        )
    return _naming_report(answered)


def _outcome(label: Label, codes: list[str]) -> tuple[bool, ...]:
    """A sign counts, is found, named, misnamed, bears a known number, and got another number."""
    named = any(map(label.allows, codes))
    wrong = [] if named else [code for code in codes if code not in UNKNOWN]
    number = split_number(label.codes[0])[1]
    other_number = bool(number) and any(split_number(c)[1] not in ("", number) for c in wrong)
    return True, bool(codes), named, bool(wrong), bool(number), other_number


def _naming_report(pictures: list[list[Answered]]) -> Report:
    tallies = [
        np.array([_outcome(*a[1:]) for a in signs]).reshape(-1, 6).sum(0) for signs in pictures
    ]
    each, found, named, misnamed, numbered, wrong_number = np.array(tallies).T
    shares = {"found": found, "named": named, "misnamed": misnamed}
    figures = {name: ratio(share, each) for name, share in shares.items()}
    if numbered.any():
        figures["wrong numbers"] = ratio(wrong_number, numbered)

    signs, rows = [sign for picture in pictures for sign in picture], []
    for name in sorted({name for name, _, _ in signs}):
        own = [(label, codes) for other, label, codes in signs if other == name]
        totals = np.sum([_outcome(*answer) for answer in own], axis=0).tolist()
        instead = [code for label, codes in own for code in codes if not label.allows(code)]
        counted = dict(zip(("signs", "found", "named", "misnamed"), totals, strict=False))
        rows.append({"class": name, **counted, "other answers": " ".join(sorted(instead))})
    return Report(len(pictures), figures, rows)


def evaluate_false_boxes(lens: Lens, scenes: Sequence[BoxedPicture]) -> Report:
    """Boxes of which less than half lies in a labelled "traffic sign", where nearly all are boxed."""
    false = []
    for scene in tqdm(scenes, "false boxes", mininterval=2, leave=False):
        boxes = _shown(lens, read_photo(scene.path))[1].numpy()
        truth = scene.boxes[[label == "traffic sign" for label in scene.labels]]
        low, high = (
            np.maximum(boxes[:, None, :2], truth[:, :2]),
            np.minimum(boxes[:, None, 2:], truth[:, 2:]),
        )
        covered = (high - low).clip(0).prod(2).sum(1) / (boxes[:, 2:] - boxes[:, :2]).prod(1)
        false.append((covered < 0.5).sum())
    return Report(len(scenes), {"false boxes per picture": sum(false) / max(len(scenes), 1)})
