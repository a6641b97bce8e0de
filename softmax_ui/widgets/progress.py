"""Background work from a page's side: its result if it is ready, and its progress if not."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar
from uuid import uuid4

import streamlit as st

from softmax_core.progress import Work
from softmax_ui.server.scheduler import Job
from softmax_ui.server.tab import RERUN, Feed, Parts
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup

T = TypeVar("T")


def follow(name: str, jobs: Sequence[Job], draw: Callable[[], Parts]) -> None:
    """Push what `draw` returns as the jobs progress. Once all are done, the page is run again."""
    rerun = {RERUN: uuid4().hex}  # new for each feed, as only changed parts are sent

    def parts() -> Parts:
        done = bool(jobs) and all(job.done for job in jobs)
        return draw() | (rerun if done else {})

    for job in jobs:
        job.watch(session.tab())
    session.tab().set_feed(name, Feed(parts))


def bar(job: Job, name: str = "progress") -> None:
    def draw() -> Parts:
        task, fraction = job.progress
        return {f"{name}-bar": markup.note(task) + markup.bar(fraction)}

    follow(name, [job], draw)
    browser.live_view(name, f"{name}-bar")


def result_of(workspace: Workspace, key: Hashable, make_work: Callable[[], Work[T]]) -> T:
    """Until there is a result, the page stops here, with a progress bar and a way to cancel."""
    job = workspace.compute(key, make_work)
    if not job.wait(0.3):
        bar(job)
        st.button("Cancel", on_click=job.cancel)
        st.stop()
    if job.result is None:
        st.error(plain(job.error)) if job.error else st.info("Cancelled.")
        st.button("Try again", on_click=workspace.forget, args=(key,))
        st.stop()
    return job.result
