"""Where a page starts: the visitor's workspace, data set and settings, and the run on show."""

from dataclasses import dataclass

import numpy as np
import streamlit as st
from cachetools import LRUCache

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
from softmax_core.settings import Setting, TrainConfig
from softmax_core.storage.uploads import is_upload
from softmax_core.training.plan import resolve
from softmax_core.training.run import Run
from softmax_core.training.run_name import RunName, short_settings
from softmax_ui.server.app_server import services
from softmax_ui.server.guard import OWNER, SHARED_UPLOAD_MB, VISITOR_HEADER
from softmax_ui.server.tab import Tab
from softmax_ui.server.visitors import GUEST
from softmax_ui.server.workspace import Workspace
from softmax_ui.state.run_link import SLIDERS, Query, RunSettings
from softmax_ui.state.shown import Shown
from softmax_ui.state.url_state import UrlState, redirect_link, write_url
from softmax_ui.text import numbered

DATA = Setting("Data set", "", "The samples to learn from.")
RUN = Setting("Model", "", "The run to look at, from your saved and recent runs.")
INSTANT = Setting("Instant", False, "Train at full speed, and again whenever a setting changes.")
MAX_SHOWN = 8  # data sets for which a tab remembers its run


class NotDownloaded(Exception):
    """The data set of these settings is not here yet, so its download is shown instead."""


@dataclass(frozen=True)
class PageContext:
    """What a page works with. Its methods do not call Streamlit, so a feed may use them."""

    workspace: Workspace
    tab: Tab
    dataset: Dataset
    choices: RunSettings
    config: TrainConfig  # the sliders, resolved for the data set
    shown: Shown
    picked: UrlState

    def query(self) -> Query:
        return self.choices.query_for(self.shown.name, self.config, self.dataset)

    def show(self, run: Run, move_sliders: bool) -> None:
        self.shown.replace(RunName.of(run), stored=run)
        if move_sliders:
            settings = short_settings(run.config, self.dataset)
            self.choices.set(**{name: settings.get(name) for name in SLIDERS})

    def unpick(self) -> None:
        self.picked.reset()

    def is_on_show(self) -> bool:
        return not self.tab.has_left and self.choices.group in self.tab.feeds


def _visitor() -> str:
    if not (visitor := st.context.headers.get(VISITOR_HEADER)):
        raise LabError(
            "This page was opened without the app. Start it with `streamlit run app.py`."
        )
    # A guest is named anew whenever their connection drops, and keeps the first of those names.
    return st.session_state.setdefault("guest", visitor) if visitor.startswith(GUEST) else visitor


def is_owner() -> bool:
    return _visitor() == OWNER


def is_guest() -> bool:
    return _visitor().startswith(GUEST)


def workspace() -> Workspace:
    return services().owner if is_owner() else services().visitors.workspace(_visitor())


def tab() -> Tab:
    if "tab" not in st.session_state:
        st.session_state["tab"] = Tab(_visitor())
    return st.session_state["tab"]


def upload_megabytes() -> int | None:
    """The size of the largest upload, where it is less than the server's own limit."""
    return None if is_owner() else SHARED_UPLOAD_MB


def data_titles(classify: bool) -> dict[str, str]:
    """The data sets that this visitor can choose from, by name."""
    titles = dict(TITLES) if classify else {SYNTHETIC: "Synthetic data"}
    for upload in reversed(workspace().uploads()):  # oldest first, so that their numbers stay
        if bool(upload.classes) == classify:
            title = f"{upload.title} → {upload.target}" if upload.target else upload.title
            titles[upload.name] = numbered(title, titles.values())
    return titles


def settings(classify: bool = True, prefix: str = "") -> RunSettings:
    """Classification and regression each keep their own data set and settings."""
    group = "settings" if classify else "regression"
    choices = RunSettings(group, {"data": DATA} | ({} if classify else TRUTH_SETTINGS), prefix)
    if choices["data"] and choices["data"] not in data_titles(classify):
        earlier = list(choices.notices)
        choices.reset()
        gone = "The data set that was in use has been deleted."
        unknown = "The link's data set is not here: it may be deleted, or someone else's."
        choices.notices += [*earlier, unknown if choices.is_new else gone]
    return choices


def picked_run() -> UrlState:
    return UrlState("model", {"run": RUN})


def mode() -> UrlState:
    return UrlState("mode", {"instant": INSTANT})


def carry_settings(prefix: str) -> None:
    """Keep Train's part of the URL on a page that does not show it, so that a reload finds it."""
    choices = settings(prefix=prefix)
    dataset = getattr(st.session_state.get("settings context"), "dataset", None)
    if dataset and dataset.name == choices["data"]:
        context = _context(dataset, choices)
        context.shown.refresh(context.workspace, dataset)
        query = context.query()
    else:
        query = choices.query(choices.linked, choices.chosen)
    write_url({prefix + name: text for name, text in query.items()})


def delete_run(run: Run) -> None:
    """The URL must not go on naming it either, or the next page would train it again."""
    workspace().runs.delete(run.id)
    if run.data == (choices := settings())["data"]:
        choices.linked.clear()


