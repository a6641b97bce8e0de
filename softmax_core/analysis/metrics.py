"""Scores that say more than accuracy does."""

from typing import NamedTuple

import numpy as np

from softmax_core.analysis.predictions import Predictions, Threshold
from softmax_core.analysis.ranking import largest
from softmax_core.data.dataset import Dataset


class ClassScores(NamedTuple):
    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray
    support: np.ndarray


def class_scores(confusion: np.ndarray) -> ClassScores:
    """A score with nothing to divide by is NaN."""
    right, true, predicted = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return ClassScores(right / predicted, right / true, 2 * right / (true + predicted), true)


class RankingScores(NamedTuple):
    """How well two classes are told apart, over all thresholds."""

    roc_auc: float
    average_precision: float


def ranking_scores(predictions: Predictions, positive: int) -> RankingScores:
    """NaN unless both classes occur."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    is_positive = predictions.true == positive
    if is_positive.all() or not is_positive.any():
        return RankingScores(np.nan, np.nan)
    pair = is_positive, np.nan_to_num(predictions.log_odds) * (1 if positive else -1)
    return RankingScores(float(roc_auc_score(*pair)), float(average_precision_score(*pair)))


class AtThreshold(NamedTuple):
    support: int  # samples of the positive class
    named: int  # samples for which the model names it
    found: int  # those that are both
    precision: float
    recall: float
    accuracy: float


def at_threshold(predictions: Predictions, threshold: Threshold) -> AtThreshold:
    true, named = predictions.true == threshold.positive, threshold.passes(predictions.log_odds)
    counts = support, times, found = int(true.sum()), int(named.sum()), int((true & named).sum())
    precision, recall = (found / total if total else np.nan for total in (times, support))
    return AtThreshold(*counts, precision, recall, float(np.mean(true == named)))


def most_confused(mistakes: np.ndarray, most: int) -> list[tuple[int, int, int]]:
    """(true class, predicted class, count), commonest first."""
    cells = largest(mistakes, most)
    found = [(*divmod(int(cell), len(mistakes)), int(mistakes.flat[cell])) for cell in cells]
    return [each for each in found if each[2]]


class Reliability(NamedTuple):
    """For each bin of confidence that holds any samples."""

    confidence: np.ndarray
    accuracy: np.ndarray
    samples: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between confidence and accuracy."""
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.samples))


def reliability(predictions: Predictions, bins: int = 10) -> Reliability:
    which = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], predictions.confidence)
    count = np.bincount(which)
    confidence = np.bincount(which, predictions.confidence)
    right = np.bincount(which, predictions.correct)
    used = count > 0
    return Reliability(confidence[used] / count[used], right[used] / count[used], count[used])


def above_thresholds(predictions: Predictions, thresholds: np.ndarray) -> tuple[np.ndarray, ...]:
    """If the model answers only when this sure: the share answered, and the accuracy on those.

    The thresholds must be in rising order. Where nothing is answered, the accuracy is NaN.
    """
    passed = np.searchsorted(thresholds, predictions.confidence, side="right")

    def at_least(weights: np.ndarray | None) -> np.ndarray:
        return np.cumsum(np.bincount(passed, weights, len(thresholds) + 1)[::-1])[::-1][1:]

    answered, right = at_least(None), at_least(predictions.correct)
    return answered / len(passed), right / np.where(answered, answered, np.nan)


def baseline(dataset: Dataset) -> dict[str, float] | None:
    """The test score of always giving the training set's commonest class, or its mean."""
    train, test = dataset.train.targets, dataset.test.targets
    if not len(test):
        return None
    if dataset.classes:
        return {"accuracy": float(np.mean(test == np.bincount(train.astype(np.intp)).argmax()))}
    return {"rmse": float(np.sqrt(np.mean((test - train.mean()) ** 2)))}
