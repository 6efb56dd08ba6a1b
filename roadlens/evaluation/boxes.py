"""Scoring boxes. COCO's matching is done once, for mAP and for the figures at one confidence."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from roadlens.datasets.boxes import overlaps

CONFIDENCE = 0.5  # the sign paper's, for precision and recall


@dataclass(frozen=True)
class ClassMatches:
    truths: int  # how many objects of the class there are
    scores: np.ndarray  # of the detections, best first
    hits: np.ndarray  # 10 IoU thresholds x detections

    def precisions(self) -> np.ndarray:
        """10 x 101: the best precision from each recall on."""
        found = np.cumsum(self.hits, axis=1)
        precision = np.pad(found / np.arange(1, len(self.scores) + 1), ((0, 0), (0, 1)))
        best = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        recalls, levels = found / self.truths, np.linspace(0, 1, 101)
        return np.array([b[np.searchsorted(r, levels)] for b, r in zip(best, recalls, strict=True)])

    def tally(self) -> np.ndarray:
        """At the paper's confidence and IoU 0.5: right answers, answers, objects."""
        answered = self.scores >= CONFIDENCE
        return np.array([self.hits[0, answered].sum(), answered.sum(), self.truths])


class Matches:
    """Truth and answers of many pictures. Only `classes` are scored, but for one figure."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = list(classes)
        self.pictures = 0
        self.truths: list[dict[str, Any]] = []
        self.answers: list[dict[str, Any]] = []
        self.others: list[tuple[int, int]] = []  # per picture: other classes' right and all answers

    def add(
        self,
        truth: np.ndarray,
        true_codes: Sequence[str],
        boxes: np.ndarray,
        codes: Sequence[str],
        scores: np.ndarray,
    ) -> None:
        self._note(self.truths, truth, true_codes, np.ones(len(truth)))
        self._note(self.answers, boxes, codes, scores)
        self.pictures += 1
        other = np.array([code not in self.classes for code in codes], bool)
        other &= np.asarray(scores) >= CONFIDENCE
        same = np.array(codes, str)[:, None] == np.array(true_codes, str)
        hits = ((overlaps(boxes, truth) >= 0.5) & same)[other]
        self.others.append((min(hits.any(0).sum(), hits.any(1).sum()), other.sum()))

    def _note(
        self, notes: list[dict[str, Any]], boxes: np.ndarray, codes: Sequence[str], scores: Any
    ) -> None:
        for (x1, y1, x2, y2), code, score in zip(boxes.tolist(), codes, scores, strict=True):
            if code in self.classes:
                note = {"id": len(notes) + 1, "image_id": self.pictures, "score": float(score)}
                note |= {"category_id": self.classes.index(code), "iscrowd": 0, "area": 1}
                notes.append(note | {"bbox": [x1, y1, x2 - x1, y2 - y1]})

    def evaluator(self) -> COCOeval:
        def dataset(notes: list[dict[str, Any]]) -> COCO:
            coco = COCO()
            coco.dataset = {
                "images": [{"id": i} for i in range(self.pictures)],
                "categories": [{"id": i} for i in range(len(self.classes))],
                "annotations": notes,  # type: ignore[typeddict-item]
            }
            coco.createIndex()
            return coco

        with contextlib.redirect_stdout(io.StringIO()):
            evaluator = COCOeval(dataset(self.truths), dataset(self.answers), "bbox")
            evaluator.params.areaRng, evaluator.params.areaRngLbl = [[0, 1e10]], ["all"]
            evaluator.evaluate()
        return evaluator

    @cached_property
    def by_class(self) -> dict[str, ClassMatches]:
        results: list[dict[str, Any]] = [r for r in self.evaluator().evalImgs if r]
        found = {}
        for number, code in enumerate(self.classes):
            if own := [result for result in results if result["category_id"] == number]:
                truths = sum(len(r["gtIds"]) for r in own)
                scores = np.concatenate([r["dtScores"] for r in own])
                hits = np.concatenate([r["dtMatches"] for r in own], axis=1) > 0
                order = np.argsort(-scores, kind="stable")
                found[code] = ClassMatches(truths, scores[order], hits[:, order])
        return found

    def figures(self) -> dict[str, float]:
        """mAP over the classes that are present; precision and recall over their boxes together.

        "Precision of all boxes" also counts answers of classes that are not scored. It is a lower
        bound, since a data set seldom labels signs that are outside its classes.
        """
        classes = self.by_class.values()
        present = [c.precisions() for c in classes if c.truths] or [np.zeros((1, 1))]
        right, answers, objects = sum((c.tally() for c in classes), np.zeros(3))
        other_right, others = np.array(self.others).reshape(-1, 2).sum(0)
        return {
            "mAP50": float(np.mean([precision[0] for precision in present])),
            "mAP50-95": float(np.mean(present)),
            "precision": float(right / max(answers, 1)),
            "precision of all boxes": float((right + other_right) / max(answers + others, 1)),
            "recall": float(right / max(objects, 1)),
            "F1": float(2 * right / max(answers + objects, 1)),
        }
