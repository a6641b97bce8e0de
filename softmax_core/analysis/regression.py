"""The loss of a linear regression is a quadratic: its minimum, its Hessian and its contours."""

from dataclasses import dataclass, field

import numpy as np

from softmax_core.data.dataset import Split
from softmax_core.engines.exact.least_squares import least_squares
from softmax_core.settings import TrainConfig


@dataclass(frozen=True, eq=False)
class LossSurface:
    """Parameters are the weights, then the bias."""

    minimum: np.ndarray  # the least-squares solution
    min_loss: float  # the mean squared error there
    hessian: np.ndarray  # of the mean squared error: the same everywhere
    _eigenvalues: dict[float, float] = field(default_factory=dict)  # slow to find for a wide table

    @classmethod
    def of(cls, split: Split, rows: np.ndarray) -> "LossSurface":
        x, y = split.inputs[rows].astype(np.float64), split.targets[rows]
        minimum, with_ones = least_squares(x, y), np.column_stack([x, np.ones(len(x))])
        min_loss = float(np.mean((with_ones @ minimum - y) ** 2))
        return cls(minimum, min_loss, 2 * with_ones.T @ with_ones / len(x))

    bottom = property(lambda self: self.minimum)

    def top_eigenvalue(self, weight_decay: float) -> float:
        """Of the Hessian, penalty included: the curvature in the steepest direction."""
        if weight_decay not in self._eigenvalues:
            penalty = np.diag(np.append(np.full(len(self.minimum) - 1, weight_decay), 0))
            self._eigenvalues[weight_decay] = float(np.linalg.eigvalsh(self.hessian + penalty)[-1])
        return self._eigenvalues[weight_decay]

    def critical_lr(self, config: TrainConfig) -> float | None:
        """Above this rate, full-batch descent must diverge. Known only for constant-rate SGD.

        In the steepest direction, a step multiplies the error by 1 − lr · λ, the top eigenvalue.
        That passes −1 at lr = 2 / λ. Momentum m stretches that limit by 1 + m.
        """
        if config.optimizer != "sgd" or config.schedule != "constant":
            return None
        return 2 * (1 + config.momentum) / self.top_eigenvalue(config.weight_decay)

    def slice(self, i: int, j: int, across: np.ndarray, up: np.ndarray) -> np.ndarray:
        """The loss, (up, across), as parameters i and j vary and the rest stay at their best."""
        a, b = np.meshgrid(across - self.minimum[i], up - self.minimum[j])
        h = self.hessian
        return self.min_loss + (h[i, i] * a**2 + 2 * h[i, j] * a * b + h[j, j] * b**2) / 2


def along_feature(
    x: np.ndarray, y: np.ndarray, parameters: np.ndarray, feature: int
) -> tuple[np.ndarray, np.ndarray]:
    """Targets and predictions with the other features' share taken out, so the fit is one line.

    The gap between the two is each sample's true residual.
    """
    line = parameters[feature] * x[:, feature] + parameters[-1]
    return y - (x @ parameters[:-1] + parameters[-1]) + line, line


Bowl = LossSurface
