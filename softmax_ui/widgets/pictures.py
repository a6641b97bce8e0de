"""Arrays as small PNGs that go inline in a page, where CSS enlarges them crisply."""

import base64
import io

import numpy as np
from PIL import Image, ImageColor

from softmax_ui.charts.colours import BLUE, ORANGE, PALETTE

SHADES = 24  # of each colour
_PALETTE = [
    channel
    for level in range(-SHADES, SHADES + 1)
    for channel in (*ImageColor.getrgb(BLUE if level > 0 else ORANGE), 255 * abs(level) // SHADES)
]


def _uri(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return encoded(buffer.getvalue())


def encoded(content: bytes) -> str:
    """A PNG or JPEG that we made."""
    kind = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def colour(picture: Image.Image) -> str:
    small = picture.copy()
    small.thumbnail((160, 160))
    return _uri(small)


def grey(pixels: np.ndarray) -> str:
    return _uri(Image.fromarray(pixels.reshape(pixels.shape[-2:])))


def by_class(classes: np.ndarray) -> str:
    """Each pixel in the colour of its class."""
    image = Image.fromarray(classes.astype(np.uint8))
    image.putpalette([channel for colour in PALETTE for channel in ImageColor.getrgb(colour)])
    return _uri(image)


def signed(maps: np.ndarray) -> list[str]:
    """Blue for positive, orange for negative, clear at zero, with one scale for all the maps."""
    size = np.abs(maps, dtype=np.float64)
    limit = np.quantile(size, 0.99) or size.max() or 1  # a few extremes must not wash out the rest
    levels = np.rint(SHADES * (1 + np.clip(maps / limit, -1, 1))).astype(np.uint8)
    images = [Image.fromarray(each) for each in levels]
    for image in images:  # a palette makes them a quarter the size, and that much quicker to pack
        image.putpalette(_PALETTE, "RGBA")
    return [_uri(image) for image in images]
