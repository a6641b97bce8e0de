"""Try an image model: draw, upload photos, or paint on a test image."""

import base64
import random
from collections.abc import Callable
from functools import partial

import streamlit as st
from markupsafe import Markup
from PIL import Image

from softmax_core.data.images.pictures import on_paper, open_picture
from softmax_core.errors import LabError
from softmax_core.features import feature_kind
from softmax_core.prediction import Answers, answer_picture
from softmax_core.progress import Progress, Work
from softmax_core.training.run import Run
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup, pictures, progress, sample_views
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import dataset_if_here

MAX_PHOTOS = 24
BRUSHES = {"Paint": "#e6e6e6", "Shade": "#808080", "Erase": "#000"}
ADVICE = {
    "garment": "Lay one garment flat on a plain surface of another colour, and shoot from above. "
    "The model learned from shop pictures, so expect it to name only about a third of real "
    "photos, and half with the Best recipe.",
    "character": "Write one character, large and dark, on plain paper.",
    "thumbnail": "Pictures like the ones that it was trained on work best.",
}


def draw(run: Run) -> None:
    left, right = st.columns([1, 2], gap="large")
    with left:
        picture, key = _canvas(f"drawing-{run.preparation}", side=224, brush=3)
    with right:
        if picture is None or not picture.convert("RGBA").getchannel("A").getbbox():
            what = {"garment": "a garment, and fill it in", "character": "one character"}
            st.info(f"Draw {what.get(run.preparation, 'something')}. Each stroke gets an answer.")
            return
        # Strokes on a clear canvas are a cut-out, which is then cropped and centred like a photo.
        picture = on_paper(picture, "black") if run.preparation == "thumbnail" else picture
        _answer(run, key, partial(answer_picture, run, picture, "The drawing"))


def paint(run: Run) -> None:
    dataset = dataset_if_here(run)
    if dataset is None or not len(dataset.test):
        raise LabError("This model's test images are not here. Draw or upload a picture instead.")
    test, left, right = dataset.test, *st.columns([1, 2], gap="large")

    def another() -> None:
        st.session_state[f"image of {run.data}"] = random.randrange(len(test))

    with left:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            help = "Its number in the Gallery."
            row = st.number_input(
                "Test image", 0, len(test) - 1, help=help, key=f"image of {run.data}"
            )
            st.button("Random", on_click=another)
        in_colour = feature_kind(run.config.features).in_colour and dataset.has_photos
        start = (
            pictures.encoded(test.originals[row].content)
            if in_colour
            else pictures.grey(test.inputs[row])
        )
        picture, key = _canvas(f"{run.data}-{row}-{in_colour}", 224 if in_colour else 28, 2, start)
    with right:
        flat = on_paper(picture or _decoded(start), "black")
        work = partial(answer_picture, run, flat, "The picture", as_is=True)
        _answer(run, key, work, true=int(test.targets[row]))


def photos(run: Run) -> None:
    files = st.file_uploader(
        "Photos",
        accept_multiple_files=True,
        max_upload_size=session.upload_megabytes() or 200,
        help="JPEG, PNG, WebP, HEIC and other common formats.",
    )
    st.caption(ADVICE[run.preparation])
    if len(files) > MAX_PHOTOS:
        st.warning(
            f"These are the last {MAX_PHOTOS} of {len(files)}. `softmax-lab predict` takes all."
        )
    files = files[-MAX_PHOTOS:][::-1]

    def work() -> Work[list[Markup | str]]:
        cards: list[Markup | str] = []
        for done, file in enumerate(files):
            yield Progress("Preparing the photos", done / len(files))
            try:
                picture = open_picture(file.getvalue(), file.name)
                answers = yield from answer_picture(run, picture, file.name)
            except LabError as error:  # one bad file must not hide the others' answers
                cards.append(str(error))
            else:
                photo = markup.picture(
                    tag("img.photo", src=pictures.colour(picture), alt=""), file.name
                )
                cards.append(tag("div", _result_card(run, answers, photo, most=4)))
        return cards

    if files:
        key = ("photos", run.id, *(file.file_id for file in files))
        cards = progress.result_of(session.workspace(), key, work)
        for refusal in (card for card in cards if not isinstance(card, Markup)):
            st.error(plain(refusal))
        browser.view(
            "photos", tag("div.sl-panels.small", *(c for c in cards if isinstance(c, Markup)))
        )


def _canvas(name: str, side: int, brush: int, start: str = "") -> tuple[Image.Image | None, tuple]:
    """What has been painted, if anything, and a key that stands for it."""
    state = st.session_state
    if state.get("canvas", {}).get("name") != name:
        state["canvas"] = {"name": name, "version": 0, "painted": ""}
    canvas, place = state["canvas"], st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help = "Paint is bright, like the garments and characters, and the background is black."
        tool = st.segmented_control(
            "Brush", list(BRUSHES), default="Paint", required=True, help=help
        )
        st.button(
            "Clear", on_click=lambda: canvas.update(version=canvas["version"] + 1, painted="")
        )
    width = st.slider("Brush size", 1, 8, brush, help="In pixels of the 28×28 image.")
    data = {"side": side, "start": canvas["painted"] or start, "brush": width / 28}
    data |= {"colour": BRUSHES[tool], "erase": tool == "Erase"}
    with place:
        key = f"canvas-{name}-{canvas['version']}"
        browser.mount("canvas", key, data, lambda png: canvas.update(painted=png))
    painted = canvas["painted"]
    return _decoded(painted) if painted else None, (name, hash(painted))


def _decoded(uri: str) -> Image.Image:
    return open_picture(base64.b64decode(uri.partition(",")[2]), "The drawing")


def _answer(
    run: Run, key: tuple, work: Callable[[], Work[Answers]], true: int | None = None
) -> None:
    answers = progress.result_of(session.workspace(), ("try", run.id, *key), work)
    first, second = answers.top_two
    why = sample_views.why(
        run, answers.layer_inputs[0], first, second if true in (None, first) else true
    )
    browser.view("answer", _result_card(run, answers, true=true) + why)


def _result_card(
    run: Run, answers: Answers, photo: Markup | str = "", true: int | None = None, most: int = 10
) -> Markup:
    seen = answers.model_inputs
    if feature_kind(run.config.features).in_colour and seen.originals is not None:
        image = sample_views.image(seen, 0)
    else:
        image = tag("img", src=pictures.grey(seen.inputs[0]), alt="The 28 by 28 input")
    odds = markup.odds(answers.probabilities[0], run.classes, true, most)
    detail = tag("div.sl-detail", photo, markup.picture(image, "The model's input"), odds)
    return detail + Markup().join(map(markup.note, filter(None, answers.warnings)))
