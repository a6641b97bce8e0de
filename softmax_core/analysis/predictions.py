"""What a classifier says about each sample, and ways to look through that."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError
from softmax_core.from_scratch import softmax
from softmax_core.messages import listed, quoted
from softmax_core.progress import Progress, Work
from softmax_core.settings import Setting
from softmax_core.training.cross_validation import Fold
from softmax_core.training.run import Run

OUTCOMES = ("all", "misclassified", "correct")
ORDERS = ("index", "most-confident", "least-sure")
MAX_LOGITS = 120_000  # in one chunk: so few that they stay in the CPU's cache
MAX_INPUTS = 2_000_000
THRESHOLD = Setting("The threshold", 0.5, "", limits=(0, 1))


class Threshold(NamedTuple):
    """For two classes: name the positive one whenever its probability is above this."""

    positive: int
    probability: float = 0.5

    @classmethod
    def of(cls, subject: Dataset | Run, given: float | tuple[str, float]) -> "Threshold":
        """From a class's name and a probability, or from the positive class's probability."""
        classes = subject.classes
        if len(classes) != 2:
            raise LabError("A threshold is only for a model with two classes. Leave it unset.")
        if isinstance(given, tuple | list) and len(given) == 2:
            if (name := str(given[0])) not in classes:
                raise LabError(f"There is no class {quoted(name)}. Choose from {listed(classes)}.")
            return cls(classes.index(name), THRESHOLD.check(given[1]))
        probability = THRESHOLD.check(given)
        if subject.positive is None:
            raise LabError(
                "This model's file does not say which class is the positive one. Name it, as in "
                f"--threshold {quoted(f'{classes[1]}={given}')} or threshold={classes[1], given}."
            )
        return cls(subject.positive, probability)

    def passes(self, log_odds: np.ndarray) -> np.ndarray:
        """`log_odds` are those of the second class: its logit less the first's."""
        with np.errstate(divide="ignore"):
            cut = np.log(self.probability) - np.log1p(-self.probability)
        return (log_odds if self.positive else -log_odds) > cut


def decide(logits: np.ndarray, threshold: Threshold | None = None) -> np.ndarray:
    """Each row's class: the likeliest, or the one that the threshold gives."""
    if threshold is None:
        return logits.argmax(axis=1)
    passes = threshold.passes(logits[:, 1] - logits[:, 0])
    return np.where(passes, threshold.positive, 1 - threshold.positive)


class Predictions:
    """A few numbers for each sample. All the logits, rows × classes, might not fit in memory."""

    def __init__(self, true: np.ndarray, classes: int) -> None:
        self.true, self.classes = true.astype(np.intp), classes
        self.predicted = np.zeros(len(true), np.intp)
        self.confidence = np.zeros(len(true))  # the probability of the predicted class
        self.true_probability = np.zeros(len(true))
        # Of the second of two classes. It still ranks samples whose probabilities round to 1.
        self.log_odds = np.zeros(len(true) if classes == 2 else 0)

    def record(self, rows: np.ndarray, logits: np.ndarray) -> None:
        p, each = softmax(logits.astype(np.float64)), np.arange(len(rows))
        self.predicted[rows] = predicted = logits.argmax(axis=1)
        self.confidence[rows] = p[each, predicted]
        self.true_probability[rows] = p[each, self.true[rows]]
        if self.classes == 2:
            self.log_odds[rows] = logits[:, 1] - logits[:, 0]

    @cached_property
    def correct(self) -> np.ndarray:
        return self.predicted == self.true

    @cached_property
    def confusion(self) -> np.ndarray:
        """Counts, with a row for each true class and a column for each predicted class."""
        cells = self.true * self.classes + self.predicted
        return np.bincount(cells, minlength=self.classes**2).reshape(self.classes, -1)

    @cached_property
    def mistakes(self) -> np.ndarray:
        """The confusion matrix without its diagonal."""
        return self.confusion - np.diag(np.diag(self.confusion))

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


def rows_at_once(run: Run) -> int:
    outputs, features = run.weight.shape
    return max(1, min(MAX_LOGITS // outputs, MAX_INPUTS // features))


def logits_of(run: Run, seen: Split, rows: np.ndarray) -> np.ndarray:
    """(rows, classes), for a few rows of a split as the run's layer sees it."""
    from softmax_core.engines.samples import outputs_for

    return outputs_for(Split(seen.inputs[rows], seen.targets[rows]), run.weight, run.bias)


def probabilities_of(run: Run, seen: Split, row: int) -> np.ndarray:
    return softmax(logits_of(run, seen, np.array([row]))[0].astype(np.float64))


def classify_folds(targets: np.ndarray, folds: Sequence[Fold]) -> Work[Predictions]:
    """Each fold's samples by its own run. The answers are in the order of `targets`."""
    rows = np.sort(np.concatenate([fold.rows for fold in folds]))
    classes, done = len(folds[0].run.classes), 0
    predictions = Predictions(targets[rows], classes)
    for run, own_rows, seen, seen_rows in folds:
        step = rows_at_once(run)
        for start in range(0, len(own_rows), step):
            chunk = slice(start, start + step)
            logits = logits_of(run, seen, seen_rows[chunk])
            predictions.record(rows.searchsorted(own_rows[chunk]), logits)
            done += len(logits)
            yield Progress("Classifying", done / len(rows))
    return predictions


def classify_test(run: Run, dataset: Dataset) -> Work[tuple[Split, Predictions]]:
    """The test set as the run's layer sees it, and the run's answers."""
    from softmax_core.features.extraction import features_of

    seen = yield from features_of(dataset, "test", run.features)
    rows = np.arange(len(seen))
    return seen, (yield from classify_folds(seen.targets, [Fold(run, rows, seen, rows)]))


def suspects(predictions: Predictions) -> np.ndarray:
    """The misclassified samples, starting with the label that got the lowest probability."""
    rows = np.flatnonzero(~predictions.correct)
    return rows[np.argsort(predictions.true_probability[rows], kind="stable")]
