"""Background work from a page's side: its result if it is ready, and its progress if not."""

import itertools
from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

import streamlit as st

from softmax_core.progress import Work
from softmax_ui.server.app_server import services
from softmax_ui.server.scheduler import Job
from softmax_ui.server.workspace import Workspace
from softmax_ui.text import plain

T = TypeVar("T")
POLL_COST = 0.03  # seconds between polls for each busy visitor, or they would starve the training
SELDOM = 0.4  # seconds between polls that have little to show: each one slows the work down


def poll(draw: Callable[[], None], busy: bool, ended: Callable[[], bool], every: float) -> None:
    """Draw now and, if `busy`, again and again. Once the work has ended, redraw the whole page."""

    def poll_interval() -> float:
        return max(every, min(POLL_COST * services().expected_pollers, 1.0))

    interval = poll_interval()
    polls = itertools.count()  # number 0 is part of drawing the whole page, which must finish

    @st.fragment(run_every=interval if busy else None)
    def part() -> None:
        if next(polls) and busy and (ended() or not 0.4 < poll_interval() / interval < 2.5):
            st.rerun()
        draw()

    part()


def poll_seldom(draw: Callable[[], None], busy: bool, wait: Callable[[float], bool]) -> None:
    """`wait(seconds)` is true as soon as the work ends, so that rare polls are not late for it."""
    poll(draw, busy, lambda: wait(0.9 * SELDOM), SELDOM)


def bar(job: Job, every: float = 0.5) -> None:
    """A progress bar beside other things, whose own polls it must not hold up."""
    poll(partial(_progress_bar, job), True, lambda: job.done, every)


def blocking_bar(job: Job) -> None:
    """A progress bar on a page that can do nothing until the job is done."""
    poll_seldom(partial(_progress_bar, job), True, job.wait)


def _progress_bar(job: Job) -> None:
    st.progress(job.progress.fraction, plain(job.progress.task))


def result_of(workspace: Workspace, key: Hashable, make_work: Callable[[], Work[T]]) -> T:
    """Until there is a result, the page stops here, with a progress bar and a way to cancel."""
    job = workspace.compute(key, make_work)
    if not job.wait(0.3):
        blocking_bar(job)
        st.button("Cancel", on_click=job.cancel)
        st.stop()
    if job.result is None:
        st.error(plain(job.error)) if job.error else st.info("Cancelled.")
        st.button("Try again", on_click=workspace.forget, args=(key,))
        st.stop()
    return job.result
