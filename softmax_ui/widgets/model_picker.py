"""The model that a page looks at, and the bar in which it is picked."""

from dataclasses import dataclass

import streamlit as st

from softmax_core.analysis.predictions import Predictions, outputs_on_test
from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError
from softmax_core.progress import Work
from softmax_core.storage.runs import Entry
from softmax_core.training.run import Run
from softmax_ui.server.app_server import services
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.state.session import PageContext
from softmax_ui.state.url_state import UrlState
from softmax_ui.text import plain, recipe
from softmax_ui.widgets import downloads, progress, save_export

MAX_LISTED = 100  # older runs are opened from the Compare page, which can search


@dataclass(frozen=True)
class EvaluatedRun:
    """A classifier, with what it makes of its test set."""

    run: Run
    dataset: Dataset
    seen: Split  # the test set as the linear layer gets it
    predictions: Predictions


def pick_run(context: PageContext, title: str, classifiers_only: bool = True) -> Run:
    """The page's heading with the model picker. If there is no model yet, one is trained now."""
    workspace, picked = context.workspace, session.picked_run()
    run = workspace.find_run(picked["run"]) if picked["run"] else None
    if picked["run"] and (run is None or (classifiers_only and not run.classes)):
        gone = "That run has been deleted, or is someone else's."
        picked.reset()
        numeric = "That run predicts a number, and this page is for classes."
        picked.notices.append(f"{numeric if run else gone} Here is the latest model instead.")
        run = None

    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title(title, anchor=False, width="content")
    heading.space("stretch")
    with heading:
        _picker(workspace, picked, run, classifiers_only)
    with st.container():
        picked.publish()
        remark = ""
        if run is None:
            run, remark = _latest(context)
        if run.status == "stopped":
            remark += f" It was stopped at epoch {run.scores['epoch']:.1f}."
        data = f"{run.title} → {run.encoder.target}" if run.encoder else run.title
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(plain(f"{data}: {recipe(run.config)}. {remark}"), width="content")
            if run.data == context.dataset.name:
                downloads.sample_notice(context.choices)
        if classifiers_only and not picked["run"] and (title := session.own_regression()):
            label = f"{title} is a number, so its results are on the Linear regression page"
            st.page_link("pages/regression.py", label=plain(label), icon=":material/arrow_forward:")
        if run.warning:
            st.warning(run.warning, icon=":material/warning:")
        save_export.save_trouble(workspace, run.id)
    if run.status != "running":
        with heading:
            save_export.keep_button(workspace, run)
            save_export.export_menu(run, dataset_if_here(run))
    return run


def _picker(
    workspace: Workspace, picked: UrlState, run: Run | None, classifiers_only: bool
) -> None:
    entries = workspace.runs.entries(limit=MAX_LISTED)
    if run:
        entries.append(workspace.runs.entry(run.id) or Entry.of(run))
    labels = {"": "Latest run"}
    for entry in entries:
        if entry.classes or not classifiers_only:
            labels[entry.id] = f"{entry.name} · {entry.title} · {entry.id[:4]}"
    options: dict = {"format_func": labels.get, "label_visibility": "collapsed", "width": 340}
    picked.widget(st.selectbox, "run", options=labels, **options)


def _latest(context: PageContext) -> tuple[Run, str]:
    workspace, live = context.workspace, context.live
    if live and live.result:
        usable = live.result.status != "running" or st.session_state.get("for you") is not live
    else:
        usable = False
        if not (live and live.active):
            saved = workspace.runs.entries(limit=1, data=context.dataset.name)
            if run := saved and workspace.find_run(saved[0].id):
                return run, "This is the latest saved run."
            if live:  # it failed or was cancelled, and starting it again unasked would loop
                st.error(plain(live.error)) if live.error else st.info("Training was cancelled.")
                page = "pages/train.py" if context.dataset.classes else "pages/regression.py"
                st.page_link(page, label="Choose settings and train again")
                st.stop()
            live = st.session_state["for you"] = workspace.train(context.dataset, context.config)
            usable = live.wait(0.8) and live.result is not None
    assert live
    run = live.result
    if not (usable and run):
        st.info("There is no model yet, so one is being trained for you.")
        progress.blocking_bar(live)
        st.button("Cancel", on_click=live.stop)
        st.stop()
    if run.status == "running":
        if live.busy or live.done:
            progress.bar(live)
        return run, f"This is the model so far, at epoch {run.scores['epoch']:.1f}."
    if st.session_state.get("for you") is live:
        return run, "There was no model yet, so this one was trained for you."
    return run, ""


def dataset_if_here(run: Run) -> Dataset | None:
    try:
        dataset = session.find_dataset(run.data)
    except LabError:
        return None
    return dataset if dataset and dataset.fingerprint == run.fingerprint else None


def evaluate(workspace: Workspace, run: Run) -> EvaluatedRun:
    """Stops the page while the test set's features are extracted, or if the data is not here."""
    dataset = dataset_if_here(run)
    if dataset is None:
        download = services().builtin.downloads.get(run.data)
        if download and not download.done:
            progress.bar(download)
            st.stop()
        raise LabError(
            f"The data that this model was trained on, {run.title}, is not here. Add it on the "
            "Your data page, or give the model new samples on the Try it page."
        )

    def work() -> Work[EvaluatedRun]:
        seen, logits = yield from outputs_on_test(run, dataset)
        return EvaluatedRun(run, dataset, seen, Predictions(logits, dataset.test.targets))

    return progress.result_of(workspace, ("evaluated", run.id), work)


def require_evaluated_run(title: str) -> EvaluatedRun:
    context = session.open_page()
    return evaluate(context.workspace, pick_run(context, title))


def require_test_set(evaluated: EvaluatedRun) -> None:
    if not len(evaluated.dataset.test):
        raise LabError(
            f"{evaluated.run.title} has no test samples. Add it again with a test share."
        )
