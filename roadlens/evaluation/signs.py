"""Measuring a detector on scenes, on tight crops, and on pictures without signs."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from torchvision.ops import box_iou
from tqdm import tqdm

from roadlens.datasets.boxes import BoxedPicture
from roadlens.evaluation import plots
from roadlens.evaluation.boxes import Matches
from roadlens.evaluation.report import Report, ratio
from roadlens.media.photo import Picture, read_photo
from roadlens.pipeline import MIN_SCORE, Lens
from roadlens.results import Sign
from roadlens.signs import sign_name, split_number
from zoo.predictors.signs_fast import FastDetector

NOTHING = "(nothing)"
Read = Callable[[Path], Picture]


def _pairs(scene: BoxedPicture, signs: list[Sign]) -> list[tuple[str, str]]:
    """(truth, answer) at the default threshold, whatever the class, with NOTHING for a lone box."""
    signs = [sign for sign in signs if sign.score >= MIN_SCORE]
    boxes = torch.tensor([sign.box for sign in signs]).reshape(-1, 4)
    near = (box_iou(torch.from_numpy(scene.boxes), boxes) >= 0.5).numpy()
    found = [signs[row.argmax()].code if row.any() else NOTHING for row in near]
    lone = [(NOTHING, sign.code) for sign, used in zip(signs, near.any(0), strict=True) if not used]
    return [*zip(scene.labels, found, strict=True), *lone]


def _wrong_number(truth: str, answer: str) -> bool:
    true_number, number = split_number(truth)[1], split_number(answer)[1]
    return bool(true_number and number and true_number != number)


def evaluate_scenes(
    lens: Lens, scenes: Sequence[BoxedPicture], classes: Sequence[str] = (), read: Read = read_photo
) -> Report:
    """`classes` defaults to those in the labels. The lens should have a low `min_score`."""
    classes = classes or sorted({code for scene in scenes for code in scene.labels})
    matches, names = Matches(classes), [*classes, NOTHING]
    confusion, tallies = np.zeros((len(names), len(names))), []
    for scene in tqdm(scenes, "scenes", mininterval=2, leave=False):
        signs = lens.analyze(read(scene.path)).signs
        signs = list(compress(signs, scene.judged(np.array([s.box for s in signs]))))
        boxes, scores = np.array([s.box for s in signs]), np.array([s.score for s in signs])
        matches.add(scene.boxes, scene.labels, boxes, [s.code for s in signs], scores)
        pairs = _pairs(scene, signs)
        for truth, answer in pairs:
            if truth in classes or (truth == NOTHING and answer in classes):
                confusion[names.index(truth), names.index(answer) if answer in names else -1] += 1
        numbered = [pair for pair in pairs if pair[0] in classes and split_number(pair[0])[1]]
        tallies.append((sum(_wrong_number(*pair) for pair in numbered), len(numbered)))
    wrong, numbered_signs = np.array(tallies).T
    figures = matches.figures() | {"wrong numbers": ratio(wrong, numbered_signs)}

    rows, curves = [], {}
    for code, found in matches.by_class.items():
        right, answers, objects = found.tally()
        if objects:
            precisions = found.precisions()
            curves[code] = precisions[0]
            values = (
                precisions[0].mean(),
                precisions.mean(),
                right / max(answers, 1),
                right / objects,
            )
            measured = zip(
                ("AP50", "AP50-95", "precision", "recall"), np.round(values, 4), strict=True
            )
            rows.append(
                {"class": code, "name": sign_name(code), "boxes": int(objects), **dict(measured)}
            )
    drawn = {"confusion": partial(plots.confusion_matrix, confusion, names)}
    if curves:
        drawn["precision-recall"] = partial(plots.precision_recall, curves)
    return Report(len(scenes), figures, rows, dict(drawn))


def evaluate_crops(detector: FastDetector, paths: Sequence[Path]) -> Report:
    """The reader alone on `CODE/NAME` pictures that a sign fills."""
    classes, results = detector.config.classes, []
    for path in tqdm(paths, "crops", mininterval=2, leave=False):
        frame = detector.runtime.upload([read_photo(path)])[0]
        whole = torch.tensor([[0.0, 0, frame.shape[1], frame.shape[0]]], device=frame.device)
        chances = detector.read(frame, whole)[0]
        truth, best = path.parent.name, classes[int(chances.argmax())]
        answer = classes[int(detector.name(chances, whole)[0])]
        numbered = bool(split_number(truth)[1])
        results.append((best == truth, answer == truth, _wrong_number(truth, answer), numbered, 1))
    best_right, named, wrong, with_number, each = np.array(results).T
    return Report(
        len(paths),
        {
            "accuracy": ratio(best_right, each),
            "accuracy as answered": ratio(named, each),
            "wrong numbers": ratio(wrong, with_number),
        },
    )


def evaluate_sign_free(lens: Lens, paths: Sequence[Path]) -> Report:
    boxes = np.array([sum(s.score >= MIN_SCORE for s in lens.analyze(p).signs) for p in paths])
    return Report(len(paths), {"boxes per picture": boxes.mean()})
