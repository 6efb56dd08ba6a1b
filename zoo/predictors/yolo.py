"""Running the sign paper's detector, in tiles at full resolution."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor

from modeling.yolo import STRIDES, by_anchor, decode_boxes
from zoo.predictors.base import Detections, Detector, Part, example
from zoo.predictors.boxes import at_least, one_per_sign
from zoo.predictors.sign_search import pyramid, tiles
from zoo.runtime import ops

YOLO_TILE, YOLO_OVERLAP = 1152, 160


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
        at_least(one_per_sign(*(x[frame == number] for x in columns), frame=picture), least)  # type: ignore[misc]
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
