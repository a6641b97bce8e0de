"""Chosen runs together: their curves, the settings that differ, and whether a gap is real."""

import math
from dataclasses import asdict

import streamlit as st

from softmax_core.analysis.significance import PairedTest, accuracy_interval, paired_test
from softmax_core.formatting import number
from softmax_core.messages import count
from softmax_core.settings import SETTINGS
from softmax_core.storage.runs import Entry
from softmax_core.training.describe import describe
from softmax_core.training.run import Run
from softmax_ui.charts.colours import PALETTE
from softmax_ui.charts.curves import curve_line, over_epochs
from softmax_ui.charts.figures import Figure
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import setting_text
from softmax_ui.views.gallery.filters import open_gallery
from softmax_ui.widgets import browser, coefficients, markup
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import evaluate

LETTERS = "ABCDEFGH"


def score(entry: Entry) -> str:
    if not entry.test:
        return "–"
    if not entry.classes:
        return f"RMSE {number(entry.test['rmse'])}"
    return with_interval(entry.test["accuracy"], entry.n_test)


def with_interval(accuracy: float, n: int) -> str:
    low, high = accuracy_interval(accuracy, n)
    return f"{accuracy:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def show(workspace: Workspace, runs: list[Run]) -> None:
    entries = [workspace.runs.entry(run.id) or Entry.of(run) for run in runs]
    settings = [_settings(run) for run in runs]
    columns: dict = {
        "Run": [
            tag("b", f"{letter} ", tag("span", "● ", style=f"color:{colour}")) + entry.name
            for letter, colour, entry in zip(LETTERS, PALETTE, entries, strict=False)
        ]
    }
    for label in settings[0]:
        if len({each[label] for each in settings}) > 1:
            columns[label] = [each[label] for each in settings]
    columns["Test score (95% interval)"] = map(score, entries)
    st.subheader("What differs", anchor=False)
    browser.view("differences", markup.table(columns))
    verdict = st.container()
    metrics = ["loss", "accuracy"] if any(run.classes for run in runs) else ["loss"]
    browser.charts("overlay", *(_overlay(metric, runs) for metric in metrics))
    if any(run.classes and not run.config.is_exact for run in runs):
        st.caption("A classifier's train curve is a running mean over the batches as they went by.")
    if len({bool(run.classes) for run in runs}) > 1:
        st.caption(
            "The losses are not alike: cross-entropy for classes, squared error for numbers."
        )
    for letter, run in zip(LETTERS, runs, strict=False):
        if not run.classes:
            st.subheader(f"{letter}'s coefficients", anchor=False)
            browser.view(f"coefficients-{letter}", coefficients.of_run(run))
    if len(runs) == 2 and all(run.classes and run.n_test for run in runs):
        with verdict:
            _verdict(workspace, *runs)


def _settings(run: Run) -> dict[str, str]:
    """By label. A setting that had no effect on this run is shown as a dash."""
    config, data = run.config, f"{run.title} → {run.target}" if run.target else run.title
    texts = {n: "–" if n in config.ignored else setting_text(v) for n, v in asdict(config).items()}
    if config.choose_penalty:
        texts["weight_decay"] = f"{config.weight_decay:g}, chosen"
    if config.earlier:  # a steered run has more than one of each
        for name, label in [("lr", "learning rate "), ("epochs", "")]:
            texts[name] = describe(config, without=set(SETTINGS) - {name}).removeprefix(label)
    labelled = {SETTINGS[name].label: text for name, text in texts.items() if name != "earlier"}
    return {"Data": data, **labelled, "Steps": f"{run.steps:,}"}


def _overlay(metric: str, runs: list[Run]) -> Figure:
    traces = []
    for letter, colour, run in zip(LETTERS, PALETTE, runs, strict=False):
        for split, dash in [("train", "solid"), ("test", "dot")]:
            if (column := f"{split}_{metric}") in run.scores:
                traces.append(curve_line(run.curve, column, f"{letter} {split}", colour, dash, 1.8))
    return over_epochs(metric, traces, math.ceil(max(run.curve[-1]["epoch"] for run in runs)))


def _verdict(workspace: Workspace, first: Run, second: Run) -> None:
    if first.fingerprint != second.fingerprint:
        st.info("These two were trained on different data, so their answers are not paired.")
        return
    a, b = (evaluate(workspace, run).predictions for run in (first, second))
    st.markdown(sentence(paired_test(a.correct, b.correct)))
    disputed = int((a.predicted != b.predicted).sum())
    if disputed and st.button(f"See the {count(disputed, 'sample')} on which they disagree"):
        session.picked_run().set(run=first.id)
        open_gallery(versus=second.id)


def sentence(test: PairedTest) -> str:
    if not test.only_first + test.only_second:
        return "**No difference**: A and B are right on exactly the same test samples."
    if test.only_first == test.only_second:
        return f"**They tie**: each alone is right on {count(test.only_first, 'test sample')}."
    leader = "A" if test.only_first > test.only_second else "B"
    verdict = (
        f"**{leader} is better on this data by more than chance**"
        if test.beyond_chance
        else "**The difference could be chance**"
    )
    p = "< 0.001" if test.p_value < 0.001 else f"= {test.p_value:.3f}"
    return (
        f"{verdict}: A alone is right on {count(test.only_first, 'test sample')}, and B alone on "
        f"{test.only_second:,} (McNemar's exact test, p {p}). This weighs the luck of the test "
        "set, not of the seed."
    )
