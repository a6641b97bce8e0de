"""How well the model does: by its own confidence, and beside other models."""

import numpy as np
import streamlit as st

from softmax_core.analysis import metrics
from softmax_core.data.builtin.mnist import FULL, SAMPLE
from softmax_core.messages import count
from softmax_core.reporting import interval_on_test
from softmax_core.training.run import Run
from softmax_ui.charts.colours import BLUE, GREY, ORANGE
from softmax_ui.charts.figures import axis, dots, figure, line
from softmax_ui.widgets import browser, markup
from softmax_ui.widgets.model_picker import EvaluatedRun

PAPER, README = "Xiao, Rasul and Vollgraf 2017, table 3", "Fashion-MNIST's README"
PUBLISHED = [
    ("Logistic regression, one against the rest", 0.842, PAPER),
    ("The paper's best: a support vector machine", 0.897, PAPER),
    ("A network with two convolutions", 0.916, README),
]


def by_confidence(evaluated: EvaluatedRun) -> None:
    predictions = evaluated.predictions
    bins = metrics.reliability(predictions)
    left, right = st.columns(2, gap="large")
    percent = {"tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.03]}
    with left:
        st.subheader("Is it as right as it is sure?", anchor=False)
        counts = {"text": [count(n, "sample") for n in bins.samples], "mode": "lines+markers"}
        traces = [
            line("Perfectly calibrated", [0, 1], [0, 1], GREY, "dash", 1.2),
            line("This model", bins.confidence, bins.accuracy, BLUE) | counts,
        ]
        x, y = axis("Confidence", **percent), axis("Accuracy", **percent)
        browser.charts("reliability", figure("Reliability diagram", traces, x, y), height=340)
        st.markdown(
            f"Below the diagonal the model is too sure of itself, and above it too modest. On "
            f"average its confidence is off by **{100 * bins.error:.1f} points**."
        )
    with right:
        st.subheader("Answer only when sure", anchor=False)
        chart = st.container()
        help = "The model passes on any sample about which it is less sure than this."
        chosen = st.slider("Confidence threshold", 0, 99, 80, format="%d%%", help=help)
        thresholds = np.arange(100) / 100
        coverages, accuracies = metrics.above_thresholds(predictions, thresholds)
        threshold, coverage, accuracy = thresholds[chosen], coverages[chosen], accuracies[chosen]
        traces = [
            line("Accuracy of its answers", thresholds, accuracies, BLUE),
            line("Share answered", thresholds, coverages, ORANGE, "dot"),
            dots("Threshold", [threshold] * 2, [accuracy, coverage], GREY, size=11),
        ]
        x, y = axis("Confidence threshold", **percent), axis("Share", **percent)
        with chart:
            browser.charts("coverage", figure("Coverage and accuracy", traces, x, y), height=265)
        right_share = f", and is right on **{accuracy:.1%}** of those" if coverage else ""
        st.markdown(f"It answers **{coverage:.1%}** of the samples{right_share}.")


def ladder(evaluated: EvaluatedRun) -> None:
    accuracy = float(evaluated.predictions.correct.mean())
    guessing = metrics.baseline(evaluated.dataset) or {}
    interval = interval_on_test(evaluated.run, evaluated.dataset)
    source = "95% interval: {:.1%} to {:.1%}".format(*interval) if interval else "Computed here"
    ours = ("This run", accuracy, source)
    rungs = [("Always guessing the commonest class", guessing["accuracy"], "Computed here"), ours]
    is_fashion = evaluated.run.data in (FULL, SAMPLE)
    rungs = sorted(rungs + PUBLISHED * is_fashion, key=lambda rung: -rung[1])
    names, accuracies, sources = zip(*rungs, strict=True)
    shares = map(markup.share, accuracies)
    columns: dict = {"Model": names, "Test accuracy": shares, "Source": sources}
    browser.view("ladder", markup.table(columns, marked=rungs.index(ours)))
    if is_fashion:
        st.caption(
            "The published figures are for the full data set, and its README lists other networks "
            f"both below and above that one. {advice(evaluated.run)}"
        )


def advice(run: Run) -> str:
    """How this run could climb, if there is a ready way."""
    if run.config.features == "pixels":
        return (
            "To climb, try the Best recipe on the Train page: the same softmax layer, on patch "
            "features in place of pixels."
        )
    return "This run had only the sample: to climb, train on the full set." * (run.data == SAMPLE)
