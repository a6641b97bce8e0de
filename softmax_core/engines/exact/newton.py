"""Softmax regression solved to its minimum by Newton's method, in float64.

It minimises the mean cross-entropy + weight_decay / 2 · |W|². A step solves H s = −g, for the
gradient g and the Hessian H. H is too large to write down, so conjugate gradients find s from
products H v alone, preconditioned by an approximate inverse of H.

Parameters, gradients and steps are all (classes, features + 1), with the bias last.
"""

from collections.abc import Callable

import numpy as np

from softmax_core.engines.samples import Samples
from softmax_core.from_scratch import cross_entropy, logit_gradient, softmax

Operator = Callable[[np.ndarray], np.ndarray]

TOLERANCE = 1e-12  # on how much lower the loss could still go
GRADIENT_TOLERANCE = 1e-4  # for a feature of size 1
MAX_CG_ITERATIONS = 50  # in one step, so that a run can be stopped
MAX_PRECONDITIONER_SIZE = 12_000_000  # numbers


class Newton:
    def __init__(self, samples: Samples, classes: int, weight_decay: float) -> None:
        self.samples = samples
        self.y = samples.targets[samples.rows].astype(np.intp)
        self.decay = np.append(np.full(samples.inputs.shape[1], weight_decay), 0)
        self.parameters = np.zeros((classes, len(self.decay)))
        self.logits = np.zeros((classes, len(samples)))
        self.preconditioner = BlockPreconditioner(samples, classes, weight_decay)

    def step(self) -> bool:  # whether it has converged
        loss = self._objective(self.parameters, self.logits)
        p, errors = softmax(self.logits.T).T, logit_gradient(self.logits.T, self.y).T
        gradient = self._backward(lambda x, part: errors[:, part]) + self.decay * self.parameters

        def hessian_times(v: np.ndarray) -> np.ndarray:
            def change_in_p(x: np.ndarray, part: slice) -> np.ndarray:
                moved = v[:, :-1] @ x.T + v[:, -1:]
                return p[:, part] * (moved - (p[:, part] * moved).sum(axis=0))

            return self._backward(change_in_p) + self.decay * v

        step = conjugate_gradients(hessian_times, -gradient, self.preconditioner.inverse(p))
        moved = self.samples.outputs(step[:, :-1], step[:, -1])
        decrement = abs(np.vdot(gradient, step))  # twice the fall in loss that it predicts
        # A wild outlier can make every step look useless while the slope is still steep.
        flat = (np.abs(gradient) < GRADIENT_TOLERANCE * self.preconditioner.feature_sizes).all()
        for share in 0.5 ** np.arange(40):  # far from the minimum, a whole step can overshoot
            parameters, logits = self.parameters + share * step, self.logits + share * moved
            if self._objective(parameters, logits) <= loss - share * decrement / 9 + 1e-15:
                self.parameters, self.logits = parameters, logits
                break
        return bool(flat and decrement < TOLERANCE)

    def _objective(self, parameters: np.ndarray, logits: np.ndarray) -> float:
        return cross_entropy(logits.T, self.y) + (self.decay * parameters**2).sum() / 2

    def _backward(self, errors_of: Callable[[np.ndarray, slice], np.ndarray]) -> np.ndarray:
        """The mean of errors · xᵀ, a chunk at a time, so the data is never all in float64."""
        total = np.zeros_like(self.parameters)
        for part, x in self.samples.chunks():
            errors = errors_of(x, part)
            total[:, :-1] += errors @ x
            total[:, -1] += errors.sum(axis=1)
        return total / len(self.samples)


def conjugate_gradients(times: Operator, b: np.ndarray, preconditioner: Operator) -> np.ndarray:
    """An s with times(s) ≈ b. The tolerance tightens as b shrinks, toward the minimum."""
    solution, residual, direction = np.zeros_like(b), b, preconditioner(b)
    size = np.vdot(residual, direction)
    tolerance = size * np.clip(np.sqrt(abs(size)), 0.001, 0.1)
    for _ in range(MAX_CG_ITERATIONS):
        if size <= tolerance:
            break
        product = times(direction)
        distance = size / np.vdot(direction, product)
        solution, residual = solution + distance * direction, residual - distance * product
        preconditioned = preconditioner(residual)
        before, size = size, np.vdot(residual, preconditioned)
        direction = preconditioned + size / before * direction
    return solution


class BlockPreconditioner:
    """The Hessian as if each class stood alone: the mean of p (1 − p) x xᵀ, plus the decay.

    Where the features are too many, it holds the axes along which they vary most, and one number
    for all the rest.
    """

    def __init__(self, samples: Samples, classes: int, weight_decay: float) -> None:
        some = samples.floats(samples.rows[:: -(-len(samples) // 4000)])
        self.mean, self.weight_decay = some.mean(axis=0), weight_decay
        self.feature_sizes = np.append(np.quantile(np.abs(some[::8]), 0.9, axis=0).clip(min=1), 1)
        some -= self.mean
        n, features = some.shape
        width = min(
            max(n, 200), int(np.sqrt(MAX_PRECONDITIONER_SIZE / classes))
        )  # n rows span n axes
        if width >= features:
            width, self.axes = features, np.eye(features)
        else:
            seeds = some[np.linspace(0, n - 1, width).astype(int)]
            self.axes = np.linalg.qr(some.T @ (some @ seeds.T))[0]  # (features, width)
        left_over = np.square(some - some @ self.axes @ self.axes.T).sum() / n
        self.other_variance = left_over / max(1, features - width)
        self.other_variance += 1e-9 * np.square(some).mean()  # or rounding would be amplified

        self.x = np.ones((len(samples), width + 1), np.float32)
        for part, x in samples.chunks():
            self.x[part, :-1] = (x - self.mean) @ self.axes

    def inverse(self, p: np.ndarray) -> Operator:
        variances = p * (1 - p) + 1e-12
        inverses = [np.linalg.inv(self._block(row)) for row in variances]
        elsewhere = variances.mean(axis=1, keepdims=True) * self.other_variance + self.weight_decay

        def apply(v: np.ndarray) -> np.ndarray:
            centred = v[:, :-1] - v[:, -1:] * self.mean
            along = np.column_stack([centred @ self.axes, v[:, -1]])
            solved = np.stack([each @ row for each, row in zip(inverses, along, strict=True)])
            weight = solved[:, :-1] @ self.axes.T
            weight += (centred - along[:, :-1] @ self.axes.T) / elsewhere
            result = np.column_stack([weight, solved[:, -1] - weight @ self.mean])
            return result - result.mean(axis=0)  # moving all the classes alike changes nothing

        return apply

    def _block(self, variance: np.ndarray) -> np.ndarray:
        """From rows sampled in proportion to their variance, which for most rows is near 0."""
        n, width = self.x.shape
        draws, cumulative = max(1000, 4 * width), variance.cumsum()
        quantiles = (np.arange(draws) + 0.5) / draws * cumulative[-1]
        rows, counts = np.unique(np.searchsorted(cumulative, quantiles), return_counts=True)
        x = self.x[rows] * np.sqrt(counts * cumulative[-1] / draws / n)[:, np.newaxis]
        block = x.T @ x
        block[np.diag_indices(width)] *= 1 + 1e-9  # so that rounding cannot make it singular
        block[np.diag_indices(width - 1)] += self.weight_decay
        return block
