"""The controls for one upload, and the data set that they come to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import streamlit as st

from softmax_core.data.dataset import Dataset
from softmax_core.data.tables import Choices, Schema, Table, pixel_rows, propose_schema
from softmax_core.data.tables.dates import ORDERS
from softmax_core.data.tables.schema import Role
from softmax_core.data.user_data import Source, from_images, from_table
from softmax_core.errors import LabError
from softmax_core.progress import Progress, Work
from softmax_core.settings import TEST_FRACTION
from softmax_core.storage.uploads import Upload
from softmax_core.storage.work_file import is_work
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.views.your_data import kept, preview, schema_table
from softmax_ui.widgets import progress

TASKS = {"classify": "A class", "regress": "A number"}


@dataclass
class Draft:
    """An upload and what the visitor has chosen for it, until it is used or replaced."""

    file_id: str
    is_pictures: bool
    choices: Choices = field(default_factory=Choices)
    sheets: tuple[str, ...] = ()
    edits: int = 0  # part of every key, so that the controls show the new choices
    jobs: dict[str, tuple] = field(default_factory=dict)

    def choose(self, **changes: Any) -> None:
        self.choices, self.edits = replace(self.choices, **changes), self.edits + 1

    def start_over(self, **kept: Any) -> None:
        """Another sheet or header means other columns."""
        self.choices = Choices(sheet=self.choices.sheet)
        self.choose(**kept)

    def set_role(self, name: str, role: Role, target: str) -> None:
        roles = {target: "target", **self.choices.roles} if role != "target" else self.choices.roles
        single = role if role in ("target", "group") else None
        roles = {other: each for other, each in roles.items() if each != single}
        task = None if "target" in (role, roles.get(name)) else self.choices.task
        units = {other: each for other, each in self.choices.units.items() if other != name}
        self.choose(roles=roles | {name: role}, task=task, units=units)

    def result(self, workspace: Workspace, task: str, key: tuple, work: Callable[[], Work]) -> Any:
        """Tables are large, so only the newest result of each task is held."""
        key = (task, self.file_id, *key)
        if self.jobs.setdefault(task, key) != key:
            workspace.forget(self.jobs[task])
            self.jobs[task] = key
        return progress.result_of(workspace, key, work)

    def step(self, workspace: Workspace, task: str, key: tuple, compute: Callable[[], Any]) -> Any:
        def work() -> Work[Any]:
            yield Progress(task, len(self.jobs) / 4)
            return compute()

        return self.result(workspace, task, key, work)

    def forget(self, workspace: Workspace) -> None:
        for key in self.jobs.values():
            workspace.forget(key)


def show(workspace: Workspace, file: Any) -> None:
    if file.type.startswith("image/"):
        raise LabError(
            "That is a single picture. To train on pictures, zip them with a folder for each "
            "class. To have this one classified, use the Try it page."
        )
    if file.name.endswith(".safetensors") or is_work(file.getvalue()):
        raise LabError("That is a model, or saved work. Open it on Compare, with “Open a file”.")
    source, draft = Source(file.name, file.getvalue()), st.session_state.get("draft")
    if draft is None or draft.file_id != file.file_id:
        if draft:
            draft.forget(workspace)
        draft = st.session_state["draft"] = Draft(file.file_id, source.is_pictures)
    row = st.container(horizontal=True, gap="medium", vertical_alignment="bottom")
    summary, columns = st.container(), st.container()
    if draft.is_pictures:
        fraction, test, test_id = _split_controls(row)
        work = partial(from_images, source, fraction, test, workspace.limits)
        with summary:
            dataset = draft.result(workspace, "Reading pictures", (fraction, test_id), work)
    else:
        with summary:
            table, schema, is_pixels = _table_controls(workspace, draft, source, row)
        fraction, test, test_id = _split_controls(row)
        if not is_pixels:  # before the encoding, which a change here may be needed for
            with columns:
                schema_table.show(table, schema, draft.edits, partial(_edit, draft, schema))
        with summary:
            build = partial(from_table, table, file.name, schema, fraction, test)
            key = (draft.edits, fraction, test_id)
            dataset = draft.step(workspace, "Encoding the columns", key, build)
    with summary:
        _actions(workspace, draft, dataset)
        preview.show(dataset)


def _table_controls(
    workspace: Workspace, draft: Draft, source: Source, row: Any
) -> tuple[Table, Schema, bool]:
    choices, state = draft.choices, st.session_state

    def wired(name: str, change: Callable[[Any], None]) -> dict[str, Any]:
        key = f"{name}-{draft.file_id}-{draft.edits}"
        return {"key": key, "on_change": lambda: change(state[key])}

    def choose_sheet(current: str | None) -> None:
        if len(draft.sheets) > 1:
            at = draft.sheets.index(current) if current in draft.sheets else 0
            options = wired("sheet", lambda sheet: draft.start_over(sheet=sheet))
            row.selectbox("Sheet", draft.sheets, at, help="The one to read.", width=180, **options)

    def read() -> tuple[Table, bool]:
        table = source.table(workspace.limits, choices)
        return table, pixel_rows(table) is not None

    if choices.sheet:  # before the reading, so that an empty sheet is no dead end
        choose_sheet(choices.sheet)
    reset = st.empty()
    if choices not in (Choices(), Choices(sheet=choices.sheet)):
        reset.button("Undo my changes", on_click=draft.start_over)
    key = (choices.sheet, choices.header)
    table, is_pixels = draft.step(workspace, "Reading the table", key, read)
    draft.sheets = table.sheets
    if not choices.sheet:
        choose_sheet(table.sheet)
    propose = partial(propose_schema, table, choices)
    schema = draft.step(workspace, "Looking at the columns", (draft.edits,), propose)
    reset.empty()

    names, target = list(table.columns), schema.target.name
    row.selectbox(
        "Target",
        names,
        names.index(target),
        help="The column to predict from the others.",
        width=240,
        **wired("target", lambda name: draft.set_role(name, "target", target)),
    )
    row.segmented_control(
        "It is",
        list(TASKS),
        default=schema.task,
        format_func=TASKS.__getitem__,
        required=True,
        help="Classes go to softmax regression, and numbers to linear regression.",
        **wired("task", lambda task: draft.choose(task=task)),
    )
    row.checkbox(
        "Header",
        schema.header,
        help="Whether a row at the top names the columns.",
        **wired("header", lambda header: draft.start_over(header=header)),
    )
    return table, schema, is_pixels


def _split_controls(row: Any) -> tuple[float, Source | None, str]:
    """The test share, or else a test file and its id."""
    place = row.container(width=200)
    file = row.popover("Test file").file_uploader(
        "Score on this file, and train on all of the first",
        max_upload_size=session.upload_megabytes(),
        help="It needs the same columns or class folders, with the true answers.",
        key=f"test-file-{st.session_state['draft'].file_id}",
    )
    fraction = place.select_slider(
        TEST_FRACTION.label,
        TEST_FRACTION.stops,
        TEST_FRACTION.default,
        format_func="{:.0%}".format,
        help=TEST_FRACTION.help,
        disabled=file is not None,
    )
    if file is None:
        return fraction, None, ""
    st.caption(plain(f"The test split is {file.name}."))
    return fraction, Source(file.name, file.getvalue()), file.file_id


def _edit(draft: Draft, schema: Schema, name: str, what: str, value: Any) -> None:
    if what == "role":
        draft.set_role(name, value, schema.target.name)
    elif what == "units" and not value and draft.choices.units.get(name) in ORDERS:
        draft.set_role(name, "date", schema.target.name)
    else:
        draft.choose(**{what: {**getattr(draft.choices, what), name: value}})


def _actions(workspace: Workspace, draft: Draft, dataset: Dataset) -> None:
    for warning in dataset.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    with st.container(horizontal=True):
        if st.button("Use this data", type="primary", icon=":material/play_arrow:"):
            workspace.add_dataset(dataset)
            draft.forget(workspace)
            kept.use(Upload.of(dataset))
        for i, name in enumerate(dataset.leaks[:5]):
            leave_out = partial(draft.set_role, name, "left out", dataset.target)
            st.button(plain(f"Leave out “{name}”"), key=f"leak-{i}", on_click=leave_out)
