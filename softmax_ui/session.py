"""Where a page starts: the visitor's workspace, data set and settings."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from softmax_core.data.builtin import FULL, SAMPLE, TITLES
from softmax_core.data.dataset import Dataset
from softmax_core.data.synthetic import SYNTHETIC, TRUTH_SETTINGS, Truth, synthetic_regression
from softmax_core.errors import LabError
from softmax_core.settings import SETTINGS, Setting, TrainConfig
from softmax_core.training.live import LiveRun
from softmax_core.training.plan import resolve
from softmax_core.workspace import Workspace
from softmax_ui import downloads
from softmax_ui.choices import Choices
from softmax_ui.server import services


@dataclass(frozen=True)
class Bench:
    """What a page works with."""

    workspace: Workspace
    dataset: Dataset
    choices: Choices
    config: TrainConfig  # the choices, resolved for the data set

    @property
    def live(self) -> LiveRun | None:
        return self.workspace.live.get(self.dataset.name)


def workspace() -> Workspace:
    return services().workspace


def open_bench() -> Bench:
    """Stops the page, saying why, if the data set that was asked for is not here yet."""
    data = Setting("Data set", FULL, "The samples to learn from.", choices=tuple(TITLES))
    choices = Choices("settings", {"data": data, **SETTINGS})
    library = services().library
    if "data" not in choices.chosen:
        choices.chosen["data"] = FULL if library.get(FULL) else SAMPLE
    dataset = library.get(choices["data"])
    if dataset is None:
        choices.publish()
        downloads.waiting_room(choices)
        st.stop()
    return bench_for(dataset, choices)


def open_regression_bench() -> tuple[Bench, np.ndarray]:
    """The regression page's own data and settings, and the parameters that made the data."""
    data = Setting("Data set", SYNTHETIC, "The samples to learn from.", choices=(SYNTHETIC,))
    choices = Choices("regression", {"data": data, **TRUTH_SETTINGS, **SETTINGS})
    choices.chosen.setdefault("data", SYNTHETIC)
    truth = Truth(**{name: choices[name] for name in TRUTH_SETTINGS})
    if getattr(st.session_state.get("synthetic"), "name", None) != truth.name:
        st.session_state["synthetic"] = synthetic_regression(truth)
    return bench_for(st.session_state["synthetic"], choices), truth.parameters


def bench_for(dataset: Dataset, choices: Choices) -> Bench:
    def resolved() -> TrainConfig:
        chosen = {name: value for name, value in choices.chosen.items() if name in SETTINGS}
        return resolve(TrainConfig(**chosen), dataset)

    try:
        config = resolved()
    except LabError as error:  # each value is sound, but the engine or device cannot do the rest
        choices.set(engine=None, device=None)
        choices.notices.append(f"{error} That has been done for you.")
        config = resolved()
    with st.container():  # always there, so that a notice does not remount the charts below it
        choices.publish()
    return Bench(workspace(), dataset, choices, config)
