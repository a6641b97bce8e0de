"""Which test samples the Gallery shows, and in what order."""

from functools import partial

import numpy as np
import streamlit as st

from softmax_core.analysis.predictions import ORDERS, OUTCOMES
from softmax_core.settings import Setting
from softmax_ui import session
from softmax_ui.choices import Choices
from softmax_ui.current_model import Subject, subject_of
from softmax_ui.text import plain

ANY = -1


def filter_choices(n_classes: int = 1000) -> Choices:
    classes = (ANY, n_classes - 1)
    settings = {
        "show": Setting("Show", "all", "Every answer, the wrong or the right.", choices=OUTCOMES),
        "true": Setting("True class", ANY, "What the sample really is.", classes),
        "predicted": Setting("Predicted class", ANY, "What the model took it for.", classes),
        "sort": Setting("Sort by", "index", "The order of the tiles.", choices=ORDERS),
        "versus": Setting("Versus", "", "Another run: only samples on which the two differ."),
        "page": Setting("Page", 1, "Which page of the grid to show.", (1, 1_000_000)),
    }
    choices = Choices("gallery", settings)
    for name in ("true", "predicted"):
        if choices[name] >= n_classes:  # left from a data set with more classes
            choices.set(**{name: None})
    return choices


def open_gallery(**filters: object) -> None:
    """Go to the Gallery from another page, with only these filters set."""
    filter_choices().reset(**filters)
    st.switch_page("pages/gallery.py")


def rival_of(subject: Subject, choices: Choices) -> Subject | None:
    workspace = session.workspace()
    run = workspace.find_run(choices["versus"]) if choices["versus"] else None
    if run is None or run.fingerprint != subject.run.fingerprint or run.id == subject.run.id:
        choices.chosen.pop("versus", None)
        return None
    name = getattr(workspace.runs.entry(run.id), "name", run.default_name)
    st.info(plain(f"Showing only where this model disagrees with the other run, {name}."))
    return subject_of(workspace, run)


def filter_row(subject: Subject, rival: Subject | None, choices: Choices) -> np.ndarray:
    """Each option counts what it would leave. Returns the rows to show."""
    predictions, classes = subject.predictions, subject.dataset.classes
    true, predicted = (None if choices[n] == ANY else choices[n] for n in ("true", "predicted"))
    show, first_page = choices["show"], partial(choices.set, page=None)
    disputed = predictions.predicted != rival.predictions.predicted if rival else True

    def matching(outcome: str, true: int | None, predicted: int | None) -> np.ndarray:
        return predictions.matching(outcome, true, predicted) & disputed

    def class_picker(name: str, candidates: np.ndarray) -> None:
        counts = np.bincount(candidates, minlength=len(classes))
        labels = {ANY: "Any"} | {k: f"{c} ({counts[k]:,})" for k, c in enumerate(classes)}
        choices.widget(
            st.selectbox, name, then=first_page, options=labels, format_func=labels.get, width=172
        )

    outcomes = {o: f"{o.title()} ({matching(o, true, predicted).sum():,})" for o in OUTCOMES}
    orders = {order: order.replace("-", " ").capitalize() for order in ORDERS}
    with st.container(horizontal=True):
        choices.tabs("show", outcomes, then=first_page, label_visibility="visible")
        class_picker("true", predictions.true[matching(show, None, predicted)])
        class_picker("predicted", predictions.predicted[matching(show, true, None)])
        choices.control("sort", then=first_page, format_func=orders.get, width=170)
    return predictions.ordered(matching(show, true, predicted), choices["sort"])
