"""Setting up a sweep: by hand, or from a ready-made question."""

import streamlit as st

from softmax_core.data.builtin.synthetic import SYNTHETIC
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.messages import count
from softmax_core.settings import SETTINGS, Setting, TrainConfig
from softmax_core.training.experiments import EXPERIMENTS
from softmax_core.training.sweep import Sweep
from softmax_ui.state import session
from softmax_ui.state.run_link import SLIDERS
from softmax_ui.state.session import PageContext
from softmax_ui.state.url_state import UrlState
from softmax_ui.text import plain, setting_text
from softmax_ui.views.compare import sweep_results
from softmax_ui.widgets import controls

SUGGESTED = {
    "lr": [0.01, 0.03, 0.1, 0.3],
    "batch_size": [32, 128, 512, 2048],
    "weight_decay": [0.0, 0.0001, 0.001, 0.01],
    "init_std": [0.0, 0.01, 1.0, 10.0],
}
SWEEP_SETTINGS = {
    "task": Setting("Predict", "class", "The kind of data set.", choices=("class", "number")),
    "table": Setting("Data set", "", "The samples to learn from."),
}
KEEP: dict = {"persist_state": "session"}


def by_hand() -> None:
    workspace = session.workspace()
    choices = UrlState("sweep", SWEEP_SETTINGS)
    if session.own_regression():
        choices.chosen.setdefault("task", "number")
    classify = choices["task"] == "class"
    with st.container():
        context = session.open_page() if classify else None
        choices.publish()
    left, right = st.columns([1, 3], gap="large")
    with left, st.container(key="controls"):
        tasks = {"class": "A class", "number": "A number"}
        choices.tabs("task", tasks, label_visibility="visible", width="stretch")
        if context:
            controls.data_picker(context)
        dataset, page = (context.dataset, context) if context else _regression(choices)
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
        try:
            planned = Sweep(dataset, _base(page, names), axes, seeds)
        except LabError as error:
            st.warning(plain(str(error)))
        else:
            if st.button("Run sweep", type="primary", icon=":material/play_arrow:"):
                workspace.sweep(f"by hand: {choices['task']}", planned)
            st.caption(
                f"In every run: {sweep_results.fixed_settings(planned)}. Settings that are not "
                "varied keep this data's defaults, unless you change them on the "
                f"{'Train' if classify else 'Linear regression'} page."
            )
    with right:
        if live := workspace.sweeps.get(f"by hand: {choices['task']}"):
            sweep_results.show(workspace, live)
        else:
            st.info("Press Run sweep to try every combination and map the results.")


def _regression(choices: UrlState) -> tuple[Dataset, PageContext | None]:
    """A picker for data with a number to predict, and the regression page if that has it open."""
    titles, page = session.data_titles(classify=False), st.session_state.get("regression context")
    in_hand = page.choices["data"] if page else ""
    name = next(each for each in (choices["table"], in_hand, SYNTHETIC) if each in titles)
    choices.widget(st.selectbox, "table", name, options=titles, format_func=titles.get)
    if page and name == in_hand:
        return page.dataset, page
    dataset = session.find_dataset(name)
    assert dataset
    return dataset, None


def _base(page: PageContext | None, varied: list[str]) -> TrainConfig:
    """What was set on the data's own page, but for an optimizer that ignores what is varied."""
    if page is None:
        return TrainConfig()
    chosen = {name: value for name, value in page.choices.chosen.items() if name in SLIDERS}
    needs_sgd = any(name in page.config.ignored for name in varied if name != "weight_decay")
    chosen["optimizer"] = "sgd" if needs_sgd else page.config.optimizer
    return TrainConfig(**chosen)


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
