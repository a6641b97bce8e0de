"""The mean loss + weight_decay / 2 · |w|² over all the samples, and its derivatives.

Parameters and gradients are (outputs, features + 1), with the bias last. Each pass takes the
samples a chunk at a time, so neither the data in float64 nor rows × classes is ever held whole.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from softmax_core.engines.samples import Pausing, Samples
from softmax_core.from_scratch import sample_losses, softmax

MAX_KEPT = 4_000_000  # probabilities. Past this, each pass works them out afresh


class Point(NamedTuple):
    parameters: ndarray
    value: float
    gradient: ndarray
    variances: ndarray  # (outputs,): the sum over the samples of ∂²loss / ∂output²
    kept: list[ndarray]  # each chunk's predictions, if they are few enough


class Objective:
    def __init__(self, samples: Samples, weight_decay: float) -> None:
        self.samples = samples
        self.decay = np.append(np.full(samples.inputs.shape[1], weight_decay), 0)

    def at(self, parameters: ndarray) -> Pausing[Point]:
        n, outputs = len(self.samples), len(parameters)
        loss, gradient, total_variances, kept = (
            0.0,
            np.zeros_like(parameters),
            np.zeros(outputs),
            [],
        )
        for part, x in self.samples.chunks(outputs):
            y, logits = self.samples.targets[self.samples.rows[part]], _forward(parameters, x)
            p = _predictions(logits)
            if outputs == 1:
                loss, errors = loss + np.square(p - y).sum(), 2 * (p - y)
            else:
                loss += sample_losses(logits.T, y.astype(np.intp)).sum()
                errors = p - (y == np.arange(outputs)[:, np.newaxis])  # p − onehot(y)
            gradient += _backward(errors, x)
            total_variances += variances(p).sum(axis=1)
            if n * outputs <= MAX_KEPT:
                kept.append(p)
            yield
        value = loss / n + (self.decay * parameters**2).sum() / 2
        gradient = gradient / n + self.decay * parameters
        return Point(parameters, float(value), gradient, total_variances, kept)

    def hessian_times(self, point: Point, v: ndarray) -> Pausing[ndarray]:
        """How the gradient at this point changes along v."""
        total = np.zeros_like(v)
        for x, p in self.predictions(point):
            output_change = _forward(v, x)
            change = (
                2 * output_change
                if len(v) == 1
                else p * (output_change - (p * output_change).sum(axis=0))
            )
            total += _backward(change, x)
            yield
        return total / len(self.samples) + self.decay * v

    def predictions(self, point: Point) -> Iterator[tuple[ndarray, ndarray]]:
        """Each chunk's inputs, and its (outputs, rows) probabilities or predicted numbers."""
        for i, (_, x) in enumerate(self.samples.chunks(len(point.parameters))):
            yield x, point.kept[i] if point.kept else _predictions(_forward(point.parameters, x))


def variances(p: ndarray) -> ndarray:
    """∂²loss / ∂output², kept above 0. For cross-entropy it is the variance p (1 − p)."""
    return np.full_like(p, 2) if len(p) == 1 else p * (1 - p) + 1e-12


def _predictions(outputs: ndarray) -> ndarray:
    return outputs if len(outputs) == 1 else softmax(outputs.T).T


def _forward(parameters: ndarray, x: ndarray) -> ndarray:
    return parameters[:, :-1] @ x.T + parameters[:, -1:]  # (outputs, rows)


def _backward(errors: ndarray, x: ndarray) -> ndarray:
    return np.column_stack([errors @ x, errors.sum(axis=1)])  # (outputs, features + 1)
