"""The two small forms in which a picture is kept: grey for pixels and patches, else colour.

Training and prediction both start from `open_picture(content, name)` and go on through here.
Neither form is cropped, so nothing at a picture's edges is lost.
"""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from softmax_core.data.images.pictures import on_paper

PHOTO_SIDE = 224
LOSSLESS_SIDE = 64  # JPEG's 8×8 blocks would smear a picture as small as this
MIN_PHOTO_SIDE = 32  # anything smaller is an icon, which a pretrained network knows little about
MIN_COLOUR = 8  # levels between a pixel's channels; compression alone can make less


class Photo(NamedTuple):
    name: str  # the file that it came from
    content: bytes  # a JPEG or PNG of a colour square, a tenth the size of its pixels


def grey_thumbnail(picture: Image.Image) -> np.ndarray:
    """Squeezed to (28, 28) uint8. A picture that is already grey and of that size is unchanged."""
    return np.array(on_paper(picture).convert("L").resize((28, 28)))


def to_photo(picture: Image.Image, name: str) -> Photo:
    """Grey bars make it square, as ResNet does worse on squeezed pictures."""
    side = min(max(picture.size), PHOTO_SIDE)  # enlarging it now would only cost memory
    square = ImageOps.pad(on_paper(picture), (side, side), color="grey")
    square.info.clear()  # the same pixels give the same bytes, whatever else their files held
    content = BytesIO()
    square.save(content, "PNG" if side <= LOSSLESS_SIDE else "JPEG", quality=90)
    return Photo(name, content.getvalue())


def photo_batch(photos: Iterable[Photo]) -> np.ndarray:
    """(N, 3, PHOTO_SIDE, PHOTO_SIDE) uint8, which is 150 kB a photo: decode a few at a time."""
    size = (PHOTO_SIDE, PHOTO_SIDE)
    squares = [np.asarray(Image.open(BytesIO(photo.content)).resize(size)) for photo in photos]
    return np.array(squares, np.uint8).reshape(-1, *size, 3).transpose(0, 3, 1, 2)


def are_photos(photos: Sequence[Photo]) -> bool:
    """Whether most are too large or too colourful for 28×28 grey to do them justice."""
    sample = photos[:: len(photos) // 50 + 1]
    return 2 * sum(map(_is_photo, sample)) >= len(sample)


def _is_photo(photo: Photo) -> bool:
    square = Image.open(BytesIO(photo.content))
    if square.width > LOSSLESS_SIDE:
        return True
    colour = np.ptp(np.asarray(square), axis=2).max()
    return square.width >= MIN_PHOTO_SIDE and bool(colour > MIN_COLOUR)
