"""Two checks that take real work: suspect labels, and disturbed test samples."""

import numpy as np
import streamlit as st
from markupsafe import Markup
from PIL import Image

from softmax_core.analysis.predictions import Predictions, classify_folds, suspects
from softmax_core.analysis.stress import DISTURBANCES, disturb, stress_test
from softmax_core.messages import count
from softmax_core.progress import Work
from softmax_core.settings import TrainConfig
from softmax_core.training.cross_validation import FOLDS, out_of_fold
from softmax_ui.charts.colours import BLUE, ORANGE
from softmax_ui.charts.figures import axis, dots, figure, line
from softmax_ui.state import session
from softmax_ui.widgets import browser, markup, pictures, progress, sample_views
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import EvaluatedRun

MAX_SUSPECTS, EXAMPLES = 48, 10


def suspect_labels(evaluated: EvaluatedRun) -> None:
    dataset, features = evaluated.dataset, evaluated.run.config.features
    st.markdown(
        f"The training set is cut into {FOLDS} parts, and each is judged by a model trained on the "
        "others. These are the labels that those models believed least. They are **suspects**, not "
        "proven errors: a sample can also just be unusual."
    )

    def work() -> Work[Predictions]:
        folds = yield from out_of_fold(dataset, TrainConfig(features=features, schedule="cosine"))
        return (yield from classify_folds(dataset.train.targets, folds))

    key = ("out of fold", dataset.fingerprint, features)
    held_out = progress.result_of(session.workspace(), key, work)
    rows = suspects(held_out)
    tiles = [
        tag(
            "div.sl-tile",
            tag("span.picture", sample_views.sample(dataset, dataset.train, row)),
            tag("span.sl-clip.sl-note", name := sample_views.sample_name(dataset.train, row)),
            tag("span.sl-clip", "Label: ", dataset.classes[held_out.true[row]]),
            tag("span.sl-clip", "Looks: ", tag("b", dataset.classes[held_out.predicted[row]])),
            title=f"{name}: its label had a probability of {held_out.true_probability[row]:.2%}",
        )
        for row in rows[:MAX_SUSPECTS]
    ]
    note = markup.note(f"Misjudged: {len(rows):,} of {len(dataset.train):,} training samples.")
    note += markup.cut(len(tiles), len(rows), "most suspect")
    grid = "div.sl-grid.rows" if sample_views.is_row(dataset.train) else "div.sl-grid"
    browser.view("suspects", note + tag(grid, *tiles))


def stress(evaluated: EvaluatedRun) -> None:
    run, dataset = evaluated.run, evaluated.dataset
    left, right = st.columns([2, 3], gap="large")
    with left:
        if dataset.is_images:
            kind = st.segmented_control(
                "Disturbance",
                list(DISTURBANCES),
                default="shift",
                format_func=str.title,
                required=True,
                help="The model stays as it is, and only the test samples change.",
            )
        else:
            kind = "noise"
            st.markdown("Random noise is added to every standardised column of the test rows.")
        unit, levels = DISTURBANCES[kind]
        help = "How strongly the samples are disturbed."
        level = st.select_slider(unit, levels, levels[2], format_func="{:g}".format, help=help)
        if dataset.is_images:
            browser.view("disturbed", _disturbed_examples(evaluated, kind, level))
    with right:
        key = ("stress", run.id, kind)
        accuracies, n = progress.result_of(
            session.workspace(), key, lambda: stress_test(run, dataset, kind)
        )
        here = accuracies[levels.index(level)]
        traces = [
            line("Accuracy", levels, accuracies, BLUE, mode="lines+markers"),
            dots("Shown", [level], np.array([here]), ORANGE, "diamond", 13),
        ]
        y = axis("Test accuracy", tickformat=".0%", hoverformat=".1%", range=[0, 1.03])
        browser.charts("stress", figure("Accuracy as samples are disturbed", traces, axis(unit), y))
        samples = count(len(dataset.test), "test sample")
        samples = f"{n:,} of the {samples}" if n < len(dataset.test) else samples
        change = f"goes from {accuracies[0]:.1%} to" if here != accuracies[0] else "stays at"
        st.markdown(f"On {samples}, accuracy {change} **{here:.1%}**.")


def _disturbed_examples(evaluated: EvaluatedRun, kind: str, level: float) -> Markup:
    """As the model gets them: ResNet sees photos in colour."""
    from softmax_core.features.extraction import model_images

    test = evaluated.dataset.test
    rows = np.unique(np.linspace(0, len(test) - 1, EXAMPLES, dtype=int))
    images = disturb(model_images(test, evaluated.run.config.features, rows), kind, level)
    if images.shape[1] == 1:
        views = [tag("img", src=pictures.grey(image), alt="") for image in images]
    else:
        photos = (Image.fromarray(image.transpose(1, 2, 0)) for image in images)
        views = [tag("img.photo", src=pictures.colour(photo), alt="") for photo in photos]
    return tag("div.sl-strip.five", *views)
