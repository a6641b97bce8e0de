"""A linear fit as it trains, beside the exact one."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from softmax_core.data.builtin.synthetic import TRUTH_SETTINGS
from softmax_core.settings import REGRESSION_PRESETS
from softmax_ui.state import session
from softmax_ui.state.session import PageContext
from softmax_ui.state.url_state import widget_binding
from softmax_ui.views.regression import figures
from softmax_ui.widgets import controls, report
from softmax_ui.widgets.live_panel import LivePanel


def show(heading: DeltaGenerator) -> None:
    context, truth = session.open_regression_page()
    session.work_on(context.dataset.name)
    # With a weight for every word, the unpenalised fit only memorises, so it is no reference.
    has_words = bool(context.dataset.encoder and context.dataset.encoder.texts)
    ref = None if has_words else figures.reference_for(context, truth, context.config)

    left, right = st.columns([1, 3], gap="large")
    settings = left.container(key="controls")
    draw = partial(figures.draw_alone, context.config.epochs)
    if ref:
        with left, st.container(key="axes"):
            i, j = _axes(ref)
        # The run on show may have been trained on other samples than the controls now ask for.
        config = context.shown.name.config if context.shown.name else context.config
        refs = [ref, figures.reference_for(context, truth, config)]
        draw = partial(figures.draw, refs, context.config.epochs, i, j)
    with right:  # before the settings, so that a new run is under way while they are drawn
        panel = LivePanel(context, draw)
        panel.view("explanation")
        panel.charts("curves", height=225)
        panel.view("ghosts")
        if ref:
            panel.charts("maps", height=245)
        panel.view("comparison")
    with heading:
        st.space("stretch")
        panel.view("actions", on_click=_clicked, width="content")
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
            _method(context)
        if not context.config.is_exact:
            controls.slider(context, "lr")
            if ref:
                _rate_limit(context, ref)
            controls.slider(context, "epochs")
            controls.slider(context, "batch_size")
        controls.advanced(context)
    if (run := context.shown.ended_run) and run.id == st.session_state.get("report on"):
        # In a dialog, so that no other run can finish behind it and be taken for its subject.
        close = partial(st.session_state.pop, "report on", None)
        st.dialog("Report", width="large", on_dismiss=close)(report.show)(run, context.dataset)


def _clicked(value: str) -> None:
    action, _, run_id = value.rpartition(" ")
    if action in figures.ACTIONS:
        st.session_state[action] = run_id


def _axes(ref: figures.Reference) -> tuple[int, int]:
    i = st.selectbox(
        "Weight to look at",
        range(len(ref.names) - 1),
        index=ref.suggested_axes[0],
        format_func=ref.names.__getitem__,
        help="The fit is drawn along this weight's feature, which runs across the contours.",
    )
    j = st.selectbox(
        "Against",
        [k for k in ref.suggested_axes if k != i],
        format_func=ref.names.__getitem__,
        help="The parameter that runs up the contour map, with the rest held at their best.",
    )
    return i, j


def _method(context: PageContext) -> None:
    """The exact fit, or SGD to watch. Other optimizers are under Advanced."""
    names = {"exact": "Exact fit", "sgd": "SGD"}
    lit = context.config.optimizer if context.config.optimizer in names else None

    def choose(name: str | None) -> None:
        context.choices.set(optimizer=name or lit)

    help = "Solve for the best line in one step, or watch gradient descent look for it."
    binding = widget_binding("regression-method", lit, tuple(names), choose)
    options: dict = {"format_func": names.get, "width": "stretch", "required": True, **binding}
    st.segmented_control("Method", names, default=lit, help=help, **options)


def _rate_limit(context: PageContext, ref: figures.Reference) -> None:
    limit = ref.surface.critical_lr(context.config)
    if limit is None:
        st.caption("A limit on the learning rate is known only for constant-rate SGD.")
    else:
        over = ":material/warning: " if context.config.lr > limit else ""
        st.caption(f"{over}Above **{limit:.3g}**, full-batch descent must diverge.")
