"""The buttons that drive a run: Train, Pause or Resume, Step, Stop, and the Instant switch."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from softmax_core.settings import Setting
from softmax_core.training.live import WATCHABLE_SECONDS, LiveRun
from softmax_ui import keeping, session
from softmax_ui.choices import Choices
from softmax_ui.session import Bench

INSTANT = Setting("Instant", False, "Train at full speed, and again whenever a setting changes.")


def show(bench: Bench) -> bool:
    """Returns whether the run was busy as the buttons were drawn, and so must be polled."""
    mode = Choices("mode", {"instant": INSTANT})
    pace = 0.0 if mode["instant"] else WATCHABLE_SECONDS
    can_keep = bool(bench.dataset.preparation)  # the lesson's toy points are not worth saving

    def start(paused: bool = False, keep: bool = True) -> LiveRun:
        session.picked_run().reset()
        workspace, dataset, config = bench.workspace, bench.dataset, bench.config
        return workspace.train(dataset, config, seconds=pace, paused=paused, keep=keep and can_keep)

    def step() -> None:
        (bench.live if bench.live and bench.live.active else start(paused=True)).step()

    if mode["instant"]:
        _retrain_if_changed(bench, lambda: start(keep=False))
    else:
        st.session_state.pop("instant run", None)
    if (live := bench.live) and not live.done:
        if live.seconds and not pace:
            live.set_pace(0)
        # So that a command shows in this drawing of the page, not the next.
        live.settle(0.05) if live.paused or not live.active else live.await_start(0.05)
    busy = bool(live and live.busy)
    active, paused = bool(live and live.active), bool(live and live.active and live.paused)
    unchanged = bool(live and live.config == bench.config)

    with st.container(horizontal=True, vertical_alignment="center"):
        train_help = "Train a new model with these settings."
        _button("Train", "play_arrow", train_help, start, not (active and unchanged), "primary")
        if live and paused:
            _button("Resume", "resume", "Carry on from here.", live.resume, True)
        else:
            _button("Pause", "pause", "Hold the run where it is.", live and live.pause, active)
        _button("Step", "skip_next", "Learn from one more batch, then pause.", step, True)
        _button("Stop", "stop", "End the run, keeping the model.", live and live.stop, active)
        mode.control("instant")
        mode.publish()
        if can_keep and live and live.done and live.result and not busy:
            st.space("stretch")
            keeping.keep_button(bench.workspace, live.result)
            keeping.export_menu(live.result, bench.dataset)
    return busy


def _retrain_if_changed(bench: Bench, start: Callable[[], LiveRun]) -> None:
    """Only this tab's own changes count, or two tabs would restart each other's runs for ever."""
    wanted = (bench.dataset.name, bench.config)
    if st.session_state.get("instant run") != wanted:
        st.session_state["instant run"] = wanted
        if not bench.live or bench.live.config != bench.config:
            start()


def _button(
    label: str, icon: str, help: str, action: Any, enabled: bool, type: Any = "secondary"
) -> None:
    icon = f":material/{icon}:"
    st.button(label, icon=icon, help=help, on_click=action, disabled=not enabled, type=type)
