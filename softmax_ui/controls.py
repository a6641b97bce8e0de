"""The training controls: settings on one side, and the buttons that drive a run."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import streamlit as st

from softmax_core.data.builtin import TITLES
from softmax_core.settings import SETTINGS, Setting
from softmax_core.training.live import WATCHABLE_SECONDS, LiveRun
from softmax_ui import downloads
from softmax_ui.choices import Choices
from softmax_ui.session import Bench

MAIN = ("lr", "epochs", "batch_size")
INSTANT = Setting("Instant", False, "Train at full speed, and again whenever a setting changes.")


def data_picker(bench: Bench) -> None:
    dataset = bench.dataset
    bench.choices.control("data", format_func=TITLES.get)
    st.caption(f"{len(dataset.train):,} training and {len(dataset.test):,} test images")
    with st.container():
        downloads.sample_notice(bench.choices)


def presets(bench: Bench, recipes: Mapping[str, Mapping[str, Any]]) -> None:
    """The one that matches the settings is lit, however they came about."""
    current, key = asdict(bench.config).items(), f"{bench.choices.group}-preset"
    st.session_state[key] = next((n for n, r in recipes.items() if r.items() <= current), None)
    st.segmented_control(
        "Recipe",
        list(recipes),
        format_func=str.capitalize,
        key=key,
        on_change=lambda: bench.choices.set(**recipes.get(st.session_state[key], {})),
        help="Ready-made settings to start from.",
        width="stretch",
    )


def slider(bench: Bench, name: str) -> None:
    stops = SETTINGS[name].stops
    if name == "batch_size":
        whole = len(bench.dataset.train)
        stops = (*(stop for stop in stops if stop < whole), whole)
    bench.choices.control(name, getattr(bench.config, name), stops, disabled=_unused(bench, name))


def advanced(bench: Bench) -> None:
    with st.expander("Advanced"):
        for name in [name for name in SETTINGS if name not in MAIN]:
            # "auto" must stay on show, not the engine that it came to.
            value = bench.choices[name] if name == "engine" else getattr(bench.config, name)
            bench.choices.control(name, value, disabled=_unused(bench, name))


def _unused(bench: Bench, name: str) -> bool:
    ignored = {"adam": ("momentum",), "exact": (*MAIN, "momentum", "schedule", "order")}
    return name in ignored.get(bench.config.optimizer, ())


def transport(bench: Bench) -> None:
    """Train, Pause or Resume, Step, Stop, and the Instant switch."""
    mode = Choices("mode", {"instant": INSTANT})
    pace = 0.0 if mode["instant"] else WATCHABLE_SECONDS

    def start(paused: bool = False) -> LiveRun:
        return bench.workspace.train(bench.dataset, bench.config, seconds=pace, paused=paused)

    def step() -> None:
        (bench.live if bench.live and bench.live.active else start(paused=True)).step()

    if mode["instant"]:
        _retrain_if_changed(bench, start)
    else:
        st.session_state.pop("instant run", None)
    if (live := bench.live) and not live.done:
        if live.seconds and not pace:
            live.set_pace(0)
        live.settle(0.04)  # so that a command shows in this drawing of the page, not the next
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
