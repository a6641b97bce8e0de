"""Try a model on a file of new rows."""

from typing import Any

import streamlit as st
from markupsafe import Markup

from softmax_core.formatting import digits
from softmax_core.messages import count, listed
from softmax_core.prediction import Answers, NewTable, answers_csv
from softmax_core.progress import Progress, Work
from softmax_core.training.run import Run
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup, progress
from softmax_ui.widgets.markup import tag

MAX_FIELDS, PREVIEW_ROWS = 30, 12
MAX_DOWNLOAD_CELLS = 20_000_000  # a download is built in memory


def from_file(run: Run) -> None:
    help = "Columns are matched by name, and any others are passed through."
    file = st.file_uploader(
        "A table of new rows", max_upload_size=session.upload_megabytes(), help=help
    )
    if file is None:
        names = [column.name for column in run.encoder.inputs] if run.encoder else ["784 pixels"]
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
        columns["Confidence"] = [
            "Unknown" if "extrapolated" in each else markup.share(each["confidence"])
            for each in records
        ]
    else:
        columns["Predicted"] = [digits(each["value"]) for each in records]
    if any("warning" in each for each in records):
        texts = (f"⚠ {each['warning']}" if "warning" in each else "" for each in records)
        columns[""] = [tag("div.sl-note", text, style="text-align:left") for text in texts]
    return markup.table(columns)
