"""Linear regression: the same layer and the same loop, with squared error for the loss."""

from functools import partial

import streamlit as st

from softmax_core.data.builtin.synthetic import TRUTH_SETTINGS
from softmax_core.settings import REGRESSION_PRESETS
from softmax_ui.state import session
from softmax_ui.views import regression
from softmax_ui.widgets import controls
from softmax_ui.widgets.live_panel import LivePanel

if run_id := st.session_state.pop("predict with", None):
    session.picked_run().set(run=run_id)
    st.switch_page("pages/try_it.py")
context, truth = session.open_regression_page()
session.work_on(context.dataset.name)
ref = regression.reference_for(context, truth, context.config)

st.title("Fit a linear regression", anchor=False)
left, right = st.columns([1, 3], gap="large")
settings = left.container(key="controls")
with left, st.container(key="axes"):
    i = st.selectbox(
        "Weight to look at",
        range(len(ref.names) - 1),
        index=ref.suggested_axes[0],
        format_func=ref.names.__getitem__,
        help="The fit is drawn along this weight's feature, and it runs across the contour map.",
    )
    j = st.selectbox(
        "Against",
        [k for k in ref.suggested_axes if k != i],
        format_func=ref.names.__getitem__,
        help="The parameter that runs up the contour map, with the rest held at their best.",
    )


with right:  # before the settings, so that a new run is under way while they are drawn
    # The run on show may have been trained on other samples than the controls now ask for.
    config = context.shown.name.config if context.shown.name else context.config
    refs = [ref, regression.reference_for(context, truth, config)]
    panel = LivePanel(context, partial(regression.draw, refs, context.config.epochs, i, j))
    panel.view("explanation")
    panel.charts("curves", height=225)
    panel.view("ghosts")
    panel.charts("maps", height=245)
    panel.view("comparison", on_click=lambda id: st.session_state.update({"predict with": id}))
with settings:
    st.markdown(
        r"The model predicts $\hat y = w \cdot x + b$. Training moves $w$ and $b$ downhill on "
        r"the loss, which is the mean of $(\hat y - y)^2$."
    )
    if len(session.data_titles(classify=False)) > 1:
        controls.data_picker(context)
    if truth is not None:
        with st.expander("Edit the data"):
            for name in TRUTH_SETTINGS:
                context.choices.control(name)
        controls.presets(context, REGRESSION_PRESETS)
    else:
        regression.method(context)
    if not context.config.is_exact:
        controls.slider(context, "lr")
        regression.rate_limit(context, ref)
        controls.slider(context, "epochs")
        controls.slider(context, "batch_size")
    controls.advanced(context)
