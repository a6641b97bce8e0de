"""Train: set the sliders, press the button, and watch the model learn."""

import streamlit as st

from softmax_core.settings import PRESETS
from softmax_core.training.run import Run
from softmax_ui.charts.curves import learning_curves
from softmax_ui.state import session
from softmax_ui.views.inspect_model.weights import class_weights
from softmax_ui.widgets import browser, controls, live_panel

context = session.open_page()
session.work_on(context.dataset.name)


def draw(run: Run | None, ghost: Run | None) -> None:
    epochs = context.config.epochs
    loss, accuracy = (learning_curves(m, run, ghost, epochs) for m in ("loss", "accuracy"))
    browser.charts("curves", loss, accuracy)
    browser.view("weights", class_weights(context.dataset, run))


st.title("Train a softmax classifier", anchor=False)
left, right = st.columns([1, 3], gap="large")
with right:  # first, so that a new run is under way while the controls are drawn
    live_panel.show(context, draw)
with left, st.container(key="controls"):
    controls.data_picker(context)
    if context.dataset.has_photos:
        controls.features(context)
    controls.presets(context, PRESETS)
    for name in controls.MAIN:
        controls.slider(context, name)
    controls.advanced(context)
