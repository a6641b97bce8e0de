"""Picture files as phones and editors write them, opened as small, upright, 8-bit images."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from softmax_core.errors import LabError

register_heif_opener()

MAX_PIXELS = 80_000_000  # a tiny file can claim a size that would fill the memory once decoded

# Pillow knows many more formats, and for some of them (EPS) it runs another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF", "PPM")


def open_picture(content: bytes, name: str, longest: int = 256) -> Image.Image:
    """An upright RGB image (RGBA if any of it is transparent), at most `longest` pixels a side."""
    try:
        picture = _decode(content, longest)
    except Image.DecompressionBombError:
        raise LabError(
            f"{name} has more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."
        ) from None
    except UnidentifiedImageError:
        cause = "is not a picture that can be read" if content else "is empty"
        raise LabError(
            f"{name} {cause}. Use a JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF file."
        ) from None
    except Exception as error:  # each decoder reports damage with error types of its own
        raise LabError(f"{name} is damaged ({str(error).strip()}). Save it again.") from error
    return reduced(picture, longest)


def reduced(picture: Image.Image, longest: int) -> Image.Image:
    """At most `longest` pixels a side. The picture that is given may be changed."""
    if max(picture.size) > longest * min(picture.size):  # `thumbnail` could leave it no pixels
        return picture.resize((longest, 1) if picture.width > picture.height else (1, longest))
    picture.thumbnail((longest, longest))
    return picture


def on_paper(picture: Image.Image, paper: str = "white") -> Image.Image:
    """The picture in RGB, as it would look printed on paper."""
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    sheet = Image.new("RGBA", picture.size, paper)
    return Image.alpha_composite(sheet, picture.convert("RGBA")).convert("RGB")


def _decode(content: bytes, longest: int) -> Image.Image:
    picture: Image.Image = Image.open(BytesIO(content), formats=_FORMATS)  # only reads the header
    if picture.width * picture.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    picture.draft(None, (2 * longest, 2 * longest))  # a JPEG can be decoded at 1/8 of its size
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith(("I", "F")):
        picture = _to_eight_bits(picture)
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        if picture.getchannel("A").getextrema() != (255, 255):
            return picture
    return picture.convert("RGB")


def _to_eight_bits(picture: Image.Image) -> Image.Image:
    """Scale deep grey levels down. Pillow's `convert` would clip nearly all of them to white."""
    levels = np.asarray(picture)
    white = 1 if picture.mode == "F" else 65_535
    scaled = np.nan_to_num(levels.astype(np.float32), copy=False).clip(0, white) * (255 / white)
    grey = Image.fromarray(scaled.round().astype(np.uint8))
    if "transparency" in picture.info:  # one level stands for "see-through"
        grey.putalpha(Image.fromarray(levels != picture.info["transparency"]))
    return grey
