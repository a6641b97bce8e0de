"""A classifier's report: its scores and their intervals, each class, and the coefficients."""

import json

import numpy as np
import streamlit as st

from softmax_core.analysis import metrics
from softmax_core.analysis.class_report import ClassReport
from softmax_core.analysis.predictions import Threshold
from softmax_core.messages import count, quoted
from softmax_ui.charts.colours import BLUE, GREY, ORANGE
from softmax_ui.charts.figures import axis, dots, figure, line
from softmax_ui.text import plain
from softmax_ui.views.gallery.filters import open_gallery
from softmax_ui.widgets import browser, markup
from softmax_ui.widgets import report as shared
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import EvaluatedRun

SOURCES = {"test": "Test set", "cross-validation": "Cross-validation"}


def show(evaluated: EvaluatedRun) -> None:
    if filters := st.session_state.pop("to gallery", None):
        open_gallery(**filters)
    report = shared.report_on(evaluated.run, evaluated.dataset)
    shared.summary(report)
    if report.missed:
        st.warning(plain(report.missed), icon=":material/warning:")
    if report.class_reports:
        chosen = _choose(report.class_reports)
        _by_class(chosen)
        if report.threshold:
            _by_threshold(chosen, report.threshold.positive)
    if report.coefficients:
        st.subheader("Coefficients", anchor=False)
        shared.equation(report.coefficients)


def _choose(reports: list[ClassReport]) -> ClassReport:
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.subheader("Class by class", anchor=False, width="content")
    by_source = {each.source: each for each in reports}
    if len(reports) == 1:
        heading.caption(f"On {count(len(reports[0].predictions.true), reports[0].samples)}")
        return reports[0]
    options: dict = {"format_func": SOURCES.get, "required": True, "label_visibility": "collapsed"}
    return by_source[heading.segmented_control("Scored on", by_source, default="test", **options)]


def _by_class(report: ClassReport) -> None:
    classes, scores, mistakes = report.classes, report.scores, report.predictions.mistakes
    pairs = metrics.most_confused(mistakes, 8)

    def shares(values: np.ndarray) -> list:
        return ["–" if np.isnan(value) else markup.share(value) for value in values]

    def link(text: str, **filters: int) -> object:
        if report.source != "test":  # the Gallery shows only the test set
            return text
        return tag("button.sl-link", text, value=json.dumps(filters), title="Show in the Gallery")

    def follow(value: str) -> None:
        st.session_state["to gallery"] = json.loads(value)

    left, right = st.columns([3, 2], gap="large")
    with left:
        columns: dict = {
            "Class": [link(name, true=k) for k, name in enumerate(classes)],
            "Precision": shares(scores.precision),
            "Recall": shares(scores.recall),
            "F1": shares(scores.f1),
            "Samples": (f"{n:,}" for n in scores.support),
        }
        browser.view("classes", markup.table(columns), follow)
        st.caption(
            "Precision: when the model names this class, how often it is right. Recall: how much "
            "of the class it finds. F1 is high only when both are. A dash means that there is "
            "nothing to count."
        )
    with right:
        columns = {
            "Most confused": [
                link(f"{classes[t]} taken for {classes[p]}", true=t, predicted=p)
                for t, p, _ in pairs
            ],
            "Times": [f"{n:,}" for *_, n in pairs],
        }
        nothing = markup.note("The model made no mistakes on these samples.")
        cut = markup.cut(len(pairs), int(np.count_nonzero(mistakes)), "commonest mix-ups")
        browser.view("pairs", markup.table(columns) + cut if pairs else nothing, follow)


def _by_threshold(report: ClassReport, positive: int) -> None:
    predictions, name = report.predictions, quoted(report.classes[positive])
    st.subheader("Move the threshold", anchor=False)
    left, right = st.columns([3, 2], gap="large")
    with right:
        ranking = metrics.ranking_scores(predictions, positive)
        if not np.isnan(ranking.roc_auc):
            texts = (f"{score:.3f}" for score in ranking)
            figures = dict(zip(["ROC-AUC", "Average precision"], texts, strict=True))
            browser.view("ranking", markup.figures(figures))
            share = np.mean(predictions.true == positive)
            st.caption(f"Both sum up every threshold. Guessing scores 0.5 and {share:.3f}.")
        help = plain(f"The model names {name} whenever its probability is above this.")
        percent = st.slider("Threshold", 1, 99, 50, format="%d%%", help=help)
        st.markdown(plain(report.threshold_sentence(Threshold(positive, percent / 100))))
    with left:
        stops = np.arange(1, 100) / 100
        at = [metrics.at_threshold(predictions, Threshold(positive, stop)) for stop in stops]
        here = at[percent - 1]
        traces = [
            line("Precision", stops, [each.precision for each in at], BLUE),
            line("Recall", stops, [each.recall for each in at], ORANGE, "dot"),
            dots("Threshold", [percent / 100] * 2, [here.precision, here.recall], GREY, size=11),
        ]
        scale = {"tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.03]}
        x, y = axis("Threshold", **scale), axis("Share", **scale)
        browser.charts("threshold", figure("Precision and recall", traces, x, y), height=280)
