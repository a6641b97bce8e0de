"""What a classifier says about each sample, and ways to look through that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softmax_core.data.dataset import Dataset, Split
from softmax_core.from_scratch import softmax
from softmax_core.progress import Work
from softmax_core.training.run import Run

OUTCOMES = ("all", "misclassified", "correct")
ORDERS = ("index", "most-confident", "least-sure")


@dataclass(frozen=True, eq=False)
class Predictions:
    logits: np.ndarray  # (N, classes)
    true: np.ndarray  # (N,)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return softmax(self.logits.astype(np.float64))

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.logits.argmax(axis=1)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)

    @cached_property
    def correct(self) -> np.ndarray:
        return self.predicted == self.true

    @cached_property
    def confusion(self) -> np.ndarray:
        """Counts, with a row for each true class and a column for each predicted class."""
        classes = self.logits.shape[1]
        cells = self.true * classes + self.predicted
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def matching(
        self, outcome: str = "all", true: int | None = None, predicted: int | None = None
    ) -> np.ndarray:
        """A mask of the samples that pass every filter."""
        mask = np.ones(len(self.true), dtype=bool)
        if outcome != "all":
            mask &= self.correct == (outcome == "correct")
        if true is not None:
            mask &= self.true == true
        if predicted is not None:
            mask &= self.predicted == predicted
        return mask

    def ordered(self, mask: np.ndarray, order: str) -> np.ndarray:
        rows = np.flatnonzero(mask)
        if order == "index":
            return rows
        sign = -1 if order == "most-confident" else 1
        return rows[np.argsort(sign * self.confidence[rows], kind="stable")]


def outputs_on_test(run: Run, dataset: Dataset) -> Work[tuple[Split, np.ndarray]]:
    """The test set as the run's layer sees it, and the layer's outputs."""
    from softmax_core.engines.samples import outputs_for
    from softmax_core.features.extraction import features_of

    seen = yield from features_of(dataset, "test", run.features)
    return seen, outputs_for(seen, run.weight, run.bias)


def suspects(predictions: Predictions) -> np.ndarray:
    """The misclassified samples, starting with the label that got the lowest probability."""
    rows = np.flatnonzero(~predictions.correct)
    return rows[predictions.probabilities[rows, predictions.true[rows]].argsort(kind="stable")]
