"""How much of a score, or of a gap between two scores, is sampling error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Z_95 = 1.959964


def accuracy_interval(accuracy: float, n: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sensible for few samples and near 0 or 1."""
    denominator = 1 + Z_95**2 / n
    centre = (accuracy + Z_95**2 / (2 * n)) / denominator
    variance = max(accuracy * (1 - accuracy), 0) / n + (Z_95 / (2 * n)) ** 2
    half = Z_95 * math.sqrt(variance) / denominator
    return max(centre - half, 0), min(centre + half, 1)


def folds_accuracy_interval(accuracy: float, n: int, folds: Sequence[float]) -> tuple[float, float]:
    """A 95% interval that spans both Wilson's and Student's t interval over the folds.

    Either alone is too narrow, as the folds' models share most of their training samples.
    """
    (low, high), half = accuracy_interval(accuracy, n), _t_spread(folds) / math.sqrt(len(folds))
    return max(min(low, accuracy - half), 0), min(max(high, accuracy + half), 1)


def folds_error_interval(mean: float, folds: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for a mean squared error, on a log scale, as its distribution is skewed.

    Nadeau and Bengio's second term allows for the training samples that the folds' models share.
    """
    half = _t_spread(folds) * math.sqrt(1 / len(folds) + 1 / (len(folds) - 1))
    ratio = math.exp(min(half / mean, 100)) if mean else 1.0
    return mean / ratio, mean * ratio


def _t_spread(scores: Sequence[float]) -> float:
    """The scores' standard deviation, times the 97.5% quantile of Student's t."""
    from scipy.special import stdtrit  # type: ignore[import-untyped]

    return float(stdtrit(len(scores) - 1, 0.975) * np.std(scores, ddof=1))


class PairedTest(NamedTuple):
    only_first: int  # samples that the first model alone got right
    only_second: int
    p_value: float

    @property
    def beyond_chance(self) -> bool:
        return self.p_value < 0.05


def paired_test(first_right: np.ndarray, second_right: np.ndarray) -> PairedTest:
    """McNemar's exact test: for equally good models, each disagreement is a coin toss."""
    first = int((first_right & ~second_right).sum())
    second = int((second_right & ~first_right).sum())
    n, k = first + second, np.arange(1, min(first, second) + 1)
    log_binomials = np.append(0, np.cumsum(np.log((n - k + 1) / k)))  # n choose 0, 1, 2, ...
    tail = float(np.exp(log_binomials - n * math.log(2)).sum())
    return PairedTest(first, second, min(1.0, 2 * tail))
