"""A video frame that stays in the codec's YUV, since most frames are never needed whole in RGB."""

from functools import cache
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np

from roadlens.media.photo import Picture

if TYPE_CHECKING:  # photos and training run without PyAV
    import av

BT709, BT601 = 1, 6  # the two usual matrices, as H.264 numbers them
LIMITED, FULL = 1, 2  # the two ranges of levels, as FFmpeg numbers them
Window = tuple[slice, slice]  # rows and columns


@cache
def _conversions(matrix: int, full_range: bool) -> tuple[np.ndarray, np.ndarray]:
    """The 3 x 4 affine maps from RGB to YUV and back."""
    red, blue = (0.2126, 0.0722) if matrix == BT709 else (0.299, 0.114)
    luma = np.array([red, 1 - red - blue, blue])
    linear = np.array(
        [luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)]
    )
    to_yuv = np.eye(4)
    to_yuv[:3, :3] = linear if full_range else linear * [[219], [224], [224]] / 255
    to_yuv[:3, 3] = 0 if full_range else 16, 128, 128
    return to_yuv[:3], np.linalg.inv(to_yuv)[:3]


class Frame:
    """It stands in for an RGB picture: `frame[y1:y2, x1:x2]` reads or writes just that window in
    RGB, and `np.asarray(frame)` converts all of it.
    """

    def __init__(self, video: "av.VideoFrame") -> None:
        """`video` is 8-bit 4:2:0, tagged as BT709 or BT601."""
        self.video, self.shape = video, (video.height, video.width, 3)
        stored: Any = video.planes
        self.planes = [
            np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
            for plane in stored
        ]
        self.nbytes = sum(plane.nbytes for plane in self.planes)
        self._full_range = video.color_range == FULL
        self._to_yuv, self._to_rgb = _conversions(video.colorspace, self._full_range)

    @classmethod
    def from_rgb(cls, picture: Picture) -> Self:
        """An odd side gains one pixel, as H.264 needs."""
        import av

        planes: Any = cv2.cvtColor(_padded(picture), cv2.COLOR_RGB2YUV_I420)
        video = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        video.colorspace, video.color_range = BT601, LIMITED
        return cls(video)

    def canvas(self) -> "Frame":
        """A copy to draw on and encode, with even sides and the range that every player expects."""
        import av

        planes = [_padded(self.planes[0]), *self.planes[1:]]
        height, width = planes[0].shape
        video = av.VideoFrame(width, height, "yuv420p")
        video.colorspace, video.color_range = self.video.colorspace, LIMITED
        copy = Frame(video)
        for plane, new, span, zero in zip(
            planes, copy.planes, (219, 224, 224), (16, 15.56, 15.56), strict=True
        ):
            if self._full_range:
                cv2.convertScaleAbs(plane, new, span / 255, zero)
            else:
                new[:] = plane
        return copy

    def __array__(self, dtype: Any = None, copy: Any = None) -> Picture:
        from av.video.reformatter import VideoReformatter

        rgb = VideoReformatter().reformat(self.video, format="rgb24", threads=1)
        return np.require(rgb.to_ndarray(), dtype or np.uint8, ["C", "W"])

    def sampled(self, width: int, height: int) -> Picture:
        """A small RGB picture made of single pixels, without averaging."""
        return self._rgb(self.planes, (width, height))

    def _rgb(self, planes: list[np.ndarray], size: tuple[int, int]) -> Picture:
        even = [cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST) for plane in planes]
        return np.asarray(cv2.transform(cv2.merge(even), self._to_rgb))

    def _around(self, window: Window) -> tuple[list[np.ndarray], Window]:
        """The planes' parts that cover a window in whole 2 x 2 blocks, and the window in them."""
        (y1, y2, _), (x1, x2, _) = (
            window[0].indices(self.shape[0]),
            window[1].indices(self.shape[1]),
        )
        top, bottom, left, right = y1 // 2, (y2 + 1) // 2, x1 // 2, (x2 + 1) // 2
        luma = self.planes[0][2 * top : 2 * bottom, 2 * left : 2 * right]
        parts = [luma, *(plane[top:bottom, left:right] for plane in self.planes[1:])]
        return parts, (slice(y1 % 2, y2 - 2 * top), slice(x1 % 2, x2 - 2 * left))

    def __getitem__(self, window: Window) -> Picture:
        parts, inner = self._around(window)
        height, width = parts[0].shape
        if not height or not width:
            return np.empty((height, width, 3), np.uint8)
        return self._rgb(parts, (width, height))[inner]

    def __setitem__(self, window: Window, picture: Picture) -> None:
        parts, inner = self._around(window)
        if parts[0].size:
            rgb = self._rgb(parts, parts[0].shape[::-1])
            rgb[inner] = picture
            for part, new in zip(parts, cv2.split(cv2.transform(rgb, self._to_yuv)), strict=True):
                part[:] = cv2.resize(new, part.shape[::-1], interpolation=cv2.INTER_AREA)

    def yuv(self, colour: tuple[int, int, int]) -> list[float]:
        """An RGB colour's value in each plane."""
        return list(self._to_yuv @ (*colour, 1))


Pixels = Picture | Frame


def _padded(array: np.ndarray) -> np.ndarray:
    below, right = array.shape[0] % 2, array.shape[1] % 2
    if not below and not right:
        return array
    return cv2.copyMakeBorder(array, 0, below, 0, right, cv2.BORDER_REPLICATE)
