"""Setting up a sweep: by hand, or from a ready-made question."""

import streamlit as st

from softmax_core.errors import LabError
from softmax_core.messages import count
from softmax_core.settings import SETTINGS
from softmax_core.training.describe import describe
from softmax_core.training.experiments import EXPERIMENTS
from softmax_core.training.sweep import VALIDATION_FRACTION, Sweep
from softmax_ui.state import session
from softmax_ui.text import plain, setting_text
from softmax_ui.views.compare import sweep_results
from softmax_ui.widgets import controls

SUGGESTED = {
    "lr": [0.01, 0.03, 0.1, 0.3],
    "batch_size": [32, 128, 512, 2048],
    "weight_decay": [0.0, 0.0001, 0.001, 0.01],
}
KEEP: dict = {"persist_state": "session"}


def by_hand() -> None:
    context = session.open_page()
    left, right = st.columns([1, 3], gap="large")
    with left, st.container(key="controls"):
        controls.data_picker(context)
        names = st.multiselect(
            "Settings to vary",
            list(SUGGESTED),
            ["lr", "batch_size"],
            format_func=lambda name: SETTINGS[name].label,
            max_selections=2,
            help="One or two. Every combination of their values is tried.",
            key="swept",
            **KEEP,
        )
        axes = {}
        for name in names:
            setting = SETTINGS[name]
            values = st.multiselect(
                setting.label,
                setting.stops,
                SUGGESTED[name],
                format_func=setting_text,
                max_selections=8,
                help=setting.help,
                key=f"sweep-{name}",
                **KEEP,
            )
            axes[name] = sorted(values)
        help = "Repeat each combination with this many seeds, to see how much is luck."
        seeds = st.slider("Seeds", 1, 5, 1, help=help, key="seeds", **KEEP)
        if st.button("Run sweep", type="primary", icon=":material/play_arrow:"):
            try:
                grid = Sweep(context.dataset, context.config, axes, seeds)
                context.workspace.sweep("by hand", grid)
            except LabError as error:
                st.error(plain(str(error)))
        held_back = context.config.validation_fraction or VALIDATION_FRACTION
        st.caption(
            f"The rest comes from the Train page: {describe(context.config, without=names)}. "
            f"{held_back:.0%} of the training set is held back to judge the runs."
        )
    with right:
        if sweep := context.workspace.sweeps.get("by hand"):
            sweep_results.show(context.workspace, sweep)
        else:
            st.info("Press Run sweep to try every combination and map the results.")


def ready_made() -> None:
    context = session.open_page()
    left, right = st.columns([1, 3], gap="large")
    with left, st.container(key="controls"):
        controls.data_picker(context)
        questions = {each.question: each for each in EXPERIMENTS}
        help = "Each is answered by really training, here and now."
        experiment = questions[st.radio("Question", questions, help=help, key="question", **KEEP)]
        if st.button("Find out", type="primary", icon=":material/play_arrow:"):
            context.workspace.sweep(experiment.question, experiment.sweep(context.dataset))
    with right:
        st.subheader(experiment.question, anchor=False)
        live = context.workspace.sweeps.get(experiment.question)
        if live and live.sweep.dataset.name == context.dataset.name:
            sweep_results.show(context.workspace, live, experiment.finding)
        else:
            planned = experiment.sweep(context.dataset)
            values = ", ".join(map(setting_text, planned.axes[experiment.setting]))
            st.info(
                f"Make a guess, then press Find out. It takes {count(planned.total, 'run')}, "
                f"varying the {SETTINGS[experiment.setting].label.lower()}: {values}."
            )
