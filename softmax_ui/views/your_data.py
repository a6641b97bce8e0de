"""Adding a data set: read the upload, show what was understood, and keep it."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from softmax_core.analysis.metrics import baseline
from softmax_core.data.dataset import Dataset
from softmax_core.data.splitting import MAX_CLASSES
from softmax_core.errors import LabError
from softmax_core.limits import Limits
from softmax_core.messages import count
from softmax_core.progress import Progress, Work
from softmax_core.settings import TEST_FRACTION
from softmax_core.storage.uploads import Upload
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import baseline_text, plain
from softmax_ui.widgets import browser, markup, progress, sample_views, save_export
from softmax_ui.widgets.markup import tag

TASKS = {"classify": "A class", "regress": "A number"}
PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_CLASSES = 5, 12, 20


def _result(workspace: Workspace, stage: str, key: tuple, make_work: Any) -> Any:
    """Tables are large, so only the newest result of each stage is held."""
    if (old := st.session_state.get(stage)) != (stage, *key):
        workspace.forget(old)
        st.session_state[stage] = (stage, *key)
    return progress.result_of(workspace, (stage, *key), make_work)


def understand(workspace: Workspace, file: Any) -> Dataset:
    """The controls for one upload, and the data set that they come to."""
    from softmax_core.data import own, tables

    def read() -> Work[tuple[tables.Table, str]]:
        yield Progress("Reading the table", 0.2)
        table = tables.read_table(file.getvalue(), file.name, workspace.limits)
        return table, tables.guess_target(table)

    def build() -> Work[Dataset]:
        yield Progress("Encoding the columns", 0.6)
        return own.from_table(table, file.name, target, task, fraction)

    if file.type.startswith("image/"):
        raise LabError(
            "That is a single picture. To train on pictures, zip them with a folder for each "
            "class. To have this one classified, use the Try it page."
        )
    row = st.container(horizontal=True, gap="medium")
    if not own.is_zip(file.name):
        table, guess = _result(workspace, "reading", (file.file_id,), read)
        names = list(table.frame.columns)
        help = "The column to predict from the others."
        target = row.selectbox("Target", names, names.index(guess), help=help, width=280)
        task = row.segmented_control(
            "It is",
            list(TASKS),
            default=tables.guess_task(table, target),
            format_func=TASKS.__getitem__,
            required=True,
            help="Classes go to softmax regression, and numbers to linear regression.",
            key=f"task-{file.file_id}-{names.index(target)}",
        )
    fraction = row.select_slider(
        TEST_FRACTION.label,
        TEST_FRACTION.stops,
        TEST_FRACTION.default,
        format_func="{:.0%}".format,
        help=TEST_FRACTION.help,
        width=220,
    )
    if own.is_zip(file.name):
        work = partial(own.from_images, file.getvalue(), file.name, fraction, workspace.limits)
        return _result(workspace, "building", (file.file_id, fraction), work)
    return _result(workspace, "building", (file.file_id, target, task, fraction), build)


def preview(workspace: Workspace, dataset: Dataset) -> None:
    train, classes = dataset.train, dataset.classes
    for warning in dataset.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    if st.button("Use this data", type="primary", icon=":material/play_arrow:"):
        workspace.add_dataset(dataset)
        for stage in ("reading", "building"):
            workspace.forget(st.session_state.pop(stage, None))
        use(Upload.of(dataset))

    sizes = {"Training samples": len(train), "Test samples": len(dataset.test)}
    sizes |= {"Classes": len(classes)} if classes else {}
    sizes |= {} if dataset.is_images else {"Features": len(dataset.columns)}
    notes = [*dataset.notes, *map(baseline_text, filter(None, [baseline(dataset)]))]
    if dataset.is_images:
        counts = np.bincount(train.targets, minlength=len(classes))
        shown = np.flatnonzero(counts)[:PREVIEW_CLASSES]
        examples = (sample_views.image(train, int(np.argmax(train.targets == k))) for k in shown)
        samples = markup.strip("", examples, (f"{classes[k]} ({counts[k]:,})" for k in shown))
    else:
        others = [name for name in train.originals if name != dataset.target]
        head = train.originals.head(PREVIEW_ROWS)[[dataset.target, *others][:PREVIEW_COLUMNS]]
        cells = {name: map(sample_views.cell, column) for name, column in head.items()}
        samples = markup.table({"Row ": head.index, **cells})
    figures = markup.figures({name: f"{n:,}" for name, n in sizes.items()})
    browser.view("preview", figures + tag("ul", *(tag("li", note) for note in notes)) + samples)


def use(upload: Upload) -> None:
    session.use_data(upload.name, classify=bool(upload.classes))
    st.switch_page("pages/train.py" if upload.classes else "pages/regression.py")


def limits_text(limits: Limits) -> str:
    from softmax_core.data.images.pictures import MAX_PIXELS

    return (
        f"The limits are {limits.cells:,} cells and {limits.features:,} encoded columns in a "
        f"table, {limits.images:,} pictures of up to {MAX_PIXELS / 1e6:g} megapixels in a zip, "
        f"and {MAX_CLASSES:,} classes."
    )


def kept(workspace: Workspace) -> None:
    uploads = {upload.name: upload for upload in workspace.uploads()}
    action, _, name = st.session_state.pop("data action", "").partition(" ")
    if name in uploads and action == "use":
        use(uploads[name])
    elif name in uploads:
        what = f"“{uploads[name].title}” will be gone. Its saved runs stay, and can still predict."
        save_export.confirm_deletion(what, partial(workspace.delete_dataset, name))
    if not uploads:
        return

    def actions(name: str) -> object:
        buttons = (tag("button.sl-link", v.title(), value=f"{v} {name}") for v in ("use", "delete"))
        return tag("span.sl-actions", *buttons)

    def predicts(upload: Upload) -> str:
        kind = f"{upload.classes:,} classes" if upload.classes else "a number"
        return f"{upload.target} ({kind})" if upload.target else kind

    columns: dict = {
        "Data set": (upload.title for upload in uploads.values()),
        "Predicts": map(predicts, uploads.values()),
        "Samples": (f"{upload.samples:,}" for upload in uploads.values()),
        "On disk": (f"{u.size / 1e6:.2f} MB" if u.size else "Not kept" for u in uploads.values()),
        "": map(actions, uploads),
    }
    st.subheader(f"{count(len(uploads), 'data set')} kept", anchor=False)
    browser.view(
        "kept", markup.table(columns), lambda v: st.session_state.update({"data action": v})
    )
