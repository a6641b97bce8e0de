"""The loss of a linear regression is a bowl. This finds its bottom, its shape and its steepness."""

from dataclasses import dataclass, field

import numpy as np

from softmax_core.data.dataset import Split
from softmax_core.engines.exact.least_squares import least_squares
from softmax_core.settings import TrainConfig


@dataclass(frozen=True, eq=False)
class Bowl:
    """Parameters are the weights, then the bias."""

    bottom: np.ndarray  # the least-squares solution
    floor: float  # the mean squared error there
    hessian: np.ndarray  # of the mean squared error: the same everywhere
    _steepness: dict[float, float] = field(default_factory=dict)  # slow to find for a wide table

    @classmethod
    def of(cls, split: Split, rows: np.ndarray) -> "Bowl":
        x, y = split.inputs[rows].astype(np.float64), split.targets[rows]
        bottom, with_ones = least_squares(x, y), np.column_stack([x, np.ones(len(x))])
        floor = float(np.mean((with_ones @ bottom - y) ** 2))
        return cls(bottom, floor, 2 * with_ones.T @ with_ones / len(x))

    def steepness(self, weight_decay: float) -> float:
        """The Hessian's largest eigenvalue, penalty included."""
        if weight_decay not in self._steepness:
            penalty = np.diag(np.append(np.full(len(self.bottom) - 1, weight_decay), 0))
            self._steepness[weight_decay] = float(np.linalg.eigvalsh(self.hessian + penalty)[-1])
        return self._steepness[weight_decay]

    def critical_lr(self, config: TrainConfig) -> float | None:
        """Above this rate, full-batch descent must diverge. Known only for constant-rate SGD.

        Along the steepest direction, each step multiplies the error by 1 − lr · steepness, which
        passes −1 at lr = 2 / steepness. Momentum m stretches that limit by 1 + m.
        """
        if config.optimizer != "sgd" or config.schedule != "constant":
            return None
        return 2 * (1 + config.momentum) / self.steepness(config.weight_decay)

    def slice(self, i: int, j: int, across: np.ndarray, up: np.ndarray) -> np.ndarray:
        """The loss, (up, across), as parameters i and j vary and the rest stay at their best."""
        a, b = np.meshgrid(across - self.bottom[i], up - self.bottom[j])
        h = self.hessian
        return self.floor + (h[i, i] * a**2 + 2 * h[i, j] * a * b + h[j, j] * b**2) / 2


def along_feature(
    x: np.ndarray, y: np.ndarray, parameters: np.ndarray, feature: int
) -> tuple[np.ndarray, np.ndarray]:
    """Targets and predictions with the other features' share taken out, so the fit is one line.

    The gap between the two is each sample's true residual.
    """
    line = parameters[feature] * x[:, feature] + parameters[-1]
    return y - (x @ parameters[:-1] + parameters[-1]) + line, line
