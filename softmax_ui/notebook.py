"""The app's figures, one call each, for Jupyter and its kin. Nothing here imports Streamlit.

Where a call takes a `model`, that is a Run, or your own model's logits for the test set.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup
from plotly.subplots import make_subplots

from softmax_core.analysis.predictions import Predictions, classify_test
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.progress import finish
from softmax_core.training.run import Run
from softmax_ui.charts.curves import learning_curves
from softmax_ui.widgets import model_views
from softmax_ui.widgets.markup import note, table, tag
from softmax_ui.widgets.tiles import tiles

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["confusion_matrix", "curves", "mistakes", "predictions", "weights"]
# A notebook's font is wider than the app's, so its tiles need more room for the class names.
NOTEBOOK_CSS = """
max-width: 56rem;
.sl-view .sl-grid:not(.rows) { grid-template-columns: repeat(auto-fill, minmax(130px, 1fr)); }
"""


@dataclass(frozen=True, repr=False)
class View:
    """HTML that a notebook displays."""

    name: str
    content: Markup

    def __repr__(self) -> str:
        return f"<{self.name}: shown in a notebook>"

    def _repr_html_(self) -> str:
        css = (Path(__file__).with_name("web") / "style.css").read_text(encoding="utf-8")
        # Nested in one class, so that the app's rules leave the rest of the notebook alone.
        style = Markup(f"<style>.sl-notebook {{ {NOTEBOOK_CSS} {css} }}</style>")
        return str(style + tag("div.sl-notebook", tag("div.sl-view", self.content)))


def curves(run: Run) -> go.Figure:
    """The loss and, for a classifier, the accuracy, against the epoch."""
    metrics = ("loss", "accuracy") if run.classes else ("loss",)
    both = make_subplots(cols=len(metrics), horizontal_spacing=0.12)
    for column, metric in enumerate(metrics, 1):
        chart: dict[str, Any] = learning_curves(metric, run, (), run.config.epochs)
        for trace in chart["data"]:
            legend = {"legendgroup": trace["name"], "showlegend": column == 1}
            both.add_trace(trace | legend, row=1, col=column)
        both.update_xaxes(chart["layout"].pop("xaxis"), col=column)
        both.update_yaxes(chart["layout"].pop("yaxis"), col=column)
        both.update_layout(chart["layout"])
    # Opaque, as nothing tells Plotly whether the notebook is light or dark.
    return both.update_layout(template="plotly_white", paper_bgcolor="white", height=340)


def predictions(model: "Run | Tensor | np.ndarray", dataset: Dataset, most: int = 24) -> View:
    """The first test samples, each with its true and its predicted class."""
    answers = _evaluate(model, dataset)
    rows = range(len(answers.true))[:most]
    summary = (
        f"The first {len(rows):,} test samples. Accuracy on all: {answers.correct.mean():.1%}."
    )
    return View("predictions", note(summary) + _samples(dataset, answers, rows))


def mistakes(model: "Run | Tensor | np.ndarray", dataset: Dataset, most: int = 24) -> View:
    """The misclassified test samples, starting with the most confident."""
    answers = _evaluate(model, dataset)
    rows = answers.ordered(~answers.correct, "most-confident")
    summary = f"Misclassified: {len(rows):,} of {len(answers.true):,}, most confident first."
    if len(shown := rows[:most]) < len(rows):
        summary += f" The first {len(shown):,} are shown."
    return View("mistakes", note(summary) + _samples(dataset, answers, shown))


def confusion_matrix(model: "Run | Tensor | np.ndarray", dataset: Dataset) -> View:
    """How many test samples of each class were taken for each class."""
    answers = _evaluate(model, dataset)
    return View("confusion matrix", model_views.confusion_matrix(answers, dataset.classes))


def weights(run: Run, dataset: Dataset) -> View:
    """Each class's weights: as a picture for images, and by column for a table."""
    _check_pair(run, dataset)
    if not dataset.is_images and not dataset.columns:  # bare arrays
        dataset = replace(dataset, columns=tuple(f"x{f}" for f in range(run.weight.shape[1])))
    return View("weights", model_views.class_weights(dataset, run))


def _samples(dataset: Dataset, answers: Predictions, rows: Iterable[int]) -> Markup:
    if dataset.is_images or dataset.encoder:
        return tiles(dataset, answers, rows)
    rows, names = list(rows), np.array(dataset.classes)  # bare arrays have nothing to picture
    true, predicted = names[answers.true[rows]], names[answers.predicted[rows]]
    sure = [f"{each:.0%}" for each in answers.confidence[rows]]
    return table({"Test sample": rows, "True": true, "Predicted": predicted, "Confidence": sure})


def _check_pair(model: object, dataset: Dataset) -> None:
    if not dataset.classes:
        raise LabError(f"This figure is for classes, and {dataset.title} has a number to predict.")
    if isinstance(model, Run) and model.fingerprint != dataset.fingerprint:
        raise LabError(
            f"Pass the data that this run was trained on: {model.title}, as it was then."
        )


def _evaluate(model: Any, dataset: Dataset) -> Predictions:
    _check_pair(model, dataset)
    if not len(dataset.test):
        raise LabError(f"{dataset.title} has no test samples to show.")
    if isinstance(model, Run):
        return finish(classify_test(model, dataset))[1]
    logits = np.asarray(model.detach().cpu() if hasattr(model, "detach") else model)
    if logits.shape != (shape := (len(dataset.test), len(dataset.classes))):
        raise LabError(f"Pass a Run, or logits of shape {shape}: a row for each test sample.")
    answers = Predictions(dataset.test.targets, len(dataset.classes))
    answers.record(np.arange(len(logits)), logits)
    return answers
