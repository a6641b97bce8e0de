"""Turn a photo or a drawing into the 28×28 image that a model of the data set expects."""

import math
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from softmax_core.data.images.garment import crop, garment_on_black
from softmax_core.data.images.pictures import on_paper, reduced

SIDE = 28
_CHARACTER_SIDE = 20  # MNIST leaves a margin round its digits; Fashion-MNIST leaves none
_WORKING_SIDE = 256


def prepare_photo(picture: Image.Image, style: Literal["garment", "character"]) -> np.ndarray:
    """A (28, 28) uint8 image, light on black. It is all black if nothing was found."""
    picture = picture.convert("RGBA")
    picture = reduced(picture, _WORKING_SIDE)
    opacity = np.asarray(picture.getchannel("A"), np.float32) / 255
    is_cut_out = opacity.any() and (opacity < 0.5).mean() > 0.05  # more than rounded corners
    if not is_cut_out:
        picture = on_paper(picture)
        if (original := _data_set_image(picture)) is not None:
            return original
    if style == "garment":
        garment = garment_on_black(picture.convert("RGB"), opacity if is_cut_out else None)
        return _centre(_crop_and_scale(garment, SIDE), by_mass=False)
    ink = 255 * opacity if is_cut_out else _ink(np.asarray(picture.convert("L")))
    return _centre(_crop_and_scale(_thicken(ink), _CHARACTER_SIDE), by_mass=True)


def _data_set_image(picture: Image.Image) -> np.ndarray | None:
    """The 28×28 grey image on black that this picture is, or is a blocky enlargement of."""
    if picture.width != picture.height or picture.width < SIDE:
        return None
    small = picture.convert("L").resize((SIDE, SIDE), Image.Resampling.NEAREST)
    image = np.array(small)
    # Enlarge it again and compare. The slack is for a large copy that was then smoothly reduced.
    side = SIDE * math.ceil(picture.width / SIDE)
    rebuilt = small.resize((side, side), Image.Resampling.NEAREST).resize(picture.size)
    difference = np.abs(np.asarray(picture, int) - np.asarray(rebuilt)[..., None])
    corners = image[[0, 0, -1, -1], [0, -1, 0, -1]]
    return image if difference.max() <= image.max() / 5 and np.median(corners) < 64 else None


def _ink(grey: np.ndarray) -> np.ndarray:
    """The strokes as light on black, whatever the paper's colour and however it is lit."""
    # Top-hat filters wider than any stroke remove the paper, leaving darker or lighter ink.
    kernel = np.ones((max(grey.shape) // 3 | 1,) * 2)
    dark, light = (
        cv2.morphologyEx(grey, hat, kernel) for hat in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)
    )
    rim = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    paper = np.median(rim)
    ink = dark if paper - grey.min() > grey.max() - paper else light
    if ink.max() < 40:  # the grain of a blank page
        return np.zeros(grey.shape, np.float32)
    _, strokes = cv2.threshold(ink, 0, 1, cv2.THRESH_OTSU)
    _, pieces = cv2.connectedComponents(strokes)
    areas = np.bincount(pieces.ravel(), weights=strokes.ravel())
    return 255 * (areas > 0.03 * areas.max())[pieces].astype(np.float32)  # without specks of dirt


def _thicken(ink: np.ndarray) -> np.ndarray:
    """Widen a pen's line, which would fade away at 28×28, to about that of MNIST's strokes."""
    strokes = np.pad(crop(ink, ink.max() / 2) > ink.max() / 2, 1).astype(np.uint8)
    if not strokes.any():
        return ink
    # Across a stroke, the mean distance to the paper is a quarter of the stroke's width.
    width = 4 * cv2.distanceTransform(strokes, cv2.DIST_L2, 3)[strokes > 0].mean() - 2
    extra = max(0, round(max(strokes.shape) / 8 - width))
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (extra + 1, extra + 1))
    return cv2.dilate(np.pad(ink, extra), pen)


def _crop_and_scale(image: np.ndarray, longest: int) -> np.ndarray:
    """Crop to the subject, and scale it so that its longer side is `longest`."""
    subject = crop(image, above=image.max() / 16)  # fainter than this is JPEG noise
    if not subject.size:
        return subject
    height, width = (max(1, round(side * longest / max(subject.shape))) for side in subject.shape)
    return cv2.resize(subject, (width, height), interpolation=cv2.INTER_AREA)


def _centre(subject: np.ndarray, by_mass: bool) -> np.ndarray:
    """Put the subject on a black square. MNIST centres its mass, and Fashion-MNIST its box."""
    square = np.zeros((SIDE, SIDE), np.uint8)
    if subject.any():
        spare = SIDE - np.array(subject.shape)
        corner = (spare + 1) // 2
        if by_mass:
            mass = [np.average(axis, weights=subject) for axis in np.indices(subject.shape)]
            corner = np.round(SIDE / 2 - np.array(mass)).astype(int).clip(0, spare)
        (top, left), (height, width) = corner, subject.shape
        square[top : top + height, left : left + width] = subject.round().clip(0, 255)
    return square
