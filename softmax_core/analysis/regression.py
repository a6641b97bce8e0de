"""The loss of a linear regression is a quadratic: its minimum, its Hessian and its contours."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from softmax_core.data.dataset import Split
from softmax_core.engines.exact.least_squares import LeastSquares
from softmax_core.engines.samples import Samples
from softmax_core.progress import Progress, Work, labelled
from softmax_core.settings import TrainConfig

Shortfall = Literal["weight decay", "too few steps", "steps too large", "unknown"]


@dataclass(frozen=True, eq=False)
class LossSurface:
    """Parameters are the weights, then the bias."""

    minimum: np.ndarray  # the least-squares solution
    min_loss: float  # the mean squared error there
    hessian: np.ndarray  # of the mean squared error: the same everywhere
    _eigenvalues: dict[float, float] = field(default_factory=dict)  # slow to find for a wide table

    def top_eigenvalue(self, weight_decay: float) -> float:
        """Of the Hessian, penalty included: the curvature in the steepest direction."""
        if weight_decay not in self._eigenvalues:
            eigenvalues = np.linalg.eigvalsh(self._penalised(weight_decay))
            self._eigenvalues[weight_decay] = float(eigenvalues[-1])
        return self._eigenvalues[weight_decay]

    def critical_lr(self, config: TrainConfig) -> float | None:
        """Above this rate, full-batch descent must diverge. Known only for constant-rate SGD.

        In the steepest direction, a step multiplies the error by 1 − lr · λ, the top eigenvalue.
        That passes −1 at lr = 2 / λ. Momentum m stretches that limit by 1 + m.
        """
        if config.optimizer != "sgd" or config.schedule != "constant":
            return None
        return 2 * (1 + config.momentum) / self.top_eigenvalue(config.weight_decay)

    def shortfall(
        self, parameters: np.ndarray, config: TrainConfig, steps: int
    ) -> Shortfall | None:
        """Why a finished run is far from the least-squares fit, or None if it is close."""
        if self._is_close(parameters, self.minimum):
            return None
        hessian, goal = self._penalised(config.weight_decay), self.minimum
        if config.weight_decay:
            goal = np.linalg.solve(hessian, self.hessian @ self.minimum)
            if self._is_close(parameters, goal):
                return "weight decay"
        if config.optimizer != "sgd" or config.earlier:
            return "unknown"
        # Descent shrinks an error by exp(−curvature · the sum of the learning rates). If that is
        # tiny for the error that is left, then it is not left over: the steps keep renewing it.
        error = parameters - goal
        curvature = error @ hessian @ error / (error @ error)
        mean_lr = config.lr / 2 if config.schedule == "cosine" else config.lr
        rates = steps * mean_lr / (1 - config.momentum)
        return "too few steps" if curvature * rates < 10 else "steps too large"

    def _is_close(self, parameters: np.ndarray, goal: np.ndarray) -> bool:
        """In loss, and in the weights too: along a flat valley the loss hides a large error."""
        error = parameters - goal
        excess = error @ self.hessian @ error / 2
        explained = self.minimum[:-1] @ self.hessian[:-1, :-1] @ self.minimum[:-1] / 2  # the scale
        if excess <= 1e-3 * self.min_loss + 1e-6 * explained + 1e-12:
            return True
        near = np.linalg.norm(error[:-1]) <= 0.25 * np.linalg.norm(self.minimum[:-1])
        return bool(near and excess <= 0.25 * self.min_loss + 1e-5 * explained)

    def _penalised(self, weight_decay: float) -> np.ndarray:
        return self.hessian + np.diag(np.append(np.full(len(self.minimum) - 1, weight_decay), 0))

    def contours(self, i: int, j: int, reach: np.ndarray, levels: int) -> np.ndarray:
        """Ellipses of equal loss, (levels, points, 2), as parameters i and j leave the minimum.

        They are evenly spaced, out to the highest of the points in `reach`, (n, 2).
        """
        curvatures, axes = np.linalg.eigh(self.hessian[np.ix_([i, j], [i, j])])
        curvatures = curvatures.clip(min=1e-8 * curvatures[-1] or 1)  # a flat direction gives lines
        centre, angles = self.minimum[[i, j]], np.linspace(0, 2 * np.pi, 49)
        ellipse = np.column_stack([np.cos(angles), np.sin(angles)]) / np.sqrt(curvatures) @ axes.T
        radius = np.sqrt((((reach - centre) @ axes) ** 2 @ curvatures).max())
        return centre + np.linspace(0, radius, levels + 1)[1:, None, None] * ellipse


def loss_surface(split: Split, rows: np.ndarray) -> Work[LossSurface]:
    """In short slices, as a wide table takes many seconds."""
    samples, size = Samples.of(split, np.float64).only(rows), split.inputs.shape[1] + 1
    solving = LeastSquares(samples, 0).step(np.zeros((1, size)))
    (minimum,), _ = yield from labelled(solving, Progress("Solving least squares", 0))
    hessian, loss = np.zeros((size, size)), 0.0
    for place, x in samples.chunks():
        x = np.column_stack([x, np.ones(len(x))])
        hessian += 2 * x.T @ x / len(rows)
        loss += np.square(x @ minimum - split.targets[rows[place]]).sum() / len(rows)
        yield Progress("Measuring the loss surface", place.stop / len(rows))
    return LossSurface(minimum, float(loss), hessian)


def along_feature(
    x: np.ndarray, y: np.ndarray, parameters: np.ndarray, feature: int
) -> tuple[np.ndarray, np.ndarray]:
    """Targets and predictions with the other features' share taken out, so the fit is one line.

    The gap between the two is each sample's true residual.
    """
    line = parameters[feature] * x[:, feature] + parameters[-1]
    return y - (x @ parameters[:-1] + parameters[-1]) + line, line
