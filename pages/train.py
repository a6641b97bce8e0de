"""Train: set the sliders, press the button, and watch the model learn."""

import streamlit as st

from softmax_core.settings import PRESETS
from softmax_core.training.run import Run
from softmax_ui import browser, controls, figures, live_panel, session
from softmax_ui.inspection.weights import class_weights

bench = session.open_bench()
session.work_on(bench.dataset.name)


def draw(run: Run | None, ghost: Run | None) -> None:
    epochs = bench.config.epochs
    loss, accuracy = (figures.learning_curves(m, run, ghost, epochs) for m in ("loss", "accuracy"))
    browser.charts("curves", loss, accuracy)
    browser.view("weights", class_weights(bench.dataset, run))


st.title("Train a softmax classifier", anchor=False)
left, right = st.columns([1, 3], gap="large")
with right:  # first, so that a new run is under way while the controls are drawn
    live_panel.show(bench, draw)
with left, st.container(key="controls"):
    controls.data_picker(bench)
    if bench.dataset.has_photos:
        controls.features(bench)
    controls.presets(bench, PRESETS)
    for name in controls.MAIN:
        controls.slider(bench, name)
    controls.advanced(bench)
