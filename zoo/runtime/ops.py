"""Preprocessing on any device, shared by training and inference. Pictures are uint8, N x H x W x 3."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from modeling.signs_fast import CROP, MARGIN
from zoo.store.config import Preprocessing

STEEPEST = 48  # CUDA's resize fails when it shrinks about twice as much, so block means go first


def resize(pictures: Tensor, width: int, height: int) -> Tensor:
    """Bilinear with anti-aliasing, so that the answer does not depend on the picture's size."""
    if pictures.shape[1:3] == (height, width):
        return pictures
    planes = pictures.permute(0, 3, 1, 2)
    if planes.device.type != "cpu":  # only the CPU resizes bytes
        planes = planes.float()
        blocks = (
            pictures.shape[1] // height // STEEPEST + 1,
            pictures.shape[2] // width // STEEPEST + 1,
        )
        if max(blocks) > 1:
            planes = F.avg_pool2d(planes, blocks)
    planes = F.interpolate(planes, (height, width), mode="bilinear", antialias=True)
    if planes.is_floating_point():
        planes = planes.round().to(torch.uint8)
    return planes.permute(0, 2, 3, 1).contiguous()


def halve(pictures: Tensor) -> Tensor:
    """The mean of each 2 x 2 pixels: far quicker than `resize`. An odd row or column is dropped."""
    height, width = pictures.shape[1] // 2, pictures.shape[2] // 2
    if pictures.device.type != "cpu":
        planes = F.avg_pool2d(pictures.permute(0, 3, 1, 2).float(), 2)
        return (planes + 0.5).to(torch.uint8).permute(0, 2, 3, 1).contiguous()
    halves = np.empty((len(pictures), height, width, 3), np.uint8)
    for picture, half in zip(pictures.numpy(), halves, strict=True):
        cv2.resize(picture[: 2 * height, : 2 * width], (width, height), half, 0, 0, cv2.INTER_AREA)
    return torch.from_numpy(halves)


def normalise(pictures: Tensor, preprocessing: Preprocessing) -> Tensor:
    """The network's input: floats, N x 3 x H x W, laid out channels last."""
    x = pictures.permute(0, 3, 1, 2).float()
    if not any(preprocessing.mean) and len(set(preprocessing.std)) == 1:
        return x * (1 / (255 * preprocessing.std[0]))  # in this form, 8 bits take the bytes as is
    mean = torch.tensor(preprocessing.mean, device=pictures.device).view(1, 3, 1, 1) * 255
    std = torch.tensor(preprocessing.std, device=pictures.device).view(1, 3, 1, 1) * 255
    return (x - mean) / std


def pad_to(pictures: Tensor, multiple: int) -> Tensor:
    """Add grey on the right and below until both sides are multiples."""
    right, below = -pictures.shape[2] % multiple, -pictures.shape[1] % multiple
    return F.pad(pictures, (0, 0, 0, right, 0, below), value=114) if right or below else pictures


def crop_windows(boxes: Tensor) -> Tensor:
    """The whole-pixel windows, a margin wider than the boxes, that the sign reader looks through."""
    centre, half = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) * MARGIN / 2
    half = half.clamp(min=1)
    return torch.cat([centre - half, centre + half], dim=1).round()


def cut(picture: Tensor, window: Sequence[int], side: int = CROP) -> Tensor:
    """A window of one H x W x 3 picture as a square. Past the edge, the edge is repeated."""
    x1, y1, x2, y2 = window
    height, width = picture.shape[:2]
    if x1 >= 0 and y1 >= 0 and x2 <= width and y2 <= height:
        part = picture[y1:y2, x1:x2]
    else:
        rows = torch.arange(y1, y2, device=picture.device).clamp(0, height - 1)
        columns = torch.arange(x1, x2, device=picture.device).clamp(0, width - 1)
        part = picture[rows[:, None], columns]
    return resize(part.contiguous()[None], side, side)[0]


def suppress(boxes: Tensor, scores: Tensor, iou: float) -> Tensor:
    """The indices that non-maximum suppression keeps, best first, whatever their classes."""
    if boxes.device.type != "cpu":
        from torchvision.ops import nms  # its import would add a third to a start on the CPU

        return nms(boxes, scores, iou)
    sized = torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dim=1).tolist()
    return torch.tensor(cv2.dnn.NMSBoxes(sized, scores.tolist(), 0, iou), dtype=torch.long)
