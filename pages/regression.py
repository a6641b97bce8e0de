"""Linear regression: the same layer and the same loop, with squared error for the loss."""

import streamlit as st

from softmax_core.data.builtin.synthetic import TRUTH_SETTINGS
from softmax_core.settings import REGRESSION_PRESETS
from softmax_core.training.run import Run
from softmax_ui.charts.curves import learning_curves
from softmax_ui.state import session
from softmax_ui.views import regression
from softmax_ui.widgets import browser, controls, live_panel
from softmax_ui.widgets.markup import note

context, truth = session.open_regression_page()
session.work_on(context.dataset.name)
ref = regression.reference_for(context, truth)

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


def draw(run: Run | None, ghost: Run | None) -> None:
    shown = regression.reference_for(context, truth, run)
    with st.container():
        if run and (explanation := regression.explanation(run, shown)):
            st.info(explanation)
    epochs = context.config.epochs
    loss = learning_curves("loss", run, ghost, epochs, shown.surface.min_loss)
    browser.charts("curves", loss, regression.parameter_chart(shown, run, epochs), height=245)
    fit, contours = regression.fit_chart(shown, run, i), regression.contour_chart(shown, run, i, j)
    browser.charts("maps", fit, contours, height=265)
    browser.view("comparison", regression.comparison(shown, run) + note(regression.footnote(shown)))


with right:  # before the settings, so that a new run is under way while they are drawn
    live_panel.show(context, draw)
    live = context.live
    if live and live.done and live.result and st.button("Predict new rows with this model"):
        session.picked_run().set(run=live.result.id)
        st.switch_page("pages/try_it.py")
with settings:
    st.markdown(
        r"The model predicts $\hat y = w \cdot x + b$. Training moves $w$ and $b$ downhill on "
        r"the loss, which is the mean of $(\hat y - y)^2$."
    )
    if len(context.choices.settings["data"].choices) > 1:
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
