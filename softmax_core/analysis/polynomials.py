"""Underfitting and overfitting: linear regression on the powers x, x², x³... of one input."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from softmax_core.data.builtin.curve import noisy_curve, true_curve
from softmax_core.data.dataset import Split
from softmax_core.engines.exact.least_squares import least_squares

GRID = np.linspace(-1, 1, 201)
Verdict = Literal["good", "degree too low", "decay too strong", "overfitted"]


def powers(x: np.ndarray, degree: int) -> np.ndarray:
    """(n,) -> (n, degree): the features x, x², ..."""
    return np.vander(x, degree + 1, increasing=True)[:, 1:]


@dataclass(frozen=True)
class CurveFit:
    """The least-squares polynomial through the noisy curve."""

    degree: int
    weight_decay: float
    samples: int
    noise: float

    @cached_property
    def splits(self) -> tuple[Split, Split]:
        return noisy_curve(self.samples, self.noise)

    @cached_property
    def parameters(self) -> np.ndarray:
        train = self.splits[0]
        x = powers(train.inputs[:, 0], self.degree)
        return least_squares(x, train.targets, self.weight_decay)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return powers(x, self.degree) @ self.parameters[:-1] + self.parameters[-1]

    @cached_property
    def losses(self) -> tuple[float, float]:
        """The mean squared error on the training set, and on the test set."""
        train, test = (_mse(self.predict(s.inputs[:, 0]), s.targets) for s in self.splits)
        return train, test

    @property
    def noise_loss(self) -> float:
        """The true curve's own test loss, which no fit can expect to beat."""
        test = self.splits[1]
        return _mse(true_curve(test.inputs[:, 0]), test.targets)

    @property
    def bias_loss(self) -> float:
        """What this degree and decay would still miss with endless samples and no noise."""
        x, y = powers(GRID, self.degree), true_curve(GRID)
        parameters = least_squares(x, y, self.weight_decay)
        return _mse(x @ parameters[:-1] + parameters[-1], y)

    @property
    def verdict(self) -> Verdict:
        """Of the test loss beyond the noise, what bias does not explain is due to the samples."""
        excess, bias = self.losses[1] - self.noise_loss, self.bias_loss
        if excess <= self.noise_loss / 2 + 0.01:
            return "good"
        if bias < excess / 3:
            return "overfitted"
        without_decay = replace(self, weight_decay=0).bias_loss
        return "degree too low" if without_decay > bias / 2 else "decay too strong"


def _mse(predictions: np.ndarray, targets: np.ndarray) -> float:
    return float(np.mean((predictions - targets) ** 2))
