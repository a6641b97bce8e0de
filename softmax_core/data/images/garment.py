"""Lift a garment off its background, and pose and shade it as Fashion-MNIST does.

The data set was made from shop photos: one article on white, upright, negated to light on black.
Shoes are seen from the side with the toe to the left. A phone photo is none of these things.
"""

import cv2
import numpy as np
from PIL import Image

_CLOTH = 190  # the grey level given to cloth, whatever its colour
_NOISE = 8  # a difference in grey level that JPEG alone can make
_SEARCH_SIZE = 112  # GrabCut's time grows with the pixels, and the result is only 28 across


def garment_on_black(picture: Image.Image, opacity: np.ndarray | None) -> np.ndarray:
    """Grey levels (height, width), not yet cropped. A cut-out's `opacity` says where it is."""
    colours = np.asarray(picture)
    grey = np.asarray(picture.convert("L"), np.float32)
    if opacity is not None:
        return _fill_outline(_shade(grey, opacity))
    backdrop = _plain_backdrop(colours)
    if backdrop is not None:  # a shop photo or a drawing, which is already posed
        contrast = np.abs(colours - backdrop).max(axis=2)
        is_blank = contrast.max() <= _NOISE
        return np.zeros_like(grey) if is_blank else _fill_outline(255 * contrast / contrast.max())
    mask = _separate(colours)
    return _pose(_shade(grey, mask)) if mask.any() else np.zeros_like(grey)


def crop(image: np.ndarray, above: float = 0) -> np.ndarray:
    """The smallest box that holds every level above `above`."""
    left, top, width, height = cv2.boundingRect((image > above).astype(np.uint8))
    return image[top : top + height, left : left + width]


def _plain_backdrop(colours: np.ndarray) -> np.ndarray | None:
    """The background's colour, if it is flatter than any real wall or floor."""
    backdrop = np.median(colours[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)  # from the corners
    rim = np.concatenate([colours[0], colours[-1], colours[:, 0], colours[:, -1]])
    matches = np.abs(rim - backdrop).max(axis=1) <= 2
    return backdrop if matches.mean() > 0.4 else None  # a tightly cropped garment hides the rest


def _separate(colours: np.ndarray) -> np.ndarray:
    """A mask of the garment, by GrabCut: it learns the colours of the rim and of the middle."""
    small = cv2.resize(colours, (_SEARCH_SIZE, _SEARCH_SIZE), interpolation=cv2.INTER_AREA)
    # Folds and shadows change lightness far more than hue, so let hue count for more.
    lab = (cv2.cvtColor(small, cv2.COLOR_RGB2LAB) - 128.0) * (0.5, 3, 3) + 128
    labels = np.full(small.shape[:2], cv2.GC_PR_BGD, np.uint8)
    labels[5:-5, 5:-5] = cv2.GC_PR_FGD
    labels[[0, -1], :] = labels[:, [0, -1]] = cv2.GC_BGD
    cv2.setRNGSeed(0)  # GrabCut starts from random colour clusters
    cv2.grabCut(
        lab.clip(0, 255).astype(np.uint8),
        labels,
        rect=(0, 0, 0, 0),
        bgdModel=np.zeros((1, 65)),
        fgdModel=np.zeros((1, 65)),
        iterCount=4,
        mode=cv2.GC_INIT_WITH_MASK,
    )
    found = (labels == cv2.GC_PR_FGD).astype(np.uint8)
    found = cv2.morphologyEx(found, cv2.MORPH_OPEN, np.ones((3, 3)))  # drops hooks and threads
    height, width = colours.shape[:2]
    mask = cv2.resize(_filled_components(found).astype(np.float32), (width, height))
    return mask > 0.75  # more than a half, to stay clear of the background's colour


def _filled_components(mask: np.ndarray) -> np.ndarray:
    """The mask's large pieces, with their holes filled."""
    pieces, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(map(cv2.contourArea, pieces), default=0)
    kept = [piece for piece in pieces if cv2.contourArea(piece) >= 0.3 * largest]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), kept, -1, 1, cv2.FILLED) > 0


def _fill_outline(image: np.ndarray) -> np.ndarray:
    """Colour in a line drawing, since the data set holds only solid shapes."""
    lines = image > _NOISE
    inside = _filled_components(lines)
    is_outline = (inside & ~lines).sum() > 0.8 * lines.sum()  # and not a sandal or a bag's handle
    return np.maximum(image, _CLOTH * inside) if is_outline else image


def _shade(grey: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """Light cloth on black, with its seams and prints negated as in the data set."""
    detail = grey - np.average(grey, weights=opacity)
    return ((_CLOTH - 0.7 * detail).clip(40, 255) * opacity).astype(np.float32)


def _pose(image: np.ndarray) -> np.ndarray:
    """Arrange the article as a shop would, judging by its outline alone."""
    image = crop(image)
    height, width = image.shape
    rests_on_a_base = (image[int(0.88 * height) :] > 0).mean(axis=1).max() > 0.85
    if _symmetry(image) < 0.83:  # clothes mirror left to right, so this is footwear
        is_side_view = rests_on_a_base and width > 0.9 * height
        return _toe_left(image if is_side_view else _level_shoe(image))
    if rests_on_a_base and width > 1.15 * height:  # a bag, or a low shoe from the side
        return _toe_left(image)
    return _straighten_garment(image)


def _symmetry(image: np.ndarray) -> float:
    """The share of the shape that its mirror image covers."""
    rows, columns = np.nonzero(image)
    mirrored = np.round(2 * columns.mean() - columns).astype(int)
    within = (mirrored >= 0) & (mirrored < image.shape[1])
    return float(np.count_nonzero(image[rows[within], mirrored[within]]) / len(rows))


def _straighten_garment(image: np.ndarray) -> np.ndarray:
    """Clothes that lie flat are wider than the shop's, which hang as if they were worn."""
    moments = cv2.moments(image, binaryImage=True)
    lean = moments["mu11"] / max(moments["mu02"], 1)  # pixels sideways for each pixel down
    image = _transform(image, [[1, -lean], [0, 1]])
    widths = np.count_nonzero(image, axis=1)
    image = crop(image[np.argmax(widths > 0.4 * widths.max()) :])  # from below the hanger
    height, width = image.shape
    return _transform(image, [[0.8 * min(1, height / width), 0], [0, 1]])


def _level_shoe(image: np.ndarray) -> np.ndarray:
    """Turn the long axis level, and flatten the shape to a shoe's proportions."""
    moments = cv2.moments(image, binaryImage=True)
    angle = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    image = _transform(image, [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    height, width = image.shape
    return _transform(image, [[1, 0], [0, min(1, 0.42 * width / height)]])


def _toe_left(image: np.ndarray) -> np.ndarray:
    """A shoe is bulkier at the heel."""
    _, columns = np.nonzero(image)
    return image if columns.mean() >= (image.shape[1] - 1) / 2 else image[:, ::-1]


def _transform(image: np.ndarray, matrix: list[list[float]]) -> np.ndarray:
    """Move each pixel (x, y) to matrix @ (x, y), and crop the result."""
    height, width = image.shape
    corners = np.array(matrix, float) @ [[0, width, 0, width], [0, 0, height, height]]
    size = np.ceil(np.ptp(corners, axis=1)).astype(int) + 1
    return crop(cv2.warpAffine(image, np.c_[matrix, -corners.min(axis=1)], size.tolist()))
