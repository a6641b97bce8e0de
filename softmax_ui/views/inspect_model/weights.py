"""What the model has learned: its weights along the way, and the difference between two classes."""

import numpy as np
import streamlit as st

from softmax_core.analysis.metrics import most_confused
from softmax_core.analysis.ranking import largest
from softmax_core.features import feature_kind
from softmax_core.formatting import digits
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import EvaluatedRun
from softmax_ui.widgets.model_views import MAX_FEATURES, class_weights, weight_pictures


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
        source = weight_pictures(gap, run.config.features)[0]
        view = tag("figure.sl-pushes.large", tag("img", src=source, alt="The weights' difference"))
    else:
        strongest = largest(np.abs(gap[0]), MAX_FEATURES)
        in_units = run.encoder.in_original_units(gap, bias[[a]] - bias[[b]])[0][0]
        view = markup.table(
            {
                "Feature": [dataset.columns[f] for f in strongest],
                "Log-odds, standardised": [_signed(gap[0, f]) for f in strongest],
                "Log-odds per original unit": [_signed(in_units[f]) for f in strongest],
            }
        )
        view += markup.cut(len(strongest), gap.size, "strongest")
    with right:
        browser.view("difference", view)
