import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image

from softmax_core.data.images.pictures import MAX_PIXELS, on_paper, open_picture
from softmax_core.errors import LabError

RED, BLUE = (200, 30, 30), (30, 30, 200)


def saved(picture, format, **options):
    file = BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def red_beside_blue():
    picture = Image.new("RGB", (64, 32), RED)
    picture.paste(BLUE, (32, 0, 64, 32))
    return picture


@pytest.mark.parametrize(
    ("format", "mode"),
    [(format, "RGB") for format in ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "TIFF", "PPM")]
    + [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "P"), ("GIF", "P"), ("PNG", "RGBA")],
)
def test_opaque_files_open_as_rgb_with_their_colours(format, mode):
    original = red_beside_blue().convert(mode, palette=Image.Palette.ADAPTIVE)
    picture = open_picture(saved(original, format), "picture")
    assert (picture.mode, picture.size) == ("RGB", (64, 32))
    assert picture.getpixel((8, 16)) == pytest.approx(RED, abs=8)
    assert picture.getpixel((56, 16)) == pytest.approx(BLUE, abs=8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_a_photo_taken_sideways_is_turned_upright_once(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # show it turned a quarter clockwise
    picture = open_picture(saved(red_beside_blue(), format, exif=exif.tobytes()), "photo")
    assert picture.size == (32, 64)
    assert picture.getpixel((16, 8)) == pytest.approx(RED, abs=8)


@pytest.mark.parametrize(
    ("format", "dtype", "white"),
    [("PNG", "<u2", 65_535), ("PPM", "<u2", 65_535), ("TIFF", ">u2", 65_535), ("TIFF", "<f4", 1)],
)
def test_deep_grey_is_scaled_and_not_clipped(format, dtype, white):
    ramp = Image.fromarray(np.linspace(0, white, 256).astype(dtype)[None])
    picture = open_picture(saved(ramp, format), "ramp")
    assert np.asarray(picture)[0, :, 0].tolist() == list(range(256))


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (np.array([[[0, 0, 0, 0], [100, 100, 100, 255]]], np.uint8), {}),
        (np.array([[[0, 0], [100, 255]]], np.uint8), {}),
        (np.array([[7, 100]], np.uint8), {"transparency": 7}),
        (np.array([[7, 100 * 257]], np.uint16), {"transparency": 7}),
    ],
)
def test_transparency_is_kept_and_prints_as_white(pixels, options):
    picture = open_picture(saved(Image.fromarray(pixels), "PNG", **options), "cut-out.png")
    assert picture.mode == "RGBA"
    assert np.asarray(on_paper(picture)).tolist() == [[[255] * 3, [100] * 3]]


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("size", "reduced"), [((1600, 1200), (100, 75)), ((20, 30), (20, 30)), ((1, 3000), (1, 100))]
)
def test_pictures_are_reduced_but_never_enlarged(format, size, reduced):
    assert open_picture(saved(Image.new("RGB", size), format), "x", longest=100).size == reduced


@pytest.mark.parametrize("height", [MAX_PIXELS // 10_000 + 1, 1_000_000])
def test_a_huge_picture_is_refused_on_its_header_alone(height):
    tiny = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", 10_000, height) + tiny[24:29]
    huge = tiny[:12] + header + struct.pack(">I", zlib.crc32(header)) + tiny[33:]
    with pytest.raises(LabError, match=r"huge\.png has more than 80 megapixels"):
        open_picture(huge, "huge.png")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"species,mass\n", "is not a picture"),
        (saved(red_beside_blue(), "EPS"), "is not a picture"),
        (saved(red_beside_blue(), "PCX"), "is not a picture"),
    ],
    ids=["empty", "text", "EPS", "PCX"],
)
def test_other_files_are_refused_by_name(content, cause):
    with pytest.raises(LabError, match=rf"upload\.png {cause}"):
        open_picture(content, "upload.png")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "GIF", "BMP"])
def test_half_a_file_is_refused_by_name(format):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    content = saved(Image.fromarray(noise), format)
    with pytest.raises(LabError, match="download is damaged"):
        open_picture(content[: len(content) // 2], "download")
