from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from softmax_core.data.images.photos import prepare_photo
from softmax_core.data.images.pictures import open_picture

STYLES = ["garment", "character"]

# Outlines within a 100×100 box.
T_SHIRT = [(25, 0), (75, 0), (95, 30), (75, 35), (75, 100), (25, 100), (25, 35), (5, 30)]
TROUSERS = [(28, 0), (72, 0), (80, 100), (58, 100), (50, 35), (42, 100), (20, 100)]
BOOT = [(55, 10), (100, 10), (100, 90), (0, 90), (0, 75), (55, 55)]  # toe to the left
BAG = [(10, 20), (90, 20), (100, 80), (0, 80)]
SLANTED_SHOE = [(0, 85), (20, 100), (100, 35), (70, 0)]
SEVEN = [(20, 0), (80, 0), (40, 100)]


def placed(points, left=30, top=50, scale=1.3):
    return [(left + scale * x, top + scale * y) for x, y in points]


def painted(shape, colour, background, **place):
    """The shape on a plain colour, or on a copy of a picture."""
    is_picture = isinstance(background, Image.Image)
    picture = background.copy() if is_picture else Image.new("RGBA", (200, 240), background)
    ImageDraw.Draw(picture).polygon(placed(shape, **place), colour)
    return picture


def floor(colour=(170, 130, 90), shadow=40):
    """A grainy surface that gets darker toward the right."""
    grain = np.random.default_rng(0).normal(0, 3, (240, 200, 3))
    light = np.linspace(0, -shadow, 200)[:, None]
    return Image.fromarray((colour + grain + light).clip(0, 255).astype(np.uint8))


def silhouette(shape, squeeze=1.0):
    """Where a shape 100 high or wide lies when it is centred in 28×28."""
    picture = Image.new("L", (100, 100))
    ImageDraw.Draw(picture).polygon([(50 + squeeze * (x - 50), y) for x, y in shape], 255)
    return np.asarray(picture.resize((28, 28), Image.Resampling.BOX)) > 127


def overlap(image, expected):
    found = image > 90
    return (found & expected).sum() / (found | expected).sum()


def extent(image):
    return int((image > 60).any(axis=1).sum()), int((image > 60).any(axis=0).sum())


def data_set_image():
    """Off centre and dim, so that any cropping, centring or brightening would show."""
    image = np.zeros((28, 28), np.uint8)
    image[:20, 3:15] = np.random.default_rng(0).integers(200, size=(20, 12))
    return image


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("factor", [1, 2, 9, 10, 37])
def test_a_data_set_image_passes_through_unchanged(style, mode, factor):
    image, file = data_set_image(), BytesIO()
    Image.fromarray(image.repeat(factor, 0).repeat(factor, 1)).convert(mode).save(file, "PNG")
    prepared = prepare_photo(open_picture(file.getvalue(), "image.png"), style)
    assert prepared.dtype == np.uint8
    np.testing.assert_array_equal(prepared, image)


def test_a_small_picture_on_paper_is_negated():
    image = 255 * silhouette(T_SHIRT).astype(np.uint8)
    image[10:14, 10:18] = 120
    np.testing.assert_array_equal(prepare_photo(Image.fromarray(255 - image), "garment"), image)


@pytest.mark.parametrize(
    ("colour", "background"),
    [
        ("navy", "white"),
        ("#e8e8e8", "white"),
        ("white", "black"),
        ("red", "green"),
        ("white", (0, 0, 0, 0)),
        ("black", (0, 0, 0, 0)),
    ],
)
def test_shop_photos_and_cut_outs_keep_their_shape(colour, background):
    prepared = prepare_photo(painted(T_SHIRT, colour, background, left=5, scale=0.9), "garment")
    assert overlap(prepared, silhouette(T_SHIRT)) > 0.88


def test_a_line_drawing_on_a_square_canvas_is_cropped_and_coloured_in():
    drawing = Image.new("RGB", (280, 280))
    ImageDraw.Draw(drawing).polygon(placed(T_SHIRT), outline="white", width=4)
    assert overlap(prepare_photo(drawing, "garment"), silhouette(T_SHIRT)) > 0.88


def test_a_small_hole_such_as_a_handle_stays_open():
    bag = painted(BAG, "brown", "white")
    ImageDraw.Draw(bag).rectangle(placed([(35, 28), (65, 45)]), "white")
    prepared = prepare_photo(bag, "garment")
    assert prepared[10, 14] == 0
    assert prepared[18, 14] > 200


