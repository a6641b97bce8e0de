"""Try a model on a table: a file of new rows, or one row typed in."""

from functools import partial

import numpy as np
import streamlit as st

from softmax_core.messages import count, listed
from softmax_core.prediction import Answers, answer_file, answer_table
from softmax_core.training.run import Run
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup, progress, sample_views
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import dataset_if_here

MAX_FIELDS, PREVIEW_ROWS = 30, 12


def from_file(run: Run) -> None:
    from softmax_core.export.spreadsheets import predictions_csv

    help = "Columns are matched by name, and any others are ignored."
    file = st.file_uploader(
        "A table of new rows", max_upload_size=session.upload_megabytes(), help=help
    )
    if file is None:
        needed = (
            listed((c.name for c in run.encoder.columns), MAX_FIELDS, str)
            if run.encoder
            else "784 pixels"
        )
        st.caption(plain(f"It needs these columns: {needed}."))
        return
    workspace = session.workspace()
    work = partial(answer_file, run, file.getvalue(), file.name, workspace.limits)
    answers = progress.result_of(workspace, ("rows", run.id, file.file_id), work)
    st.download_button(
        f"Download {count(len(answers.sources), 'prediction')}",
        partial(predictions_csv, answers.seen, answers.outputs, run.classes, labelled=False),
        "predictions.csv",
        on_click="ignore",
        type="primary",
    )
    outputs = answers.outputs[:PREVIEW_ROWS]
    columns: dict = {"Row": range(1, len(outputs) + 1)}
    if run.classes:
        columns["Predicted"] = [run.classes[k] for k in outputs.argmax(axis=1)]
        columns["Confidence"] = map(markup.share, answers.probabilities[:PREVIEW_ROWS].max(axis=1))
    else:
        columns["Predicted"] = [f"{value:.6g}" for value in outputs[:, 0]]
    notes = list(answers.notes)
    if len(outputs) < len(answers.outputs):
        notes.append(f"These are the first {len(outputs)} rows. The download has them all.")
    browser.view("rows", tag("div.sl-narrow", *map(markup.note, notes), markup.table(columns)))


def typed(run: Run) -> None:
    """The fields start as a real row, since in an average one no column pushes either way."""
    import pandas as pd

    from softmax_core.data.tables import Table

    left, right = st.columns([2, 3], gap="large")
    places, row, example = left.columns(2), {}, _example(run)
    for i, column in enumerate(run.encoder.columns):
        place, label, key = places[i % 2], plain(column.name), f"{run.fingerprint}-{i}"
        start = example[i] * column.scale + column.means
        which = int(np.argmax(start))
        # Undoing the standardisation leaves a speck of rounding error where the cell held 0.
        number = float(f"{start[0]:g}") if abs(start[0]) > 1e-9 * column.scale else 0.0
        value = column.categories[which] if column.categories else number
        if i < MAX_FIELDS and column.categories:
            value = place.selectbox(label, column.categories, which, key=key)
        elif i < MAX_FIELDS:
            step = 10.0 ** round(np.log10(column.scale / 3))
            value = place.number_input(label, value=value, step=step, format="%g", key=key)
        row[column.name] = value
    if len(row) > MAX_FIELDS:
        left.caption(f"The other {len(row) - MAX_FIELDS:,} columns are held fixed.")

    names = run.encoder.positions or list(row)
    table = Table(pd.DataFrame([row], index=[1]).reindex(columns=names))
    with right:
        work = partial(answer_table, run, table, "the row")
        _show(run, progress.result_of(session.workspace(), ("row", run.id, *row.values()), work))


def _example(run: Run) -> list[np.ndarray]:
    """A row's encoded features, by column. Without the data, zeros stand for the average row."""
    dataset, widths = dataset_if_here(run), [len(column.means) for column in run.encoder.columns]
    inputs = (dataset.test or dataset.train).inputs[0] if dataset else np.zeros(sum(widths))
    return np.split(inputs, np.cumsum(widths))


def _show(run: Run, answers: Answers) -> None:
    if run.classes:
        first, second = map(int, (-answers.outputs[0]).argsort(kind="stable")[:2])
        odds = markup.odds(answers.probabilities[0], run.classes)
        browser.view("answer", odds + sample_views.why(run, answers.layer_inputs[0], first, second))
    else:
        value = markup.figures({f"Predicted {run.encoder.target}": f"{answers.outputs[0, 0]:.6g}"})
        browser.view("answer", value + sample_views.why_number(run, answers.layer_inputs[0]))
