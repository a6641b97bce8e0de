"""Train: set the sliders, press the button, and watch the model learn."""

from functools import partial

import streamlit as st

from softmax_core.settings import PRESETS
from softmax_core.storage.uploads import is_upload
from softmax_ui.state import session
from softmax_ui.views import train
from softmax_ui.views.gallery.filters import open_gallery
from softmax_ui.widgets import controls
from softmax_ui.widgets.live_panel import LivePanel

if row := st.session_state.pop("clicked image", None):
    open_gallery(tile=int(row))
context = session.open_page()
session.work_on(context.dataset.name)

st.title("Train a softmax classifier", anchor=False)
left, right = st.columns([1, 3], gap="large")
with right:  # first, so that a new run is under way while the controls are drawn
    panel = LivePanel(context, partial(train.draw, context))
    panel.charts("curves", height=268)
    panel.view("ghosts")
    if is_upload(context.dataset.name):  # one test split of a small data set can be lucky
        panel.view("missed")
        label = "See the report, with cross-validation"
        st.page_link("pages/inspect_model.py", label=label, icon=":material/arrow_forward:")
    panel.view("model", on_click=lambda row: st.session_state.update({"clicked image": row}))
with left, st.container(key="controls"):
    controls.data_picker(context)
    if context.dataset.has_photos:
        controls.features(context)
    controls.presets(context, PRESETS)
    for name in controls.MAIN:
        controls.slider(context, name)
    controls.advanced(context)
