"""The part of a page that moves while a model trains. Its feed is pushed, so it needs no reruns."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from uuid import uuid4

import streamlit as st

from softmax_core.errors import LabError
from softmax_core.training.run import Run
from softmax_ui.server.live_run import State
from softmax_ui.server.tab import QUERY, RERUN, Feed, Parts
from softmax_ui.state import session
from softmax_ui.state.run_controls import RunControls
from softmax_ui.state.session import PageContext
from softmax_ui.state.url_state import write_url
from softmax_ui.widgets import browser, run_status, save_export

CHARTS_FIRST = 0.12  # seconds for which a new run's charts may hold up the rest of the page


class Moment(NamedTuple):
    """What a page's figures are drawn from."""

    run: Run | None
    ghosts: list[Run]
    epoch: float | None  # where on a curve the visitor is pointing, if anywhere

    @property
    def then(self) -> Run | None:
        """The run with its weights as they were at the snapshot nearest to that epoch."""
        if self.run is None or (epoch := self.epoch) is None:
            return self.run
        gaps = [abs(snapshot.epoch - epoch) for snapshot in self.run.snapshots]
        return replace(self.run, snapshots=self.run.snapshots[: gaps.index(min(gaps)) + 1])


class LivePanel:
    """The buttons and the status. `charts` and `view` place the parts that `draw` returns.

    `draw` runs outside the script, and may not call Streamlit.
    """

    def __init__(self, context: PageContext, draw: Callable[[Moment], Parts]) -> None:
        self._context, self._draw, self._name = context, draw, context.choices.group
        self._controls = RunControls(context, session.mode()["instant"])
        self._epoch: float | None = None
        self._rerun_token = ""
        self._has_figures = self._name in context.tab.feeds
        self._error, before = "", context.shown.live
        self._controls.on_page_run()
        if live := context.shown.live:
            live.watch(context.tab)
        context.tab.charts_drawn.clear()
        context.tab.set_feed(self._name, Feed(self._parts, self._on_command))
        if live is not before and self._has_figures and context.tab.listener:
            context.tab.charts_drawn.wait(CHARTS_FIRST)
        write_url(context.query())

        with st.container(horizontal=True, vertical_alignment="center", key="run-controls"):
            self.view("buttons", width="content")
            session.mode().control("instant")
            if context.dataset.preparation:  # the lesson's toy points are not worth keeping
                st.space("stretch")
                self.view("keep", width="content")
                save_export.export_menu(context.shown.ended_run, context.dataset)
        self.view("status")

    def charts(self, key: str, height: int) -> None:
        browser.live_charts(self._name, key, height)

    def view(
        self, key: str, on_click: Callable[[str], None] | None = None, width: str = "stretch"
    ) -> None:
        browser.live_view(self._name, key, on_click, width)

    def _parts(self) -> Parts:
        context, shown = self._context, self._context.shown
        ghosts, live = shown.ghosts(context.dataset), shown.live
        parts = {
            "buttons": run_status.buttons(self._controls),
            "keep": run_status.keep(self._controls),
            "status": run_status.status(self._controls, self._error),
            QUERY: context.query(),
        }
        # Drawing empty charts for the moment before the first steps would only delay those.
        starting = live and shown.state is State.PREPARING and not live.progress.fraction
        if not (starting and self._has_figures):
            parts["ghosts"] = run_status.ghosts(ghosts, shown.name or context.config)
            parts |= self._draw(Moment(shown.run, ghosts, self._epoch))
            self._has_figures = True
        return parts | ({RERUN: self._rerun_token} if self._rerun_token else {})

    def _on_command(self, command: str) -> None:
        verb, _, value = command.partition(" ")
        sliders = dict(self._context.choices.chosen)
        if verb == "point":
            self._epoch = float(value) if value.replace(".", "", 1).isdecimal() else None
        elif verb == "ghost":
            for run in (
                run for run in self._context.shown.ghosts(self._context.dataset) if run.id == value
            ):
                self._controls.bring_back(run)
        elif action := self._controls.commands().get(verb):
            try:
                self._error = ""
                action()
            except LabError as error:
                self._error = str(error)
        if self._context.choices.chosen != sliders:
            self._rerun_token = uuid4().hex
