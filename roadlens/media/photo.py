"""Any ordinary photo as an upright sRGB array."""

import io
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from roadlens.errors import MediaError

Picture = NDArray[np.uint8]  # H x W x 3, RGB
PhotoSource = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .webp .heic .heif .hif .avif .tif .tiff .bmp .gif .ppm .pgm .jp2".split()
)
STRIP = 128  # rows
ORIENTATION = 0x0112  # the EXIF tag
SUBFILE_TYPE, DNG_VERSION = 254, 50706  # TIFF tags
TOO_LARGE = f"it is over the limit of {MAX_PIXELS // 10**6} megapixels"

pillow_heif.register_heif_opener()
_pillow_limit = threading.Lock()


def _at_our_limit[Result](action: Callable[[], Result]) -> Result:
    """Pillow's own limit is below a phone's 200 megapixels. It belongs to the host program, so it
    is raised only for a photo that Pillow has refused, and only for this one call.
    """
    try:
        return action()
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        with _pillow_limit:
            own, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
            try:
                return action()
            finally:
                Image.MAX_IMAGE_PIXELS = own


def check_file(path: Path) -> None:
    """Refuse what is not a file with something in it."""
    if not os.path.exists(path):
        raise MediaError(path.name, "it does not exist")
    if not os.access(path, os.R_OK):
        raise MediaError(path.name, "permission is denied")
    if not path.is_file():
        raise MediaError(path.name, "it is not a file")
    if path.stat().st_size == 0:
        raise MediaError(path.name, "the file is empty")


def open_photo(path: Path) -> Image.Image | None:
    """The photo with only its header read, or None if the file is not a photo."""
    check_file(path)
    return _open(path, path.name)


def _open(file: Path | BinaryIO, name: str) -> Image.Image | None:
    try:
        return _at_our_limit(lambda: Image.open(file, formats=FORMATS))
    except UnidentifiedImageError:
        return None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise MediaError(name, TOO_LARGE) from None
    except (OSError, ValueError, RuntimeError):
        raise MediaError(name, "the photo is cut off or damaged") from None


def _must_open(file: Path | BinaryIO, name: str) -> Image.Image:
    image = open_photo(file) if isinstance(file, Path) else _open(file, name)
    if image is None:
        raise MediaError(name, "it is not a photo in a format that RoadLens knows")
    return image


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height as `read_photo` will give them, from the header."""
    with _must_open(path, path.name) as image:
        turned = image.format != "TIFF" and image.getexif().get(ORIENTATION, 1) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


def read_photo(source: PhotoSource, bgr: bool = False) -> Picture:
    """Pixels as a viewer shows them: turned upright, in sRGB, transparent parts on white.

    `bgr` says that an array's colours are in OpenCV's order.
    """
    if isinstance(source, np.ndarray):
        picture = _from_array(source)
        return np.ascontiguousarray(picture[:, :, ::-1]) if bgr else picture
    if isinstance(source, Image.Image):
        return _decode(source, "the picture", own=False)
    file, name = _as_file(source)
    with _must_open(file, name) as image:
        return _decode(image, name, own=True)


def _as_file(source: object) -> tuple[Path | BinaryIO, str]:
    """What Pillow can open, and what to call it in a message."""
    if isinstance(source, str | os.PathLike):
        path = Path(os.fsdecode(source))
        return path, path.name
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(bytes(source)), "the bytes"
    if not callable(read := getattr(source, "read", None)):
        kinds = "a path, bytes, a binary file, a PIL image or a NumPy array"
        raise MediaError(f"a value of type {type(source).__name__}", f"a photo is {kinds}")
    try:
        return io.BytesIO(read()), "the file"
    except (OSError, TypeError, ValueError):
        raise MediaError("the file", 'it is not open for reading bytes ("rb")') from None


def _decode(image: Image.Image, name: str, own: bool) -> Picture:
    tags = getattr(image, "tag_v2", {})
    if DNG_VERSION in tags or tags.get(SUBFILE_TYPE, 0) & 1:  # Pillow would give its thumbnail
        raise MediaError(name, "it is a camera's raw file, so export it as JPEG or TIFF first")
    if image.width * image.height > MAX_PIXELS:
        raise MediaError(name, TOO_LARGE)
    if 0 in image.size:
        raise MediaError(name, "it has no pixels")
    try:
        _at_our_limit(image.load)
        image = ImageOps.exif_transpose(image, in_place=own) or image  # type: ignore[call-overload]
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError):
        raise MediaError(name, "the photo is cut off or damaged") from None
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip to white
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    if image.mode == "F":
        return _from_array(np.asarray(image), name)
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if profile:
        image = _to_srgb(image, profile)
    picture = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, STRIP):  # all at once, Pillow would make two more copies
        strip = image.crop((0, top, image.width, min(top + STRIP, image.height)))
        picture[top : top + STRIP] = np.asarray(
            strip if strip.mode == "RGB" else strip.convert("RGB")
        )
    return picture


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB"):
            return image
        target = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
    except (OSError, ImageCms.PyCMSError):  # viewers too ignore a profile that does not fit
        return image


def _from_array(array: np.ndarray, name: str = "the array") -> Picture:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.size == 0 or array.ndim not in (2, 3) or array.shape[2:] not in ((), (3,), (4,)):
        raise MediaError(name, f"its shape is {array.shape}, not height x width x 3")
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise MediaError(name, TOO_LARGE)
    if array.dtype == np.uint16:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = (array * 255).round().astype(np.uint8)
    elif array.dtype != np.uint8:
        raise MediaError(name, f"it holds {array.dtype}, not uint8, uint16 or floats from 0 to 1")
    if array.shape[2:] != (3,):
        return _decode(Image.fromarray(array), name, own=True)
    usable = array.flags.c_contiguous and array.flags.writeable and min(array.strides) > 0
    return array if usable else array.copy()
