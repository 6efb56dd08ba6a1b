"""Running signs-fast: from frames to named boxes."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from modeling.signs_fast import CROP
from zoo.predictors.base import Detections, Detector, Part, example
from zoo.predictors.boxes import at_least, one_per_sign
from zoo.predictors.probes import Box, Probe
from zoo.predictors.sign_search import find, with_peaks
from zoo.runtime import ops
from zoo.runtime.runtime import Compiling

CANDIDATE = 0.25  # the finder's score from which the reader is asked
MAYBE = 0.3  # the reader's belief in any sign from which it looks again
CROPS_AT_ONCE = 256
SMALLEST_WARNING = 18  # px; in a smaller one the symbol is under 8 px, and any name is a guess


def _former_threshold(code: str) -> float:
    """For a model folder from before configs had `thresholds`: more for a number, as in `pl50`."""
    return 0.75 if code[:2].isalpha() and code[2:3].isdecimal() else 0.6


class FastDetector(Detector):
    """The finder proposes, and the reader names, rejects and tightens."""

    heatmaps = ("signs",)

    def parts(self) -> dict[str, Part]:
        # Between 8-bit layers, converting to bf16 costs more than it saves.
        rounded = {name.split(".")[0] for name in self.config.input_ranges}
        finding, reading = (
            Compiling(light=True, copies=3, bf16=half not in rounded)
            for half in ("finder", "reader")
        )
        return {
            "finder": Part(
                lambda net, x: (with_peaks(net(x)),),
                (example(96, 64),),
                "finder",
                finding,
                outputs=("cells",),
                any_size=True,
            ),
            "reader": Part(
                lambda net, x: net(x),
                (example(CROP, CROP),),
                "reader",
                reading,
                outputs=("logits", "box"),
            ),
        }

    def sign_window(self, box: Box) -> Box:
        return tuple(ops.crop_windows(torch.tensor([box]).float())[0].int().tolist())

    def sign_probe(
        self, network: Any, frame: Tensor, windows: list[Box], labels: Tensor
    ) -> Probe[Tensor]:
        crops = torch.stack([ops.cut(frame, window) for window in windows])
        return Probe(
            ops.normalise(crops, self.config.preprocessing),
            [network.reader.features[3]],  # the last at 12 x 12
            lambda x: network.reader(x)[0].gather(1, labels[:, None])[:, 0],
        )

    @cached_property
    def _fallbacks(self) -> tuple[Tensor, Tensor]:
        """Per class: what to answer when unsure of it, and how sure the reader must be."""
        classes, families = self.config.classes, self.config.families
        fallback = [classes.index(families.get(name, name)) for name in classes]
        sure = [self.config.thresholds.get(name, _former_threshold(name)) for name in classes]
        device = self.runtime.device
        return torch.tensor(fallback, device=device), torch.tensor(sure, device=device)

    def read(self, frame: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Class probabilities (without "not a sign") and tightened boxes.

        What may be a sign gets a second look, through its tightened box.
        """
        chances, boxes = (x.clone() for x in self._look(frame, boxes))
        if (again := chances.sum(1) > MAYBE).any():
            more_chances, tighter = self._look(frame, boxes[again])
            chances[again] = (chances[again] + more_chances) / 2
            boxes[again] = (boxes[again] + tighter) / 2
        return chances, boxes

    def _look(self, frame: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        windows = ops.crop_windows(boxes)
        crops = torch.stack([ops.cut(frame, window) for window in windows.int().tolist()])
        answers = [self.graphs["reader"](part) for part in crops.split(CROPS_AT_ONCE)]
        logits, fractions = (torch.cat(parts) for parts in zip(*answers, strict=True))
        corner, size = windows[:, :2], windows[:, 2:] - windows[:, :2]
        return logits.softmax(1)[:, :-1], corner.repeat(1, 2) + fractions * size.repeat(1, 2)

    def name(self, chances: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Labels and beliefs. A wrong name is worse than none, so a doubtful sign gets its family."""
        fallback, sure = self._fallbacks
        belief, label = chances.max(1)
        kin = torch.zeros_like(chances).index_add_(1, fallback, chances)
        unsure = belief < sure[label] * chances.sum(1)
        if "wo" in self.config.classes:
            tiny = (boxes[:, 2:] - boxes[:, :2]).amax(1) < SMALLEST_WARNING
            unsure |= tiny & (fallback[label] == self.config.classes.index("wo"))
        unsure &= fallback[label] != label
        of_family = 0.7 * kin.gather(1, fallback[label, None])[:, 0]  # ranks below a sure answer
        return torch.where(unsure, fallback[label], label), torch.where(unsure, of_family, belief)

    def detect(self, frames: Tensor, least: float) -> list[Detections]:
        results = []
        candidates = find(frames, lambda x: self.graphs["finder"](x)[0], CANDIDATE)
        for frame, (boxes, found) in zip(frames, candidates, strict=True):
            labels, scores = found.long(), found
            if len(boxes):
                chances, boxes = self.read(frame, boxes)
                labels, belief = self.name(chances, boxes)
                scores = belief * (found / 0.6).clamp(max=1).sqrt()
            results.append(at_least(one_per_sign(boxes, scores, labels, frame), least))
        return results
