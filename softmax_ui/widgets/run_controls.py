"""The buttons that drive a run: Train, Pause or Resume, Step, Stop, and the Instant switch."""

from typing import Any

import streamlit as st

from softmax_core.settings import Setting
from softmax_ui.server.live_run import WATCHABLE_SECONDS, LiveRun
from softmax_ui.state import session
from softmax_ui.state.session import PageContext
from softmax_ui.state.url_state import UrlState
from softmax_ui.widgets import save_export

INSTANT = Setting("Instant", False, "Train at full speed, and again whenever a setting changes.")


class RunControls:
    """The constructor starts the run that Instant mode asks for. Draw `buttons` later."""

    def __init__(self, context: PageContext) -> None:
        self.context, self.mode = context, UrlState("mode", {"instant": INSTANT})
        self.pace = 0.0 if self.mode["instant"] else WATCHABLE_SECONDS
        self.can_keep = bool(
            context.dataset.preparation
        )  # the lesson's toy points are not worth it
        if self.mode["instant"]:
            self._retrain_if_changed()
        else:
            st.session_state.pop("instant run", None)
        self.live = live = context.live
        if live and not live.done:
            if live.seconds and not self.pace:
                live.set_pace(0)
            live.await_news(0.05)  # so that a command shows in this drawing of the page
        self.busy = bool(live and live.busy)  # and so must be polled

    def buttons(self) -> None:
        context, live = self.context, self.live
        active, paused = bool(live and live.active), bool(live and live.active and live.paused)
        under_way = active and live is not None and live.config == context.config
        train_help = "Train a new model with these settings."
        _button("Train", "play_arrow", train_help, self._start, not under_way, "primary")
        if live and paused:
            _button("Resume", "resume", "Carry on from here.", live.resume, True)
        else:
            _button("Pause", "pause", "Hold the run where it is.", live and live.pause, active)
        _button("Step", "skip_next", "Learn from one more batch, then pause.", self._step, True)
        _button("Stop", "stop", "End the run, keeping the model.", live and live.stop, active)
        self.mode.control("instant")
        self.mode.publish()
        if self.can_keep and live and live.done and live.result and not self.busy:
            st.space("stretch")
            save_export.keep_button(context.workspace, live.result)
            save_export.export_menu(live.result, context.dataset)

    def _start(self, paused: bool = False, keep: bool = True) -> LiveRun:
        session.picked_run().reset()
        context, keep = self.context, keep and self.can_keep
        return context.workspace.train(
            context.dataset, context.config, seconds=self.pace, paused=paused, keep=keep
        )

    def _step(self) -> None:
        live = self.context.live
        (live if live and live.active else self._start(paused=True)).step()

    def _retrain_if_changed(self) -> None:
        """Only this tab's changes count, or two tabs would restart each other's runs for ever."""
        context = self.context
        wanted = (context.dataset.name, context.config)
        if st.session_state.get("instant run") != wanted:
            st.session_state["instant run"] = wanted
            if not context.live or context.live.config != context.config:
                self._start(keep=False)


def _button(
    label: str, icon: str, help: str, action: Any, enabled: bool, type: Any = "secondary"
) -> None:
    icon = f":material/{icon}:"
    st.button(label, icon=icon, help=help, on_click=action, disabled=not enabled, type=type)
