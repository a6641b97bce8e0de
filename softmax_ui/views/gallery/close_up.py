"""The tile that was clicked: large, with every probability, the reasons, and its neighbours."""

from functools import partial

import numpy as np
import streamlit as st

from softmax_core.analysis.explanations import nearest
from softmax_core.analysis.predictions import probabilities_of
from softmax_core.analysis.ranking import largest
from softmax_core.data.dataset import Split
from softmax_core.features import feature_kind
from softmax_ui.state import session
from softmax_ui.state.url_state import UrlState
from softmax_ui.text import plain
from softmax_ui.widgets import browser, markup, progress, sample_views
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import EvaluatedRun

NEIGHBOURS = {"rows": 3, "five": 5}  # by the style of their strip
MAX_FIELDS = 30


def show(evaluated: EvaluatedRun, choices: UrlState) -> None:
    row, forget = choices["tile"], partial(choices.set, tile=None)
    if row not in range(len(evaluated.dataset.test)):
        return
    name = sample_views.sample_name(evaluated.dataset.test, row)
    verdict = "correct" if evaluated.predictions.correct[row] else "a mistake"

    @st.dialog(plain(f"{name}: {verdict}"), width="large", on_dismiss=forget)
    def dialog() -> None:
        _details(evaluated, row)

    dialog()


def _details(evaluated: EvaluatedRun, row: int) -> None:
    dataset, classes = evaluated.dataset, evaluated.dataset.classes
    true, predicted = int(dataset.test.targets[row]), int(evaluated.predictions.predicted[row])
    probabilities = probabilities_of(evaluated.run, evaluated.seen, row)
    # When the answer is right, the class to explain it against is the runner-up.
    runner_up = next(int(k) for k in largest(probabilities, 2) if k != predicted)
    other = runner_up if true == predicted else true

    large = tag("figure", sample_views.sample(dataset, dataset.test, row, MAX_FIELDS))
    odds = markup.odds(probabilities, classes, true, most=len(classes))
    heading = tag("h4", f"True: {classes[true]} · Predicted: {classes[predicted]}")
    panels = [
        tag("div", heading, tag("div.sl-detail", large, tag("div.sl-scroll", odds))),
        tag("div", sample_views.why(evaluated.run, evaluated.seen.inputs[row], predicted, other)),
    ]
    train, sample = _space(evaluated, row)
    kind = "rows" if sample_views.is_row(dataset.train) else "five"
    for k in (predicted, other):
        rows = nearest(train.inputs, np.flatnonzero(train.targets == k), sample, NEIGHBOURS[kind])
        views = (tag("figure", sample_views.sample(dataset, dataset.train, each)) for each in rows)
        note = markup.note(f"The nearest training samples of {classes[k]}")
        panels.append(tag("div", note, tag(f"div.sl-strip.{kind}", *views)))
    browser.view("detail", tag("div.sl-panels", *panels))


def _space(evaluated: EvaluatedRun, row: int) -> tuple[Split, np.ndarray]:
    """Where nearness is measured: by pixels or columns, but for a network by its features."""
    run, dataset = evaluated.run, evaluated.dataset
    if feature_kind(run.config.features).region:
        return dataset.train, dataset.test.inputs[row]
    from softmax_core.features.extraction import features_of

    key = ("training features", run.id)
    train = progress.result_of(
        session.workspace(), key, lambda: features_of(dataset, "train", run.features)
    )
    return train, evaluated.seen.inputs[row]
