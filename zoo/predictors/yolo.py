"""Running the sign paper's detector, in tiles at full resolution."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from modeling.yolo.cbam import CBAM
from modeling.yolo.network import STRIDES, by_anchor, decode_boxes
from zoo.predictors.base import Detections, Detector, Part, example
from zoo.predictors.boxes import at_least, one_per_sign
from zoo.predictors.probes import Box, Probe, Stages
from zoo.predictors.sign_search import pyramid, tiles
from zoo.runtime import ops

YOLO_TILE, YOLO_OVERLAP = 1152, 160
SEAM = 3  # px; a box that comes this near to a seam may have been cut by it
VIEW = 160  # the side at which a sign's surroundings are shown to the network for a heatmap
CONTEXT = 3.5  # those surroundings, in sign widths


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
    """Tiles of the frames and of smaller copies: (pixels, offset, factor, trusted area).

    The trusted area stops short of each seam with another tile. At the picture's edge it has no end.
    """
    for level, factor in pyramid(frames, smallest=round(largest)):
        height, width = level.shape[1:3]
        for x1, y1, x2, y2 in tiles(width, height, YOLO_TILE, YOLO_OVERLAP):
            offset = torch.tensor([x1, y1, x1, y1], dtype=torch.float32, device=frames.device)
            trusted = [
                x1 + SEAM if x1 > 0 else -math.inf,
                y1 + SEAM if y1 > 0 else -math.inf,
                x2 - SEAM if x2 < width else math.inf,
                y2 - SEAM if y2 < height else math.inf,
            ]
            pixels = ops.pad_to(level[:, y1:y2, x1:x2], 32)
            yield pixels, offset, factor, offset.new_tensor(trusted)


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
        heads = tuple(f"head_stride_{stride}" for stride in STRIDES)
        return {"model": Part(lambda net, x: net(x), (example(320, 288),), outputs=heads)}

    @cached_property
    def anchors(self) -> Tensor:
        return torch.tensor(self.config.options["anchors"], dtype=torch.float32)

    def detect(self, frames: Tensor, least: float) -> list[Detections]:
        return yolo_detect(frames, self.graphs["model"], self.anchors.to(frames.device), least)

    def sign_window(self, box: Box) -> Box:
        half = round(CONTEXT * max(box[2] - box[0], box[3] - box[1]) / 2)
        x, y = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
        return x - half, y - half, x + half, y + half

    def sign_probe(
        self, network: Any, frame: Tensor, windows: list[Box], labels: Tensor
    ) -> Probe[Tensor]:
        def score(x: Tensor) -> Tensor:
            """Objectness plus the class's logit, at the best anchor of the central cells."""
            logits = []
            for head, stride in zip(network(x), STRIDES, strict=True):
                cells = VIEW // stride
                middle = slice((cells - 1) // 2, cells // 2 + 1)
                raw = by_anchor(head)[:, middle, middle].flatten(1, 3)
                logits.append(raw[:, :, 4] + raw[torch.arange(len(x)), :, 5 + labels])
            return torch.cat(logits, dim=1).amax(1)

        views = torch.stack([ops.cut(frame, window, VIEW) for window in windows])
        inputs = ops.normalise(views, self.config.preprocessing)
        return Probe(inputs, [network.neck.fpn3], score, "one-place")

    def stages(self, network: Any) -> Stages:
        cbams = {n.split(".")[0]: m for n, m in network.neck.named_modules() if isinstance(m, CBAM)}
        return Stages(
            {name: cbam.channel for name, cbam in cbams.items()},
            {name: cbam.spatial for name, cbam in cbams.items()},
            {s: fusion.weights for s, fusion in zip(STRIDES, network.fusions, strict=False)},
        )
