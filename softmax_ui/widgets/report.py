"""The parts of a run's report that classifiers and regressions share."""

from collections.abc import Callable, Hashable
from functools import partial

import streamlit as st

from softmax_core.analysis.coefficients import Coefficients
from softmax_core.analysis.fold_scores import score_text
from softmax_core.analysis.standard_errors import how_to_get
from softmax_core.data.dataset import Dataset
from softmax_core.progress import Work
from softmax_core.reporting import Report, can_cross_validate, make_report
from softmax_core.training.cross_validation import FOLDS
from softmax_core.training.describe import describe
from softmax_core.training.run import Run
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets import browser, coefficients, markup, progress


def report_on(run: Run, dataset: Dataset) -> Report:
    """Stops the page until it is ready."""
    workspace = session.workspace()

    def job(folds: int | None) -> tuple[Hashable, Callable[[], Work[Report]]]:
        return ("report", run.id, run.status, folds), partial(make_report, run, dataset, folds)

    if st.session_state.get("cross-validated") == run.id:
        key, work = job(FOLDS)
        asked = workspace.compute(key, work)
        if not asked.done or asked.result or asked.error:
            return progress.result_of(workspace, key, work)
        workspace.forget(key)  # it was cancelled, so back to the report without it
        del st.session_state["cross-validated"]
    return progress.result_of(workspace, *job(None))


def summary(report: Report) -> None:
    """The scores, and how far they can be trusted."""
    run, folds = report.run, report.cross_validation
    metric, name = ("accuracy", "accuracy") if run.classes else ("rmse", "RMSE")
    guessing = "Always guessing" if run.classes else "RMSE of guessing the mean"
    scores: dict = {
        f"Cross-validated {name}": folds and folds.mean,
        f"Test {name}": run.test and run.test[metric],
        f"Train {name}": run.train and run.train[metric],
        guessing: report.baseline and report.baseline[metric],
    }
    texts = {label: score_text(metric, s) for label, s in scores.items() if s is not None}
    browser.view("report", markup.figures(texts))
    if sentences := [*report.summary, *report.notes]:
        st.markdown(plain(" ".join(sentences)))
    if not (folds or report.notes) and can_cross_validate(run):
        help = f"Train {FOLDS} more models, each tested on a different part of the training set."
        asked = {"cross-validated": run.id}
        st.button("Cross-validate", help=help, on_click=st.session_state.update, args=(asked,))


def equation(found: Coefficients) -> None:
    units = "They are in your data's own units."
    exported = "Export has them all as a CSV, from which a spreadsheet can score a row."
    parts = [units * bool(found.run.encoder), found.meaning, found.about_errors]
    if found.run.classes and found.about_errors == how_to_get(found.run):
        parts.append("No slider stops there, so put weight_decay=1e-9 in Train's link.")
    st.caption(plain(" ".join([*parts, exported * bool(found.run.encoder)])))
    browser.view("report-coefficients", coefficients.view(found))


def show(run: Run, dataset: Dataset) -> None:
    """The whole report on a regression."""
    st.caption(plain(f"{run.title}: {describe(run)}"))
    report = report_on(run, dataset)
    summary(report)
    if report.coefficients:
        st.markdown("**Coefficients**")  # a dialog would shrink a heading below the text's size
        equation(report.coefficients)
