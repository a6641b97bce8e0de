"""The confusion matrix, whose cells filter the grid."""

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.ranking import largest
from softmax_ui.state.url_state import UrlState
from softmax_ui.widgets import browser, markup
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import EvaluatedRun

MAX_CLASSES = 26


def show(evaluated: EvaluatedRun, choices: UrlState) -> None:
    counts, classes = evaluated.predictions.confusion, evaluated.dataset.classes
    mistakes = evaluated.predictions.mistakes
    involved = mistakes.sum(axis=0) + mistakes.sum(axis=1)
    shown = np.sort(largest(involved, MAX_CLASSES))
    picked = choices["true"], choices["predicted"]
    worst, best = max(mistakes.max(), 1), max(counts.max(), 1)

    def cell(true: int, predicted: int) -> Markup:
        n = counts[true, predicted]
        spoken = f"True {classes[true]}, predicted {classes[predicted]}: {n:,}"
        return tag(
            "button",
            n or "·",
            value=f"{true},{predicted}",
            style=markup.tint(n / best if true == predicted else -n / worst),
            title=spoken,
            aria_label=spoken,
            aria_pressed=str((true, predicted) == picked).lower(),
        )

    def pick(value: str) -> None:
        pair = tuple(map(int, value.split(",")))
        true, predicted = (None, None) if pair == picked else pair
        choices.set(true=true, predicted=predicted, show=None, versus=None, page=None)

    names, cells = [classes[k] for k in shown], [[cell(t, p) for p in shown] for t in shown]
    matrix = markup.matrix(tag("span", "Predicted →", tag("br"), "True ↓"), names, names, cells)
    hint = "Click a cell to see its samples, and again to see them all."
    if len(shown) < len(classes):
        hint += f" These are the {len(shown)} most confused of {len(classes)} classes."
    browser.view("matrix", matrix + markup.note(hint), pick)
