"""Resizing for display, and a sign's enlarged crop."""

import cv2
import numpy as np

from roadlens.media.frame import Pixels
from roadlens.media.photo import Picture
from roadlens.predictions import Box


def resized(picture: Picture, size: tuple[int, int]) -> Picture:
    """Always a new array."""
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        height, width = picture.shape[0] // 2, picture.shape[1] // 2  # OpenCV halves very quickly
        even = picture[: 2 * height, : 2 * width]
        picture = np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
    how = cv2.INTER_LINEAR if size[0] <= picture.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, size, interpolation=how))


def sign_crop(picture: Pixels, box: Box, side: int = 96) -> Picture:
    """A square around the box, moved inward where it would leave the picture."""
    height, width = picture.shape[:2]
    span = round(1.2 * max(box[2] - box[0], box[3] - box[1]))
    x = max(0, min((box[0] + box[2] - span) // 2, width - span))
    y = max(0, min((box[1] + box[3] - span) // 2, height - span))
    return resized(picture[y : y + span, x : x + span], (side, side))
