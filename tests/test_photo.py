import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from helpers import distance, quadrants
from PIL import Image, ImageCms

from roadlens import MediaError
from roadlens.media.photo import ORIENTATION, read_photo, upright_size

UPRIGHT = quadrants()
T = Image.Transpose
STORED = {1: None, 2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM}
STORED |= {5: T.TRANSPOSE, 6: T.ROTATE_90, 7: T.TRANSVERSE, 8: T.ROTATE_270}


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic", "avif"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(tmp_path, suffix, orientation):
    image, exif, path = Image.fromarray(UPRIGHT), Image.Exif(), tmp_path / f"a.{suffix}"
    exif[ORIENTATION] = orientation
    (image if orientation == 1 else image.transpose(STORED[orientation])).save(
        path, exif=exif.tobytes()
    )
    assert distance(read_photo(path), UPRIGHT) < 9 and upright_size(path) == (64, 48)
    with Image.open(path) as opened:
        assert np.array_equal(read_photo(opened), read_photo(path))


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.bmp", "RGB", {}),
        ("a.gif", "P", {}),
        ("a.jpg", "CMYK", {}),
        ("a.tif", "CMYK", {}),
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.png", "P", {}),
        ("a.png", "RGBA", {}),
        ("really a png.JPG", "RGB", {"format": "PNG"}),
        ("路 口", "RGB", {"format": "WEBP"}),
    ],
)
def test_ordinary_files_give_the_same_pixels(tmp_path, name, mode, options):
    Image.fromarray(UPRIGHT).convert(mode, palette=Image.Palette.ADAPTIVE).save(
        tmp_path / name, **options
    )
    assert distance(read_photo(tmp_path / name), UPRIGHT) < 8


def test_sixteen_bit_grey_is_not_white_and_transparent_is(tmp_path):
    Image.fromarray(np.full((4, 4), 0x4040, np.uint16)).save(tmp_path / "grey.png")
    Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save(tmp_path / "clear.png")
    assert (read_photo(tmp_path / "grey.png") == 0x40).all()
    assert (read_photo(tmp_path / "clear.png") == 255).all()


def test_a_colour_profile_is_applied(tmp_path):
    """The profile is sRGB's with its red and blue primaries exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "wide".encode("utf-16-be"))
    Image.fromarray(UPRIGHT[:, :, ::-1].copy()).save(tmp_path / "a.png", icc_profile=profile)
    assert distance(read_photo(tmp_path / "a.png"), UPRIGHT) < 2


def test_arrays_of_every_usual_kind():
    opaque = np.dstack([UPRIGHT, np.full((48, 64), 255, np.uint8)])
    for array in (
        UPRIGHT[::-1].copy()[::-1],
        opaque,
        UPRIGHT / 255,
        UPRIGHT.astype(np.uint16) * 257,
    ):
        assert np.array_equal(read_photo(array), UPRIGHT)
    for array in (UPRIGHT.transpose(2, 0, 1), UPRIGHT * 1.0, UPRIGHT[:0]):
        with pytest.raises(MediaError):
            read_photo(array)


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT")
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear diary", "not a photo"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a photo"),
        (png_header(64, 64), "cut off"),
        (png_header(17000, 17000), "250 megapixels"),
        (png_header(90000, 90000), "250 megapixels"),
    ],
)
def test_bad_files_name_themselves_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(MediaError, match=rf"^Cannot read bad\.png: .*{cause}"):
        read_photo(tmp_path / "bad.png")


def test_half_a_jpeg_is_refused(tmp_path, photo):
    (tmp_path / "half.jpg").write_bytes(photo.read_bytes()[:30_000])
    with pytest.raises(MediaError, match="cut off"):
        read_photo(tmp_path / "half.jpg")


@pytest.mark.parametrize("tags", [{254: 1}, {50706: b"\1\4\0\0"}])
def test_a_raw_file_is_refused_and_not_read_as_its_thumbnail(tmp_path, tags):
    Image.fromarray(UPRIGHT).save(tmp_path / "a.dng", "TIFF", tiffinfo=tags)
    with pytest.raises(MediaError, match="raw file"):
        read_photo(tmp_path / "a.dng")


def test_importing_leaves_pillows_limit_alone():
    limit = "Image.MAX_IMAGE_PIXELS"
    code = f"from PIL import Image; a = {limit}; import roadlens.media.photo; assert a == {limit}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
def test_a_photo_over_pillows_limit_is_read_and_the_limit_stays(tmp_path, monkeypatch, suffix):
    picture = quadrants(64, 640)
    Image.fromarray(picture).save(tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000)
    assert distance(read_photo(tmp_path / f"a.{suffix}"), picture) < 8
    assert Image.MAX_IMAGE_PIXELS == 10_000
