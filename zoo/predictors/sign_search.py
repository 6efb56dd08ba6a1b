"""Searching pictures of any size for signs of any size, with a finder that knows 10 to 110 px."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from modeling.signs_fast import finder_boxes
from zoo.errors import ModelError
from zoo.runtime import ops

Look = Callable[[Tensor], Tensor]  # pictures -> the finder's cells, through `with_peaks`
TILE = 1440  # as many pixels as a 1080p frame
OVERLAP = 160  # more than the largest sign that the finder knows
MOST_CANDIDATES = 20_000  # in one picture; comparing more with each other would take minutes


def with_peaks(cells: Tensor) -> Tensor:
    """The finder's output with each logit turned into a score, or 0 if a neighbour's is higher."""
    flat = cells.float().flatten(2)  # OpenVINO is slow on maps of one channel
    logit = flat[:, :1]
    around = F.max_pool2d(logit.reshape(-1, 1, *cells.shape[2:]), 3, 1, 1).flatten(2)
    return torch.cat([logit.sigmoid() * (logit >= around), flat[:, 1:]], dim=1).reshape(cells.shape)


def tiles(width: int, height: int, side: int, overlap: int) -> Iterator[tuple[int, int, int, int]]:
    """Equal overlapping windows that cover a picture. One, if it has at most side x side pixels."""

    def spans(length: int) -> list[tuple[int, int]]:
        count = max(1, -((overlap - length) // (side - overlap)))
        step = -((overlap - length) // count)
        return [(i * step, min(length, (i + 1) * step + overlap)) for i in range(count)]

    if width * height <= side * side:
        yield 0, 0, width, height
    else:
        yield from ((x1, y1, x2, y2) for y1, y2 in spans(height) for x1, x2 in spans(width))


def pyramid(frames: Tensor, smallest: int) -> Iterator[tuple[Tensor, int]]:
    """The frames and ever smaller copies, each with the factor that brings its boxes back."""
    factor = 1
    yield frames, factor
    while min(frames.shape[1:3]) > max(smallest, 3):
        frames, factor = ops.halve(ops.halve(frames)), 4 * factor
        yield frames, factor


def find(frames: Tensor, look: Look, least: float) -> list[tuple[Tensor, Tensor]]:
    """Each frame's candidate boxes and their scores, best first, without near-copies."""
    found: list[tuple[Tensor, Tensor, Tensor]] = []
    for level, factor in pyramid(frames, smallest=80):
        for x1, y1, x2, y2 in tiles(level.shape[2], level.shape[1], TILE, OVERLAP):
            cells = look(ops.pad_to(level[:, y1:y2, x1:x2], 16))
            frame, row, column = (cells[:, 0] > least).nonzero(as_tuple=True)
            if found and not len(frame):  # as in most small copies
                continue
            hits = cells[frame, :, row, column]
            boxes = (finder_boxes(hits, column, row) + hits.new_tensor([x1, y1, x1, y1])) * factor
            found.append((frame, boxes, hits[:, 0]))
    frame, boxes, scores = (torch.cat(parts) for parts in zip(*found, strict=True))
    results = []
    for number in range(len(frames)):
        own_boxes, own_scores = boxes[frame == number], scores[frame == number]
        if len(own_boxes) > MOST_CANDIDATES:
            raise ModelError(
                f"The picture has over {MOST_CANDIDATES:,} things that look like signs: "
                "cut it into parts."
            )
        kept = ops.suppress(own_boxes, own_scores, 0.6)
        results.append((own_boxes[kept], own_scores[kept]))
    return results
