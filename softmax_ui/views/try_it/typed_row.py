"""Try a table's model on one row that is typed in."""

from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from softmax_core.formatting import digits
from softmax_core.messages import quoted
from softmax_core.prediction import Answers, answer_values
from softmax_core.training.run import Run
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.views.try_it.rows import MAX_FIELDS
from softmax_ui.widgets import browser, markup, progress, sample_views
from softmax_ui.widgets.model_picker import dataset_if_here

MAX_CHARACTERS = 100_000


def type_a_row(run: Run) -> None:
    """The fields start as a real row, since in an average one no column contributes anything."""
    import pandas as pd

    from softmax_core.data.tables.new_rows import doubts

    encoder = run.encoder
    columns, fields = [*encoder.texts, *encoder.dates, *encoder.columns], encoder.fields
    left, right = st.columns([2, 3], gap="large")
    row = st.session_state.setdefault(f"row of {run.fingerprint}", {})
    if not row:
        row |= _example(run)
    start = 0
    places: list[Any] = []  # that are still free on this line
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
        role, unit = (fields[column.name].role, fields[column.name].unit) if fields else ("", "")
        label = plain(column.name + (f" ({unit})" if unit and role == "number" else ""))
        places = places or ([left] if role == "text" else [*left.columns(2)])
        with places.pop(0):
            row[column.name] = _field(column, role, label, f"{run.fingerprint}-{i}", row)

    kinds = {c.name: "datetime64[s]" for c in encoder.dates}
    kinds |= {c.name: "float64" for c in encoder.columns if not c.categories}
    values = pd.DataFrame([row]).astype(kinds)
    found = [
        (column.name, doubt)
        for column in columns
        for doubt in doubts(values[column.name], column, fields.get(column.name))
        if doubt.found.any()
    ]
    with right:
        for name, doubt in found:
            st.warning(plain(f"{quoted(name)} {doubt.problem}."), icon=":material/warning:")
        work = partial(answer_values, run, values, ["the row"], [""])
        answers = progress.result_of(session.workspace(), ("row", run.id, *row.values()), work)
        _show(run, answers, any(doubt.is_far for _, doubt in found))


def _field(column: Any, role: str, label: str, key: str, row: dict[str, Any]) -> Any:
    """A value of None lets a field be emptied, which stands for a gap."""
    st.session_state.setdefault(key, row[column.name])
    if role == "text":
        return st.text_area(label, key=key)[:MAX_CHARACTERS]
    if role == "date":
        ends: dict = {"min_value": datetime(1700, 1, 1), "max_value": datetime(2200, 12, 31)}
        field = st.datetime_input if _has_hours(column) else st.date_input
        return field(label, value=None, format="YYYY-MM-DD", key=key, **ends)
    if column.categories:
        return st.selectbox(label, column.categories, key=key)
    step = 10.0 ** round(np.log10(column.scale / 3))
    return st.number_input(
        label, value=None, step=step, format="%.12g", key=key, placeholder="Empty"
    )


def _has_hours(column: Any) -> bool:
    return any(part.name == "hour" or any(x % 1 for x in part.span or ()) for part in column.parts)


def _example(run: Run) -> dict[str, Any]:
    """The first test row. Without the data, or for its gaps, the usual value of each column."""
    from softmax_core.data.tables.columns import with_features
    from softmax_core.data.tables.dates import from_serials

    dataset, row, encoder = dataset_if_here(run), {}, run.encoder
    split = dataset and (dataset.test or dataset.train)
    inputs = split.inputs[0] if split else np.zeros(run.weight.shape[1])
    for column, features in with_features(encoder.columns, inputs):
        values = features * column.scale + np.array(column.means)
        if column.categories:
            row[column.name] = column.categories[values.argmax()]
        else:  # undoing the standardisation leaves a speck of rounding error
            number = float(f"{values[0]:.{9 if features[0] else 4}g}")
            row[column.name] = number if abs(number) > 1e-9 * column.scale else 0.0
    cells = split.originals.iloc[0].dropna() if split and split.originals is not None else {}
    row |= {c.name: float(cells[c.name]) for c in encoder.columns if c.span and c.name in cells}
    for column in encoder.dates:
        last = from_serials(np.array(column.parts[0].span))[1].item()
        when = cells[column.name].to_pydatetime() if column.name in cells else last
        row[column.name] = when if _has_hours(column) else when.date()
    return row | {column.name: cells.get(column.name, "") for column in encoder.texts}


def _show(run: Run, answers: Answers, is_far: bool) -> None:
    inputs, warning = answers.layer_inputs[0], markup.note(answers.warnings[0])
    if not run.classes:
        target = run.encoder.fields.get(run.encoder.target)
        unit = f" ({target.unit})" if target and target.unit else ""
        value = markup.figures({f"Predicted {run.target}{unit}": digits(answers.outputs[0, 0])})
        browser.view("answer", value + sample_views.why_number(run, inputs))
        return
    odds = markup.odds(answers.probabilities[0], run.classes)
    if is_far:  # a linear model grows ever surer with distance, on no evidence
        odds = markup.figures({"Predicted": run.classes[answers.top_two[0]]})
        odds += markup.note("No probabilities are shown: this far out, they would mean nothing.")
    browser.view("answer", odds + warning + sample_views.why(run, inputs, *answers.top_two))
