"""Where a page starts: the visitor's workspace, data set and settings."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from softmax_core.data.builtin.mnist import FULL, SAMPLE, TITLES
from softmax_core.data.builtin.synthetic import (
    SYNTHETIC,
    TRUTH_SETTINGS,
    Truth,
    is_synthetic,
    synthetic_regression,
)
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.settings import SETTINGS, Setting, TrainConfig
from softmax_core.storage.uploads import is_upload
from softmax_core.training.plan import resolve
from softmax_ui.server.app_server import services
from softmax_ui.server.guard import OWNER, SHARED_UPLOAD_MB, VISITOR_HEADER
from softmax_ui.server.live_run import LiveRun
from softmax_ui.server.workspace import Workspace
from softmax_ui.state.url_state import UrlState

RUN = Setting("Model", "", "The run to look at: the latest on this data set, or a saved one.")


class NotDownloaded(Exception):
    """The data set of these settings is not here yet, so its download is shown instead."""


@dataclass(frozen=True)
class PageContext:
    """What a page works with."""

    workspace: Workspace
    dataset: Dataset
    choices: UrlState
    config: TrainConfig  # the choices, resolved for the data set

    @property
    def live(self) -> LiveRun | None:
        return self.workspace.live.get(self.dataset.name)


def _visitor() -> str:
    if visitor := st.context.headers.get(VISITOR_HEADER):
        return visitor
    raise LabError("This page was opened without the app. Start it with `streamlit run app.py`.")


def workspace() -> Workspace:
    return services().owner if _visitor() == OWNER else services().visitors.workspace(_visitor())


def upload_megabytes() -> int | None:
    """The size of the largest upload, where it is less than the server's own limit."""
    return None if _visitor() == OWNER else SHARED_UPLOAD_MB


def data_titles(classify: bool) -> dict[str, str]:
    """The data sets that this visitor can choose from, by name."""
    titles = dict(TITLES) if classify else {SYNTHETIC: "Synthetic data"}
    for upload in workspace().uploads():
        if bool(upload.classes) == classify:
            title = f"{upload.title} → {upload.target}" if upload.target else upload.title
            titles[upload.name] = (
                f"{title} ({upload.name[-4:]})" if title in titles.values() else title
            )
    return titles


def settings(classify: bool = True) -> UrlState:
    """Classification and regression each keep their own data set and settings."""
    names = tuple(data_titles(classify))
    data = {"data": Setting("Data set", names[0], "The samples to learn from.", choices=names)}
    if classify:
        choices = UrlState("settings", data | SETTINGS)
    else:
        choices = UrlState("regression", data | TRUTH_SETTINGS | SETTINGS)
    if choices["data"] not in names:
        choices.reset()
        choices.notices.append("The data set that was in use has been deleted.")
    return choices


def picked_run() -> UrlState:
    return UrlState("model", {"run": RUN})


def use_data(name: str, classify: bool, **values: object) -> None:
    """Make this the data set in use, with its own defaults for whatever is not given."""
    settings(classify).reset(data=name, **values)
    picked_run().reset()
    work_on(name)


def find_dataset(name: str) -> Dataset | None:
    """None means that it is still being downloaded, or could not be."""
    if is_upload(name):
        return workspace().upload(name)
    if is_synthetic(name):
        if getattr(st.session_state.get("synthetic"), "name", None) != name:
            st.session_state["synthetic"] = synthetic_regression(Truth.from_name(name))
        return st.session_state["synthetic"]
    if name not in TITLES:
        raise LabError("This model's data set is not one that the app knows.")
    return services().builtin.get(name)


def open_page() -> PageContext:
    if "settings" not in st.session_state and st.query_params.get("data") in data_titles(False):
        st.switch_page("pages/regression.py", query_params=st.query_params.to_dict())
    choices = settings()
    if "data" not in choices.chosen:
        choices.chosen["data"] = FULL if find_dataset(FULL) else SAMPLE
    dataset = _chosen_dataset(choices, choices["data"])
    if dataset is None:
        choices.publish()
        raise NotDownloaded(choices)
    return context_for(dataset, choices)


def open_latest_page() -> PageContext:
    """For a page that takes either task: the one that the visitor last worked on."""
    linked = "settings" not in st.session_state and st.query_params.get("data")
    if not own_regression() and linked not in data_titles(False):
        return open_page()
    context, _ = open_regression_page()
    work_on(context.dataset.name)
    return context


def work_on(name: str) -> None:
    """Note the data set in hand, so that the other pages can follow."""
    st.session_state["latest data"] = name


def own_regression() -> str:
    """The title of the data last worked on, if it is the visitor's own and predicts a number."""
    name = st.session_state.get("latest data", "")
    return data_titles(False).get(name, "") if is_upload(name) else ""


def open_regression_page() -> tuple[PageContext, np.ndarray | None]:
    """Also gives the parameters that made the data, if it is synthetic."""
    choices = settings(classify=False)
    name = choices.chosen.setdefault("data", SYNTHETIC)
    truth = Truth(**{key: choices[key] for key in TRUTH_SETTINGS}) if name == SYNTHETIC else None
    dataset = _chosen_dataset(choices, truth.name if truth else name)
    assert dataset
    return context_for(dataset, choices), truth.parameters if truth else None


def _chosen_dataset(choices: UrlState, name: str) -> Dataset | None:
    try:
        return find_dataset(name)
    except LabError as error:  # or the page would be stuck on a data set that cannot be opened
        choices.reset()
        choices.notices.append(str(error))
        st.rerun()


def context_for(dataset: Dataset, choices: UrlState) -> PageContext:
    def resolved() -> TrainConfig:
        chosen = {name: value for name, value in choices.chosen.items() if name in SETTINGS}
        return resolve(TrainConfig(**chosen), dataset)

    try:
        config = resolved()
    except LabError as error:  # each value is sound, but they cannot be had together
        choices.set(engine=None, device=None, **({} if dataset.is_images else {"features": None}))
        choices.notices.append(f"{error} That has been done for you.")
        config = resolved()
    with st.container():  # always there, so that a notice does not remount the charts below it
        choices.publish()
    return PageContext(workspace(), dataset, choices, config)
