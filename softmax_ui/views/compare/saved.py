"""The list of runs: tick some to compare, open one, rename it, keep it or delete it."""

from datetime import datetime
from functools import partial

import streamlit as st
from markupsafe import Markup

from softmax_core.errors import LabError
from softmax_core.messages import count
from softmax_core.settings import Setting
from softmax_core.storage import model_file
from softmax_core.storage.runs import MAX_NAME, Entry
from softmax_core.training.run import Run
from softmax_ui.charts.colours import PALETTE
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.state.url_state import UrlState
from softmax_ui.text import plain
from softmax_ui.views.compare import overlay
from softmax_ui.views.gallery.filters import open_gallery
from softmax_ui.widgets import browser, markup, save_export, whole_work
from softmax_ui.widgets.markup import tag

PAGE_SIZE = 6
SETTINGS = {
    "runs": Setting("Runs", "", "The runs to compare."),
    "page": Setting("Page", 1, "Which page of the list to show.", (1, 1_000_000)),
}


def show() -> None:
    workspace, choices = session.workspace(), UrlState("compare", SETTINGS)
    action, _, target = st.session_state.pop("run action", "").partition(" ")
    ticked = [id for id in choices["runs"].split(",") if id][-len(PALETTE) :]
    if action == "tick":
        ticked = [id for id in ticked if id != target] if target in ticked else [*ticked, target]
    elif action and (run := workspace.runs.find(target)):
        if action == "keep":
            save_export.keep(workspace, run)
        elif action == "open":
            session.picked_run().set(run=run.id)
            if run.classes:
                open_gallery()
            if dataset := session.dataset_if_here(run):
                session.show_run(run, dataset)
            st.switch_page("pages/regression.py" if dataset else "pages/try_it.py")
        elif entry := workspace.runs.entry(run.id):
            _rename(workspace, entry) if action == "rename" else _delete(run, entry)
    runs = [run for id in ticked[-len(PALETTE) :] if (run := workspace.runs.find(id))]
    choices.set(runs=",".join(run.id for run in runs) or None)

    with st.container():
        whole_work.show_opening()
    with st.container(key="run-list"):
        _list(workspace, choices, [run.id for run in runs])
        st.caption(f"{whole_work.how_long()} {whole_work.size_note(workspace)}")
        choices.publish()
        save_export.save_trouble(workspace, target)
    if runs:
        overlay.show(workspace, runs)


def _list(workspace: Workspace, choices: UrlState, ticked: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        search = st.text_input(
            "Search",
            placeholder="Search names and data sets",
            on_change=partial(choices.set, page=None),
            label_visibility="collapsed",
            max_chars=MAX_NAME,
            width=260,
        )
        total = workspace.runs.count(search)
        page = choices.pager(total, PAGE_SIZE, count(total, "run"))
        st.space("stretch")
        whole_work.download_button(workspace)
        with st.popover("Open a file", icon=":material/upload:"):
            _importer(workspace)
    entries = workspace.runs.entries(search, PAGE_SIZE, page.start)
    if not entries:
        st.info("No run has that in its name." if search else "Runs that you train are saved here.")
        st.page_link("pages/train.py", label="Train a model", icon=":material/play_arrow:")
        return

    def tick(entry: Entry) -> Markup:
        state = str(entry.id in ticked).lower()
        return tag(
            "button.sl-tick",
            entry.name,
            value=f"tick {entry.id}",
            role="checkbox",
            aria_checked=state,
        )

    def actions(entry: Entry) -> Markup:
        verbs = ("open", "rename", "delete") if entry.kept else ("open", "keep", "delete")
        buttons = (
            tag("button.sl-link", verb.title(), value=f"{verb} {entry.id}") for verb in verbs
        )
        return tag("span.sl-actions", *buttons)

    columns: dict = {
        "Tick runs to compare them": map(tick, entries),
        "Data": (entry.title for entry in entries),
        "Test score (95% interval)": map(overlay.score, entries),
        "Status": (entry.status.title() for entry in entries),
        "When": map(_when, entries),
        "": map(actions, entries),
    }
    browser.view(
        "runs", markup.table(columns), lambda v: st.session_state.update({"run action": v})
    )


def _when(entry: Entry) -> Markup | str:
    if not entry.saved:
        return tag("b", "Unsaved")
    return (
        f"{'Saved' if entry.kept else 'Recent'}, {datetime.fromtimestamp(entry.saved):%d %b %H:%M}"
    )


def _importer(workspace: Workspace) -> None:
    def add() -> None:
        if (file := st.session_state["model file"]) and file.getvalue().startswith(b"PK\x03\x04"):
            whole_work.start_opening(workspace, file)
        elif file and file.size > model_file.MAX_BYTES:  # the uploader's own limit is a zip's
            limit = f"{model_file.MAX_BYTES / 1e6:,.0f} MB"
            st.session_state["import error"] = f"{file.name} is over a model's limit of {limit}."
        elif file:
            try:
                run = model_file.read_model(file.getvalue(), file.name)
            except LabError as error:
                st.session_state["import error"] = str(error)
            else:
                workspace.runs.add(run, keep=True, name=file.name.removesuffix(".safetensors"))
                st.session_state["run action"] = f"open {run.id}"

    st.file_uploader(
        "A model, or a zip from Download all",
        key="model file",
        on_change=add,
        help="A model is a .safetensors file from Export or `softmax-lab train --out`.",
        max_upload_size=session.upload_megabytes(),
    )
    st.caption("Tables and pictures go on the Your data page.")
    if error := st.session_state.pop("import error", ""):
        st.error(plain(error))


@st.dialog("Rename this run")
def _rename(workspace: Workspace, entry: Entry) -> None:
    with st.form("rename", border=False):
        name = st.text_input("Name", entry.name, max_chars=MAX_NAME)
        if st.form_submit_button("Save name", type="primary"):
            save_export.attempt(lambda: workspace.runs.rename(entry.id, name))


def _delete(run: Run, entry: Entry) -> None:
    what = f"The run “{entry.name}” will be gone for good."
    save_export.confirm_deletion(what, partial(session.delete_run, run))
