"""What the model has learned: its weights along the way, and the difference between two classes."""

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.analysis.explanations import weight_maps
from softmax_core.analysis.metrics import most_confused
from softmax_core.analysis.ranking import largest
from softmax_core.data.dataset import Dataset
from softmax_core.features import feature_kind
from softmax_core.formatting import digits
from softmax_core.training.run import Run
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup, pictures, sample_views
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import EvaluatedRun

MAX_CLASSES, MAX_FEATURES = 20, 12


def class_weights(dataset: Dataset, run: Run | None, snapshot: int = -1) -> Markup:
    """Each class's weights as a picture. Before there are any, an example of each class."""
    classes, train = dataset.classes[:MAX_CLASSES], dataset.train
    more = f" These are the first {len(classes)} of {len(dataset.classes):,} classes."
    more *= classes != dataset.classes
    if not dataset.is_images:
        blank = np.zeros((len(classes), len(dataset.columns)))
        weight = run.snapshots[snapshot].weight if run else blank
        return _by_column(weight[:MAX_CLASSES], classes, dataset.columns, more)
    if run is None:
        firsts = [int(np.argmax(train.targets == k)) for k in range(len(classes))]
        examples = [sample_views.image(train, row) for row in firsts]
        note = f"The classes to tell apart. Their weights form here.{more}"
        return markup.strip(note, examples, classes)
    sources = _pictures(run.snapshots[snapshot].weight[:MAX_CLASSES], run.config.features)
    images = (tag("img", src=source, alt="") for source in sources)
    legend = feature_kind(run.config.features).legend
    return markup.strip(f"Each class's weights: {legend}{more}", images, classes)


def _pictures(weights: np.ndarray, features: str) -> list[str]:
    maps = weight_maps(weights, features)
    if feature_kind(features).pooled:  # sizes: from zero, every cell would look the same blue
        maps = maps - maps.min(axis=(1, 2), keepdims=True)
    return pictures.signed(maps)


def _by_column(
    weight: np.ndarray, classes: tuple[str, ...], columns: tuple[str, ...], more: str
) -> Markup:
    magnitude = np.abs(weight).max(axis=0)
    shown = np.sort(largest(magnitude, MAX_FEATURES))
    top = magnitude.max() or 1

    def cell(value: float) -> Markup:
        text = digits(value, 2) if abs(value) >= 0.005 else "0"
        return tag("span.cell", text, style=markup.tint(value / top))

    cells = [[cell(value) for value in row] for row in weight[:, shown]]
    note = "Each class's weights on the standardised columns: blue counts for it, orange against."
    if len(shown) < len(columns):
        note += f" These are the {len(shown)} strongest of {len(columns):,}."
    names = [columns[f] for f in shown]
    return markup.note(note + more) + markup.matrix("", classes, names, cells, wide=True)


def _signed(value: float) -> str:
    return "+" * bool(value > 0) + digits(value, 3)


def show(evaluated: EvaluatedRun) -> None:
    run, dataset, classes = evaluated.run, evaluated.dataset, evaluated.run.classes
    snapshot = last = len(run.snapshots) - 1
    if last:
        snapshot = st.select_slider(
            "Epoch",
            range(last + 1),
            last,
            format_func=lambda n: f"{run.snapshots[n].epoch:.6g}",
            help="Go back to the weights as they were earlier in training.",
            key=f"snapshot-{run.id}",
        )
    browser.view("weights", class_weights(dataset, run, snapshot))

    st.subheader("What tells two classes apart", anchor=False)
    left, right = st.columns([1, 2], gap="large")
    a, b, _ = (most_confused(evaluated.predictions.mistakes, 1) or [(0, 1, 0)])[0]
    options: dict = {"options": range(len(classes)), "format_func": classes.__getitem__}
    a = left.selectbox("Class", index=a, help="The class to look at.", **options)
    b = left.selectbox("Against", index=b, help="Its weights are subtracted.", **options)
    if a == b:
        right.info("A class does not differ from itself. Choose two.")
        return
    if feature_kind(run.config.features).pooled:
        legend = "The bluer a cell, the more it matters to the choice."
    else:
        signs = ("Blue", "orange") if dataset.is_images else ("Plus", "minus")
        legend = f"{signs[0]} counts for {classes[a]}, and {signs[1]} for {classes[b]}."
    left.caption(plain(f"Only the differences in weights and bias decide between them. {legend}"))
    _, weight, bias = run.snapshots[snapshot]
    gap = weight[[a]] - weight[[b]]
    if dataset.is_images:
        source = _pictures(gap, run.config.features)[0]
        view = tag("figure.sl-pushes.large", tag("img", src=source, alt="The weights' difference"))
    else:
        strongest = largest(np.abs(gap[0]), MAX_FEATURES)
        in_units = run.encoder.in_original_units(gap, bias[[a]] - bias[[b]])[0][0]
        view = markup.table(
            {
                "Column": [dataset.columns[f] for f in strongest],
                "Log-odds, standardised": [_signed(gap[0, f]) for f in strongest],
                "Log-odds per original unit": [_signed(in_units[f]) for f in strongest],
            }
        )
        view += markup.cut(len(strongest), gap.size, "strongest")
    with right:
        browser.view("difference", view)
