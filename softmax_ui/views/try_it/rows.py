"""Try a model on a table: a file of new rows, or one row typed in."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.formatting import digits
from softmax_core.messages import count, listed, quoted
from softmax_core.prediction import Answers, NewTable, answer_values, answers_csv
from softmax_core.progress import Progress, Work
from softmax_core.training.run import Run
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup, progress, sample_views
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import dataset_if_here

MAX_FIELDS, PREVIEW_ROWS = 30, 12
MAX_DOWNLOAD_CELLS = 20_000_000  # a download is built in memory


def from_file(run: Run) -> None:
    help = "Columns are matched by name, and any others are passed through."
    file = st.file_uploader(
        "A table of new rows", max_upload_size=session.upload_megabytes(), help=help
    )
    if file is None:
        names = [column.name for column in run.encoder.columns] if run.encoder else ["784 pixels"]
        st.caption(plain(f"It needs these columns: {listed(names, MAX_FIELDS, str)}."))
        return
    workspace, sheet_key = session.workspace(), f"sheet-{file.file_id}"
    sheet = st.session_state.get(sheet_key)

    def read() -> Work[tuple[NewTable, list[Answers]]]:
        yield Progress("Reading the table", 0.2)
        new = NewTable(run, file.getvalue(), file.name, workspace.limits, sheet)
        first = [(yield from new.answer(slice(0, PREVIEW_ROWS)))]
        for row in new.flagged[new.flagged >= PREVIEW_ROWS][:PREVIEW_ROWS].tolist():
            first.append((yield from new.answer(slice(row, row + 1))))
        return new, first

    def choose_sheet(sheets: tuple[str, ...], current: str) -> None:
        if len(sheets) > 1:
            st.session_state[f"{sheet_key}s"] = sheets
            st.selectbox("Sheet", sheets, sheets.index(current), key=sheet_key, width=240)

    if sheet:  # before the reading, so that a sheet of something else is no dead end
        choose_sheet(st.session_state[f"{sheet_key}s"], sheet)
    new, shown = progress.result_of(workspace, ("rows", run.id, file.file_id, sheet), read)
    if not sheet:
        choose_sheet(new.table.sheets, new.table.sheet)
    if new.warning:
        st.warning(plain(new.warning), icon=":material/warning:")
    rows, notes = len(new.table), list(new.notes)
    every_class = rows * len(run.classes) <= min(MAX_DOWNLOAD_CELLS, workspace.limits.cells)
    st.download_button(
        f"Download {count(rows, 'prediction')}",
        lambda: b"".join(answers_csv(new.chunks(), every_class=every_class)),
        "predictions.csv",
        on_click="ignore",
        type="primary",
    )
    if rows > PREVIEW_ROWS:
        also = ", then flagged ones" if len(shown) > 1 else ""
        notes.append(f"These are the first {PREVIEW_ROWS} rows{also}. The download has them all.")
    if not every_class:
        notes.append(
            "For every class's probability in so many rows, use softmax-lab predict --out."
        )
    browser.view("rows", tag("div.sl-narrow", *map(markup.note, notes), _answers_table(shown)))


def _answers_table(chunks: list[Answers]) -> Markup:
    records = [record for answers in chunks for record in answers.records(probabilities=False)]
    columns: dict[str, Any] = {"Row": [each["source"].rpartition(":")[2] for each in records]}
    if chunks[0].classes:
        columns["Predicted"] = [each["label"] for each in records]
        columns["Confidence"] = [markup.share(each["confidence"]) for each in records]
    else:
        columns["Predicted"] = [digits(each["value"]) for each in records]
    if any("warning" in each for each in records):
        texts = (f"⚠ {each['warning']}" if "warning" in each else "" for each in records)
        columns[""] = [tag("div.sl-note", text, style="text-align:left") for text in texts]
    return markup.table(columns)


def type_a_row(run: Run) -> None:
    """The fields start as a real row, since in an average one no column contributes anything."""
    import pandas as pd

    from softmax_core.data.tables.new_rows import far_from_training

    columns, fields = run.encoder.columns, run.encoder.fields
    left, right = st.columns([2, 3], gap="large")
    row = st.session_state.setdefault(f"row of {run.fingerprint}", {})
    if not row:
        row |= _example(run)
    start = 0
    if len(columns) > MAX_FIELDS:
        start = left.selectbox(
            "Columns",
            range(0, len(columns), MAX_FIELDS),
            format_func=lambda i: (
                f"{i + 1} to {min(i + MAX_FIELDS, len(columns))} of {len(columns):,}"
            ),
            help="The others keep their values.",
        )
    for i, column in list(enumerate(columns))[start : start + MAX_FIELDS]:
        if i % 2 == 0:
            places = left.columns(2)
        unit = fields[column.name].unit if fields else ""
        label = plain(column.name + (f" ({unit})" if unit else ""))
        with places[i % 2]:
            row[column.name] = _field(column, label, f"{run.fingerprint}-{i}", row[column.name])

    values = {c.name: [row[c.name] if c.categories else np.float64(row[c.name])] for c in columns}
    with right:
        for column in (column for column in columns if not column.categories):
            x = np.array(values[column.name])
            is_far, problem = far_from_training(x, column, fields.get(column.name))
            if is_far.any():
                st.warning(plain(f"{quoted(column.name)} {problem}."), icon=":material/warning:")
        work = partial(answer_values, run, pd.DataFrame(values), ["the row"], [""])
        _show(run, progress.result_of(session.workspace(), ("row", run.id, *row.values()), work))


def _field(column: Any, label: str, key: str, value: Any) -> Any:
    st.session_state.setdefault(key, value)
    if column.categories:
        return st.selectbox(label, column.categories, key=key)
    step = 10.0 ** round(np.log10(column.scale / 3))
    # A value of None lets the field be emptied, which stands for a gap.
    return st.number_input(
        label, value=None, step=step, format="%.12g", key=key, placeholder="Empty"
    )


def _example(run: Run) -> dict[str, Any]:
    """The first test row. Without the data, or for its gaps, the usual value of each column."""
    dataset, row = dataset_if_here(run), {}
    split = dataset and (dataset.test or dataset.train)
    inputs = split.inputs[0] if split else np.zeros(run.weight.shape[1])
    starts = np.cumsum([len(column.means) for column in run.encoder.columns])
    for column, features in zip(run.encoder.columns, np.split(inputs, starts), strict=False):
        values = features * column.scale + column.means
        if column.categories:
            row[column.name] = column.categories[values.argmax()]
        else:  # undoing the standardisation leaves a speck of rounding error
            number = float(f"{values[0]:.{9 if features[0] else 4}g}")
            row[column.name] = number if abs(number) > 1e-9 * column.scale else 0.0
    return row


def _show(run: Run, answers: Answers) -> None:
    inputs, warning = answers.layer_inputs[0], markup.note(answers.warnings[0])
    if run.classes:
        odds = markup.odds(answers.probabilities[0], run.classes)
        browser.view("answer", odds + warning + sample_views.why(run, inputs, *answers.top_two))
    else:
        target = run.encoder.fields.get(run.encoder.target)
        name = f"Predicted {run.encoder.target}" + (
            f" ({target.unit})" if target and target.unit else ""
        )
        value = markup.figures({name: digits(answers.outputs[0, 0])})
        browser.view("answer", value + sample_views.why_number(run, inputs))
