"""The part of a page that moves while a model trains."""

import itertools
from collections.abc import Callable

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.data.dataset import Dataset
from softmax_core.training.live import LiveRun
from softmax_core.training.run import Run
from softmax_ui import browser, markup, pictures
from softmax_ui.markup import tag
from softmax_ui.session import Bench
from softmax_ui.text import number, plain, recipe

POLL_SECONDS = 0.1
MOST_CLASSES = 20  # pictures in the strip


def stream(bench: Bench, draw: Callable[[Run | None, Run | None], None]) -> None:
    """Show the run's status, then `draw(run, previous run)`, again and again until it rests."""
    live = bench.live
    polling = bool(live and live.busy)
    polls = itertools.count()  # number 0 is part of drawing the whole page, which must finish

    @st.fragment(run_every=POLL_SECONDS if polling else None)
    def panel() -> None:
        if next(polls) and live and polling and (not live.busy or live is not bench.live):
            st.rerun()  # the whole page, to stop polling and update the buttons
        run = live.result if live else None
        browser.view("status", _status(bench, live, run))
        with st.container():
            if live and live.error:
                st.error(plain(live.error))
            elif run and run.warning:
                st.warning(run.warning, icon=":material/warning:")
        draw(run, bench.workspace.previous.get(bench.dataset.name))

    panel()


def _status(bench: Bench, live: LiveRun | None, run: Run | None) -> Markup:
    fraction, detail = 0.0, recipe(live.config if live else bench.config).capitalize()
    if live and run:
        state = ("paused" if live.paused else "training") if run.status == "running" else run.status
        fraction = run.steps / run.total_steps
        epoch = f"{fraction * run.config.epochs:.1f}".removesuffix(".0")
        where = f"epoch {epoch} of {run.config.epochs} · step {run.steps:,}"
        headline = tag("b", state.title()) + f" · {where} · {run.seconds:.2f} s of compute"
        if live.config != bench.config:
            detail += ". Press Train for the new settings."
    elif live and not live.done:
        headline, fraction = tag("b", f"{live.progress.task}…"), live.progress.fraction
    else:
        headline = tag("b", "Ready") + " · press Train to start"
    progress = tag("div.sl-progress", headline, markup.bar(fraction), markup.note(detail))

    scores, values = run.scores if run else {}, {}
    for metric in ("loss", "accuracy") if bench.dataset.classes else ("loss",):
        for split in ("train", "test"):
            value = scores.get(f"{split}_{metric}")
            text = "–" if value is None else number(value) if metric == "loss" else f"{value:.1%}"
            values[f"{split.title()} {metric}"] = text
    return tag("div.sl-status", progress, markup.figures(values))


def weight_strip(dataset: Dataset, run: Run | None) -> Markup:
    """Each class's weights as a picture. Before there are any, an example of each class."""
    classes = dataset.classes[:MOST_CLASSES]
    if run is None:
        firsts = [np.argmax(dataset.train.targets == k) for k in range(len(classes))]
        examples = map(pictures.grey, dataset.train.inputs[firsts])
        return markup.strip(
            "The classes to tell apart. Their weights form here.", examples, classes
        )
    maps = run.weight[: len(classes)].reshape(-1, *dataset.train.inputs.shape[2:])
    legend = (
        "Each class's weights: a bright pixel counts for it where blue, against it where orange."
    )
    return markup.strip(legend, pictures.signed(maps), classes)
