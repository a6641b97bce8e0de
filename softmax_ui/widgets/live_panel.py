"""The part of a page that moves while a model trains."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from softmax_core.training.run import Run
from softmax_ui.server.live_run import LiveRun
from softmax_ui.state.session import PageContext
from softmax_ui.text import number, plain, recipe
from softmax_ui.widgets import browser, markup, progress, save_export
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.run_controls import RunControls

POLL_SECONDS = 0.1


def show(context: PageContext, draw: Callable[[Run | None, Run | None], None]) -> None:
    """The buttons, the run's status, then `draw(run, previous run)` for as long as it moves."""
    button_row = st.container(horizontal=True, vertical_alignment="center")
    run_controls = RunControls(context)
    busy, live = run_controls.busy, run_controls.live

    def panel() -> None:
        if live and busy:
            live.await_end(within=POLL_SECONDS)
        run = live.result if live else None
        browser.view("status", _status(context, live, run))
        with st.container():
            if live and live.error:
                st.error(plain(live.error))
            elif run and run.warning:
                st.warning(run.warning, icon=":material/warning:")
            if run and run.status != "running" and context.workspace.save_error(run.id):
                save_export.save_trouble(context.workspace, run.id)
        draw(run, live.previous if live else None)

    preparing = bool(live and live.preparing)

    def out_of_date(patience: float = 0) -> bool:
        if live and patience:
            live.await_news(patience)
        return not (live and live.busy and live is context.live and live.preparing == preparing)

    if preparing:
        progress.poll_seldom(panel, busy, out_of_date)
    else:
        progress.poll(panel, busy, out_of_date, POLL_SECONDS)
    with button_row:  # last, as the browser draws things in the order that they come
        run_controls.buttons()


def _status(context: PageContext, live: LiveRun | None, run: Run | None) -> Markup:
    fraction, detail = 0.0, recipe(live.config if live else context.config)
    detail = detail[0].upper() + detail[1:]
    if live and run:
        state = ("paused" if live.paused else "training") if run.status == "running" else run.status
        fraction = run.steps / run.total_steps
        epoch = f"{fraction * run.config.epochs:.1f}".removesuffix(".0")
        where = f"epoch {epoch} of {run.config.epochs} · step {run.steps:,}"
        headline = tag("b", state.title()) + f" · {where} · {run.seconds:.2f} s of compute"
        if live.config != context.config:
            detail += ". Press Train for the new settings."
    elif live and not live.done:
        headline, fraction = tag("b", f"{live.progress.task}…"), live.progress.fraction
    else:
        headline = tag("b", "Ready") + " · press Train to start"
    progress = tag("div.sl-progress", headline, markup.bar(fraction), markup.note(detail))

    scores, values = run.scores if run else {}, {}
    for metric in ("loss", "accuracy") if context.dataset.classes else ("loss",):
        for split in ("train", "test"):
            value = scores.get(f"{split}_{metric}")
            text = "–" if value is None else number(value) if metric == "loss" else f"{value:.1%}"
            values[f"{split.title()} {metric}"] = text
    if not context.dataset.classes and len(context.dataset.test):
        for name, metric in [("Test RMSE", "rmse"), ("Test R²", "r2")]:
            values[name] = number(run.test[metric]) if run and run.test else "–"
    return tag("div.sl-status", progress, markup.figures(values))
