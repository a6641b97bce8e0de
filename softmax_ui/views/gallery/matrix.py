"""The confusion matrix, whose cells filter the grid."""

from softmax_ui.state.url_state import UrlState
from softmax_ui.widgets import browser
from softmax_ui.widgets.model_picker import EvaluatedRun
from softmax_ui.widgets.model_views import confusion_matrix


def show(evaluated: EvaluatedRun, choices: UrlState) -> None:
    picked = choices["true"], choices["predicted"]

    def pick(value: str) -> None:
        pair = tuple(map(int, value.split(",")))
        true, predicted = (None, None) if pair == picked else pair
        choices.set(true=true, predicted=predicted, show=None, versus=None, page=None)

    hint = "Click a cell to see its samples, and again to see them all."
    matrix = confusion_matrix(evaluated.predictions, evaluated.dataset.classes, picked, hint)
    browser.view("matrix", matrix, pick)
