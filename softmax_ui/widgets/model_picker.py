"""The model that a page looks at, and the bar in which it is picked."""

from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from softmax_core.analysis.predictions import Predictions, classify_test
from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError
from softmax_core.progress import Work
from softmax_core.settings import SETTINGS
from softmax_core.storage.runs import Entry
from softmax_core.training.cost import is_slow
from softmax_core.training.describe import describe
from softmax_core.training.run import Run
from softmax_core.training.run_name import RunName
from softmax_ui.server.app_server import services
from softmax_ui.server.live_run import State
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.state.session import PageContext, dataset_if_here
from softmax_ui.state.url_state import write_url
from softmax_ui.text import numbered, plain
from softmax_ui.widgets import downloads, progress, save_export

MAX_LISTED = 100  # older runs are opened from the Compare page, which can search
FOR_CLASSES = "That run predicts a number, and this page is for classes."


@dataclass(frozen=True)
class EvaluatedRun:
    """A classifier, with what it makes of its test set."""

    run: Run
    dataset: Dataset
    seen: Split  # the test set as the linear layer gets it
    predictions: Predictions


def pick_run(title: str, classifiers_only: bool = True) -> Run:
    """The page's heading with the model picker. If the run is not here, it is trained now."""
    picked = _picked_run(classifiers_only)
    context = session.open_page() if classifiers_only else session.open_latest_page()
    workspace, shown = context.workspace, context.shown
    if picked and picked.id != getattr(
        shown.run, "id", None
    ):  # its data is not here, so no settings can name it
        write_url(context.choices.query({}, {}))

    heading = st.container(horizontal=True, vertical_alignment="center", key="heading")
    heading.title(title, anchor=False, width="content")
    heading.space("stretch")
    with st.container():
        context.picked.publish()
        run, remark = (picked, "") if picked else _shown_run(context, heading)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(plain(f"{run.title}: {describe(run)}. {remark}"), width="content")
            if run.data == context.dataset.name:
                downloads.sample_notice(context.choices)
        if classifiers_only and not picked and (title := session.own_regression()):
            label = f"{title} is a number, so its results are on the Linear regression page"
            st.page_link("pages/regression.py", label=plain(label), icon=":material/arrow_forward:")
        if run.warning:
            st.warning(plain(run.warning), icon=":material/warning:")
        save_export.save_trouble(workspace, run.id)
    with heading:
        _picker(context, run, classifiers_only)
        if run.status != "running":
            save_export.keep_button(workspace, run)
            save_export.export_menu(run, dataset_if_here(run))
    return run


def _picked_run(classifiers_only: bool) -> Run | None:
    """One asked for by its id. If that is unknown here, a link's settings still name the run."""
    picked = session.picked_run()
    if not classifiers_only and FOR_CLASSES in picked.notices:
        picked.notices.remove(FOR_CLASSES)
    if not picked["run"]:
        return None
    run = session.workspace().runs.find(picked["run"])
    if run and (run.classes or not classifiers_only):
        if dataset := dataset_if_here(run):
            session.show_run(run, dataset)
        return run
    picked.reset()
    if run:
        picked.notices.append(FOR_CLASSES)
    elif not st.session_state["link"].keys() & SETTINGS.keys():
        picked.notices.append("That run has been deleted, or is someone else's.")
    return None


def _picker(context: PageContext, run: Run | None, classifiers_only: bool) -> None:
    history = context.workspace.runs
    entries, selected = history.entries(limit=MAX_LISTED), ""
    labels = {"": "The run in progress"}
    if run and run.status != "running":
        entries.append(history.entry(run.id) or Entry.of(run))
        labels, selected = {}, run.id
    for entry in entries:
        if entry.classes or not classifiers_only:
            labels.setdefault(entry.id, numbered(f"{entry.name} · {entry.title}", labels.values()))
    options: dict = {"format_func": labels.get, "label_visibility": "collapsed", "width": 420}
    context.picked.widget(st.selectbox, "run", selected, options=labels, **options)


def _shown_run(context: PageContext, heading: DeltaGenerator) -> tuple[Run, str]:
    """The run that the link or the Train page names, or else the latest. Stops if it must wait."""
    workspace, shown, dataset = context.workspace, context.shown, context.dataset
    if not shown.name and (latest := workspace.runs.latest(dataset, 1)):
        notices = list(context.choices.notices)  # which moving the sliders would clear
        context.show(latest[0], move_sliders=not context.choices.chosen.keys() & SETTINGS.keys())
        context.choices.notices[:] = notices
        st.rerun()  # with the sliders where that has put them
    if not shown.state:
        _train_or_ask(context, shown.name or RunName(context.config))
    write_url(context.query())
    live, run = shown.live, shown.run
    for_you = live is not None and st.session_state.get("trained unasked") == live.name
    if run and shown.state is State.ENDED:
        return run, "It was trained for you just now." if for_you else ""
    assert live
    if shown.state is State.FAILED:  # starting it again unasked would loop
        st.error(plain(live.error)) if live.error else st.info("Training was cancelled.")
        st.button("Try again", on_click=shown.replace, args=(shown.name,))
    else:
        if run and (not for_you or shown.state is State.PAUSED):
            if shown.state is not State.PAUSED:
                progress.bar(live, name="training")
            return run, f"This is the model so far, at epoch {run.scores['epoch']:.1f}."
        st.info(f"This model is being trained for you: {describe(live.name.config)}.")
        progress.bar(live, name="training")
        st.button("Cancel", on_click=live.stop)
    with heading:
        _picker(context, None, bool(dataset.classes))
    return st.stop()


def _train_or_ask(context: PageContext, name: RunName) -> None:
    if is_slow(context.dataset, name):
        question = st.empty()
        with question.container():
            st.info(
                f"This run has not been trained here, and takes a while: {describe(name.config)}."
            )
            if not st.button("Train it", type="primary"):
                st.page_link("pages/train.py", label="Or choose other settings")
                st.stop()
        question.empty()
    live = context.workspace.train(context.dataset, name)
    st.session_state["trained unasked"] = name
    context.shown.replace(name, live)
    live.wait(0.8)  # most runs are that quick, and then the page need not be drawn twice


def evaluate(workspace: Workspace, run: Run) -> EvaluatedRun:
    """Stops the page while the test set's features are extracted, or if the data is not here."""
    dataset = dataset_if_here(run)
    if dataset is None:
        download = services().builtin.downloads.get(run.data)
        if download and not download.done:
            progress.bar(download)
            st.stop()
        raise LabError(
            f"This model was trained on {run.title}, with {run.n_train:,} training and "
            f"{run.n_test:,} test samples, and that data set is not kept here. Add the file on "
            "Your data with the same choices, or give the model new samples on Try it."
        )

    def work() -> Work[EvaluatedRun]:
        return EvaluatedRun(run, dataset, *(yield from classify_test(run, dataset)))

    return progress.result_of(workspace, ("evaluated", run.id), work)


def require_evaluated_run(title: str) -> EvaluatedRun:
    return evaluate(session.workspace(), pick_run(title))


def require_test_set(evaluated: EvaluatedRun) -> None:
    if not len(evaluated.dataset.test):
        raise LabError(
            f"{evaluated.run.title} has no test samples. Add it again with a test share."
        )