def use_data(name: str, classify: bool, **values: object) -> None:
    """Make this the data set in use, with the values given, or else as it was left."""
    shown = st.session_state.get("shown", {}).get(name)
    settings(classify).reset(**(values or (shown.sliders if shown else {})) | {"data": name})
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


def dataset_if_here(run: Run) -> Dataset | None:
    try:
        dataset = find_dataset(run.data)
    except LabError:
        return None
    return dataset if dataset and dataset.fingerprint == run.fingerprint else None


def open_page() -> PageContext:
    if _links_to_regression():
        redirect_link("pages/regression.py")
    choices = settings()
    if "data" not in choices.chosen:
        choices.chosen["data"] = FULL if find_dataset(FULL) else SAMPLE
    dataset = _chosen_dataset(choices, choices["data"])
    if dataset is None:
        choices.publish(choices.query(choices.linked, choices.chosen))
        raise NotDownloaded(choices)
    return context_for(dataset, choices)


def open_regression_page() -> tuple[PageContext, np.ndarray | None]:
    """Also gives the parameters that made the data, if it is synthetic."""
    choices = settings(classify=False)
    name = choices.chosen.setdefault("data", SYNTHETIC)
    truth = Truth(**{key: choices[key] for key in TRUTH_SETTINGS}) if name == SYNTHETIC else None
    dataset = _chosen_dataset(choices, truth.name if truth else name)
    assert dataset
    return context_for(dataset, choices), truth.parameters if truth else None


def open_latest_page() -> PageContext:
    """For a page that takes either task: the one that the visitor last worked on."""
    if not st.session_state.get("regression in hand") and not _links_to_regression():
        return open_page()
    st.session_state["regression in hand"] = True
    carry_settings("train.")
    return open_regression_page()[0]


def _links_to_regression() -> bool:
    data = st.session_state.get("link", {}).get("data")
    return bool(data) and data not in TITLES and data in data_titles(False)


def work_on(name: str) -> None:
    """Note the data set in hand, so that the other pages can follow."""
    st.session_state["latest data"] = name
    st.session_state["regression in hand"] = bool(own_regression())


def own_regression() -> str:
    """The title of the data last worked on, if it is the visitor's own and predicts a number."""
    name = st.session_state.get("latest data", "")
    return data_titles(False).get(name, "") if is_upload(name) else ""


def show_run(run: Run, dataset: Dataset, move_sliders: bool = True) -> None:
    """Make an ended run the one that this tab shows, on every page."""
    choices, (name, *_) = settings(bool(run.classes)), dataset.name.partition("?")
    if choices["data"] != name:
        choices.reset(data=name)
    if is_synthetic(name):
        truth = Truth.from_name(dataset.name)
        edited = {n: v for n, s in TRUTH_SETTINGS.items() if (v := getattr(truth, n)) != s.default}
        choices.set(**dict.fromkeys(TRUTH_SETTINGS) | edited)
    context, by_link = _context(dataset, choices), bool(choices.linked)
    choices.linked.clear()
    if getattr(context.shown.run, "id", None) != run.id:
        context.show(run, move_sliders and not by_link)
    st.session_state.update({"latest data": dataset.name, "regression in hand": not run.classes})


def _chosen_dataset(choices: UrlState, name: str) -> Dataset | None:
    try:
        return find_dataset(name)
    except LabError as error:  # or the page would be stuck on a data set that cannot be opened
        choices.reset()
        choices.notices.append(str(error))
        st.rerun()


def context_for(dataset: Dataset, choices: RunSettings) -> PageContext:
    """Also writes the URL."""
    context, by_data = _context(dataset, choices), st.session_state["shown"]
    for name in [name for name in by_data if name != dataset.name]:
        by_data[name].release()
    if linked := dict(choices.linked):
        choices.linked.clear()
        stopped_at = linked.pop("stopped_at", 0)
        try:
            context.shown.replace(RunName(resolve(TrainConfig(**linked), dataset), stopped_at))
        except LabError as error:
            choices.notices.append(f"The link's run cannot be trained. {error}")
    context.shown.refresh(context.workspace, dataset)
    with st.container():  # always there, so that a notice does not remount the charts below it
        choices.publish(context.query())
    return context


def _context(dataset: Dataset, choices: RunSettings) -> PageContext:
    by_data = st.session_state.setdefault("shown", LRUCache(MAX_SHOWN))
    if dataset.name not in by_data:
        by_data[dataset.name] = Shown.at_first(workspace(), dataset)
    config, shown = _sliders(choices, dataset), by_data[dataset.name]
    shown.sliders = dict(choices.chosen)
    context = PageContext(workspace(), tab(), dataset, choices, config, shown, picked_run())
    st.session_state[f"{choices.group} context"] = context
    return context


def _sliders(choices: RunSettings, dataset: Dataset) -> TrainConfig:
    def resolved() -> TrainConfig:
        chosen = {name: value for name, value in choices.chosen.items() if name in SLIDERS}
        return resolve(TrainConfig(**chosen), dataset)

    try:
        return resolved()
    except LabError as error:  # each value is sound, but they cannot be had together
        choices.set(engine=None, device=None, **({} if dataset.is_images else {"features": None}))
        choices.notices.append(f"{error} That has been done for you.")
        return resolved()
