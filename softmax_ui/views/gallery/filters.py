"""Which test samples the Gallery shows, and in what order."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from softmax_core.analysis.predictions import ORDERS, OUTCOMES
from softmax_core.settings import Setting
from softmax_ui.state import session
from softmax_ui.state.url_state import UrlState
from softmax_ui.text import plain
from softmax_ui.widgets.model_picker import EvaluatedRun, evaluate

ANY = -1


def filter_choices(n_classes: int = 1000) -> UrlState:
    classes = (ANY, n_classes - 1)
    settings = {
        "show": Setting("Show", "all", "Every answer, the wrong or the right.", choices=OUTCOMES),
        "true": Setting("True class", ANY, "What the sample really is.", classes),
        "predicted": Setting("Predicted class", ANY, "What the model took it for.", classes),
        "sort": Setting("Sort by", "index", "The order of the tiles.", choices=ORDERS),
        "versus": Setting("Versus", "", "Another run: only samples on which the two differ."),
        "tile": Setting("Tile", ANY, "The test sample to show in close-up.", (ANY, 10**9)),
        "page": Setting("Page", 1, "Which page of the grid to show.", (1, 1_000_000)),
    }
    choices = UrlState("gallery", settings)
    for name in ("true", "predicted"):
        if choices[name] >= n_classes:  # left from a data set with more classes
            choices.set(**{name: None})
    return choices


def open_gallery(**filters: object) -> None:
    """Go to the Gallery from another page, with only these filters set."""
    filter_choices().reset(**filters)
    st.switch_page("pages/gallery.py")


def rival_of(evaluated: EvaluatedRun, choices: UrlState) -> EvaluatedRun | None:
    workspace = session.workspace()
    run = workspace.runs.find(choices["versus"]) if choices["versus"] else None
    if run is None or run.fingerprint != evaluated.run.fingerprint or run.id == evaluated.run.id:
        choices.chosen.pop("versus", None)
        return None
    name = getattr(workspace.runs.entry(run.id), "name", run.default_name)
    st.info(plain(f"Showing only where this model disagrees with the other run, {name}."))
    return evaluate(workspace, run)


def _matching(
    evaluated: EvaluatedRun, rival: EvaluatedRun | None, choices: UrlState, **other: Any
) -> np.ndarray:
    """Which samples pass the filters, with `other` in place of some of them."""
    predictions, values = evaluated.predictions, {n: choices[n] for n in choices.settings} | other
    true, predicted = (None if values[n] == ANY else values[n] for n in ("true", "predicted"))
    disputed = predictions.predicted != rival.predictions.predicted if rival else True
    return predictions.matching(values["show"], true, predicted) & disputed


def rows_to_show(
    evaluated: EvaluatedRun, rival: EvaluatedRun | None, choices: UrlState
) -> np.ndarray:
    return evaluated.predictions.ordered(_matching(evaluated, rival, choices), choices["sort"])


def show(evaluated: EvaluatedRun, rival: EvaluatedRun | None, choices: UrlState) -> None:
    """Each option counts what it would leave."""
    predictions, classes = evaluated.predictions, evaluated.dataset.classes
    matching = partial(_matching, evaluated, rival, choices)
    first_page = partial(choices.set, page=None)

    def class_picker(name: str, candidates: np.ndarray) -> None:
        counts = np.bincount(candidates, minlength=len(classes))
        labels = {ANY: "Any"} | {k: f"{c} ({counts[k]:,})" for k, c in enumerate(classes)}
        choices.widget(
            st.selectbox, name, then=first_page, options=labels, format_func=labels.get, width=172
        )

    outcomes = {o: f"{o.title()} ({matching(show=o).sum():,})" for o in OUTCOMES}
    orders = {order: order.replace("-", " ").capitalize() for order in ORDERS}
    choices.tabs("show", outcomes, then=first_page, label_visibility="visible")
    class_picker("true", predictions.true[matching(true=ANY)])
    class_picker("predicted", predictions.predicted[matching(predicted=ANY)])
    choices.control("sort", then=first_page, format_func=orders.get, width=170)