@pytest.mark.parametrize("colour", ["navy", "white", (90, 140, 90)])  # the last is as light as wood
@pytest.mark.parametrize("shape", [T_SHIRT, TROUSERS])
def test_clothes_are_lifted_off_a_floor_and_narrowed(shape, colour):
    prepared = prepare_photo(painted(shape, colour, floor()), "garment")
    assert overlap(prepared, silhouette(shape, squeeze=0.8)) > 0.8
    assert not prepared[:, :3].any()


def test_a_lean_a_hanger_and_clutter_are_removed():
    photo = painted([(x + 0.12 * y, y) for x, y in T_SHIRT], "navy", floor())
    ImageDraw.Draw(photo).rectangle((90, 20, 100, 50), "navy")
    ImageDraw.Draw(photo).ellipse((20, 200, 40, 220), "navy")
    assert overlap(prepare_photo(photo, "garment"), silhouette(T_SHIRT, squeeze=0.8)) > 0.85


def test_a_print_shows_on_the_cloth():
    photo = painted(T_SHIRT, "navy", floor())
    ImageDraw.Draw(photo).rectangle(placed([(40, 40), (60, 60)]), "white")
    prepared = prepare_photo(photo, "garment")
    assert 0 < prepared[14, 14] < prepared[22, 14] / 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("shape", [BOOT, BAG])
def test_boots_and_bags_keep_their_proportions_with_any_toe_to_the_left(shape, mirrored):
    photo = painted(shape, "navy", floor())
    prepared = prepare_photo(ImageOps.mirror(photo) if mirrored else photo, "garment")
    assert overlap(prepared, silhouette(shape)) > 0.85


def test_a_slanted_shoe_is_laid_level():
    prepared = prepare_photo(painted(SLANTED_SHOE, "navy", floor()), "garment")
    height, width = extent(prepared)
    assert height <= 13 and width >= 27
    assert prepared[:, :14].sum() < prepared[:, 14:].sum()


def test_the_same_photo_always_gives_the_same_image():
    blotches = np.random.default_rng(0).integers(256, size=(5, 5, 3), dtype=np.uint8)
    photo = Image.fromarray(blotches).resize((200, 240))  # has no one right outline
    assert len({prepare_photo(photo, "garment").tobytes() for _ in range(4)}) == 1


@pytest.mark.parametrize("pen", [2, 14])
@pytest.mark.parametrize(
    ("ink", "paper"),
    [
        ("black", Image.new("RGB", (200, 240), "white")),
        ("white", Image.new("RGB", (200, 240), "black")),
        ("white", Image.new("RGBA", (200, 240))),
        ("navy", floor((230, 225, 210), shadow=110)),
    ],
    ids=["on white", "on black", "on nothing", "on shadowed paper"],
)
def test_a_character_is_sized_and_centred_as_in_mnist(ink, paper, pen):
    page = paper.copy()
    ImageDraw.Draw(page).line(placed(SEVEN, left=0), ink, pen)
    prepared = prepare_photo(page, "character")
    assert extent(prepared)[0] == 20
    centre = [np.average(axis, weights=prepared) for axis in np.indices((28, 28))]
    assert centre == pytest.approx([14, 14], abs=0.51)
    assert 50 < np.count_nonzero(prepared > 127) < 100  # a stroke two or three pixels wide


def test_a_speck_on_the_paper_is_ignored():
    page = Image.new("RGB", (200, 240), "white")
    ImageDraw.Draw(page).line(placed(SEVEN), "black", 8)
    clean = prepare_photo(page, "character")
    ImageDraw.Draw(page).rectangle((180, 220, 182, 222), "black")
    np.testing.assert_array_equal(prepare_photo(page, "character"), clean)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("size", [(1, 1), (28, 28), (300, 200)])
@pytest.mark.parametrize("colour", ["white", "black", "teal", (0, 0, 0, 0)])
def test_a_blank_picture_gives_a_black_image(style, size, colour):
    prepared = prepare_photo(Image.new("RGBA", size, colour), style)
    np.testing.assert_array_equal(prepared, np.zeros((28, 28)))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("shape", [(1, 200, 3), (200, 1, 3), (2, 2, 3), (28, 28, 3), (9, 5, 4)])
def test_noise_of_any_shape_gives_an_image(style, shape):
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    prepared = prepare_photo(Image.fromarray(noise), style)
    assert (prepared.shape, prepared.dtype) == ((28, 28), np.uint8)
