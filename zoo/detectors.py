"""Running the two detectors: from frames to one box per sign."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor

from modeling.signs_fast import CROP
from modeling.yolo import STRIDES, by_anchor, decode_boxes
from zoo import ops
from zoo.finding import find, pyramid, tiles, with_peaks
from zoo.model import Detections, Detector, Part, example
from zoo.runtime import Compiling

CANDIDATE = 0.25  # the finder's score from which the reader is asked
SURE = 0.6  # the reader's belief in one class, below which it names only the family
SURE_OF_NUMBER = 0.75
SMALLEST_WARNING = 18  # px; in a smaller one the symbol is under 8 px, and any name is a guess
YOLO_TILE, YOLO_OVERLAP = 1152, 160


def one_per_sign(boxes: Tensor, scores: Tensor, labels: Tensor, frame: Tensor) -> Detections:
    """Clip boxes to the frame, then drop each that overlaps a better one or lies inside another."""
    height, width = frame.shape[:2]
    boxes = torch.minimum(boxes.clamp(min=0), boxes.new_tensor([width, height] * 2))
    kept = ops.suppress(boxes, scores, 0.4)
    kept = kept[(boxes[kept, 2:] - boxes[kept, :2] >= 2).all(1)]
    boxes, scores, labels = boxes[kept], scores[kept], labels[kept]
    low = torch.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = (torch.minimum(boxes[:, None, 2:], boxes[:, 2:]) - low).clamp(min=0).prod(2)
    area = shared.diagonal()
    within = (shared > 0.7 * area[:, None]) & (area[:, None] < area)  # row lies in column
    part_of = within & (scores > 0.8 * scores[:, None])  # the "0" of a near sign is not a sign
    whole = ~part_of.any(1) & ~(within & ~part_of).any(0)
    return Detections(*(x[whole].cpu().numpy() for x in (boxes, scores, labels)))


class FastDetector(Detector):
    """The finder proposes, and the reader names, rejects and tightens."""

    heatmaps = ("signs",)

    def parts(self) -> dict[str, Part]:
        # Between 8-bit layers, converting to bf16 costs more than it saves.
        finding = Compiling(light=True, copies=3, bf16=not self.config.input_ranges)
        reading = Compiling(light=True, copies=3)
        return {
            "finder": Part(
                lambda net, x: (with_peaks(net(x)),), (example(96, 64),), "finder", finding
            ),
            "reader": Part(lambda net, x: net(x), (example(CROP, CROP),), "reader", reading),
        }

    @cached_property
    def _fallbacks(self) -> tuple[Tensor, Tensor]:
        """Per class: what to answer when unsure of it, and how sure the reader must be."""
        classes, families = self.config.classes, self.config.families
        fallback = [classes.index(families.get(name, name)) for name in classes]
        numbered = [name[:2].isalpha() and name[2:3].isdecimal() for name in classes]
        sure = [SURE_OF_NUMBER if number else SURE for number in numbered]
        device = self.runtime.device
        return torch.tensor(fallback, device=device), torch.tensor(sure, device=device)

    def read(self, frame: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Class probabilities (without "not a sign") and tightened boxes.

        What may be a sign gets a second look, through its tightened box.
        """
        chances, boxes = (x.clone() for x in self._look(frame, boxes))
        if (again := chances.sum(1) > 0.2).any():
            more_chances, tighter = self._look(frame, boxes[again])
            chances[again] = (chances[again] + more_chances) / 2
            boxes[again] = (boxes[again] + tighter) / 2
        return chances, boxes

    def _look(self, frame: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        windows = ops.crop_windows(boxes)
        crops = torch.stack([ops.cut(frame, window) for window in windows.int().tolist()])
        logits, fractions = self.graphs["reader"](crops)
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
            results.append(_at_least(one_per_sign(boxes, scores, labels, frame), least))
        return results


def _at_least(found: Detections, least: float) -> Detections:
    kept = found.scores >= least
    return Detections(found.boxes[kept], found.scores[kept], found.labels[kept])


def yolo_candidates(heads: Sequence[Tensor], anchors: Tensor) -> tuple[Tensor, ...]:
    """(frame, box, score, label) of every anchor that sees an object."""
    found = []
    for level, head in enumerate(heads):
        raw = by_anchor(head)
        frame, row, column, anchor = (raw[..., 4] > -2).nonzero(as_tuple=True)
        hits = raw[frame, row, column, anchor]
        boxes = decode_boxes(hits, column, row, anchors[3 * level + anchor], STRIDES[level])
        best, label = hits[:, 5:].max(1)
        found.append((frame, boxes, hits[:, 4].sigmoid() * best.sigmoid(), label))
    return tuple(torch.cat(column) for column in zip(*found, strict=True))


def yolo_views(frames: Tensor, largest: float) -> Iterator[tuple[Tensor, Tensor, int, Tensor]]:
    """Tiles of the frames and of smaller copies: (pixels, offset, factor, trusted area)."""
    for level, factor in pyramid(frames, smallest=round(largest)):
        height, width = level.shape[1:3]
        for tile in tiles(width, height, YOLO_TILE, YOLO_OVERLAP):
            x1, y1, x2, y2 = tile
            offset = torch.tensor([x1, y1, x1, y1], dtype=torch.float32, device=frames.device)
            seams = offset.new_tensor([x1 > 0, y1 > 0, x2 < width, y2 < height])
            inward = offset.new_tensor([1, 1, -1, -1]) * (seams * 1003 - 1000)
            pixels = ops.pad_to(level[:, y1:y2, x1:x2], 32)
            yield pixels, offset, factor, offset.new_tensor(tile) + inward


def yolo_detect(
    frames: Tensor, run: Callable[[Tensor], Sequence[Tensor]], anchors: Tensor, least: float
) -> list[Detections]:
    """At full resolution, so that small signs survive. A box cut by a seam is left to the next tile."""
    found = []
    for pixels, offset, factor, trusted in yolo_views(frames, float(anchors.max())):
        frame, boxes, scores, labels = yolo_candidates(run(pixels), anchors)
        boxes = boxes + offset
        whole = (boxes[:, :2] > trusted[:2]).all(1) & (boxes[:, 2:] < trusted[2:]).all(1)
        if factor > 1:  # what is small in a small copy was sharper in the larger one
            whole &= (boxes[:, 2:] - boxes[:, :2]).amax(1) > anchors.max() / 4
        found.append((frame[whole], boxes[whole] * factor, scores[whole], labels[whole]))
    frame, *columns = (torch.cat(column) for column in zip(*found, strict=True))
    return [
        _at_least(one_per_sign(*(x[frame == number] for x in columns), frame=picture), least)  # type: ignore[misc]
        for number, picture in enumerate(frames)
    ]


class YoloDetector(Detector):
    heatmaps = ("signs",)

    def parts(self) -> dict[str, Part]:
        return {"model": Part(lambda net, x: net(x), (example(320, 288),))}

    @cached_property
    def anchors(self) -> Tensor:
        return torch.tensor(self.config.options["anchors"], dtype=torch.float32)

    def detect(self, frames: Tensor, least: float) -> list[Detections]:
        return yolo_detect(frames, self.graphs["model"], self.anchors.to(frames.device), least)
