"""How long a visitor's work is kept, and the controls that take it elsewhere."""

import re
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st

from softmax_core.messages import count, quoted
from softmax_ui.server import environment
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets import progress

FILE_STEM = "softmax-lab-work"
MAX_LISTED = 5


def warn_guest() -> None:
    if session.is_guest():
        st.warning(
            "**Your work ends when you reload, close this tab or go offline**, as your browser or "
            "this site drops the lab's cookie. To keep it, use **Download all** on Compare.",
            icon=":material/save:",
        )


def how_long() -> str:
    if session.is_owner():
        return "Saved runs and data sets stay until you delete them."
    if session.is_guest():
        return "Your runs and data sets last as long as this tab stays connected."
    days = count(environment.kept_days(), "day")
    return (
        f"Saved runs and data sets are kept, for this browser, until {days} after your last visit."
    )


def download_button(workspace: Workspace) -> None:
    def build() -> bytes:
        from softmax_ui.server.whole_work import take_out

        return take_out(workspace)

    st.download_button(
        "Download all",
        build,
        f"{FILE_STEM}.zip",
        help="All your runs and data sets as one file, to hand in or to open elsewhere.",
        on_click="ignore",
        icon=":material/download:",
        disabled=not (workspace.runs.count() or workspace.uploads()),
    )


def size_note(workspace: Workspace) -> str:
    megabytes = (workspace.runs.nbytes + sum(each.size for each in workspace.uploads())) / 2**20
    if megabytes <= (limit := session.upload_megabytes() or st.get_option("server.maxUploadSize")):
        return ""
    return f"Your work is about {megabytes:,.0f} MB, and this lab opens files of up to {limit} MB."


def author_prefix(file_name: str) -> str:
    """A file that was renamed to be handed in says whose runs these are. "(1)" is a browser's."""
    author = re.sub(rf"{FILE_STEM}( ?\(\d+\)|-\d\b)?", "", PurePath(file_name).stem).strip(" _-")
    return author and f"{author[:30]}: "


def start_opening(workspace: Workspace, file: Any) -> None:
    from softmax_ui.server.whole_work import bring_in

    work = partial(bring_in, workspace, file.getvalue(), file.name, author_prefix(file.name))
    st.session_state["opening work"] = workspace.compute(("work", file.file_id), work)


def show_opening() -> None:
    """The progress of `start_opening`, and then what came of it."""
    if not (job := st.session_state.get("opening work")):
        return
    if not job.wait(0.5):
        progress.bar(job)
        st.button("Cancel", on_click=job.cancel)
        return
    del st.session_state["opening work"]
    if not (opened := job.result):
        st.error(plain(job.error)) if job.error else st.info("Cancelled. What was opened stays.")
        return
    found = f"Opened {count(opened.runs, 'run')} and {count(opened.datasets, 'data set')}."
    st.success(found + f" Already here, and so not added: {opened.known:,}." * bool(opened.known))
    if opened.left_out:
        named = ((quoted(name), why) for name, why in opened.left_out[:MAX_LISTED])
        lines = [why if name in why else f"{name}: {why}" for name, why in named]
        st.warning("  \n".join([f"{len(opened.left_out):,} left out.", *map(plain, lines)]))
