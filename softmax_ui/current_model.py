"""The model that a page looks at."""

from dataclasses import dataclass

import streamlit as st

from softmax_core.analysis.predictions import Predictions, predict_split
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.training.run import Run
from softmax_ui import downloads
from softmax_ui.session import Bench
from softmax_ui.text import plain, recipe


@dataclass(frozen=True)
class Subject:
    run: Run
    dataset: Dataset
    predictions: Predictions  # on the test set


def require_model(bench: Bench) -> Subject:
    """The latest run on this data set. If there is none yet, one is trained here and now."""
    live = bench.live
    if live is None:
        live = st.session_state["trained for you"] = bench.workspace.train(
            bench.dataset, bench.config
        )
        live.wait(0.8)
    for_you = st.session_state.get("trained for you") is live
    if live.error:
        raise LabError(live.error)
    run = live.result
    if run is None or (for_you and live.busy):
        st.info("There is no model yet, so one is being trained for you.")
        downloads.watch(live)
        st.stop()

    summary = f"{bench.dataset.title}: {recipe(run.config)}."
    if for_you:
        summary += " There was no model yet, so this one was trained for you just now."
    elif run.status == "running":
        summary += f" This is the model so far, at epoch {run.scores['epoch']:.1f}."
    with st.container():
        st.caption(plain(summary))
        downloads.sample_notice(bench.choices)
        if run.warning:
            st.warning(run.warning, icon=":material/warning:")
        if run.status == "running" and (live.busy or live.done):
            downloads.watch(live, every=0.5)

    subject = st.session_state.get("subject")
    if subject is None or subject.run is not run:
        predictions = predict_split(run, bench.dataset.test)
        subject = st.session_state["subject"] = Subject(run, bench.dataset, predictions)
    return subject
