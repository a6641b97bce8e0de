"""The mean loss + weight_decay / 2 · |w|² over all the samples, and its derivatives.

Parameters and gradients are (outputs, features + 1), with the bias last. Each pass takes the
samples a chunk at a time, so neither large data in float64 nor rows × classes is ever held whole.
"""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from softmax_core.engines.samples import Pausing, Samples
from softmax_core.from_scratch import sample_losses, softmax

MAX_KEPT = 4_000_000  # probabilities. Past this, each pass works them out afresh
MAX_CONVERTED = 16_000_000  # inputs that are kept as float64


class Point(NamedTuple):
    parameters: ndarray
    value: float
    gradient: ndarray
    variances: ndarray  # (outputs,): the sum over the samples of ∂²loss / ∂output²
    kept: list[ndarray]  # each chunk's predictions, if they are few enough


class Objective:
    def __init__(self, samples: Samples, outputs: int, weight_decay: float) -> None:
        self.samples, self.outputs, self.weight_decay = samples, outputs, weight_decay
        self.y = samples.targets[samples.rows].astype(np.intp if outputs > 1 else np.float64)
        self.weights = None if samples.weights is None else samples.weights[samples.rows]
        small = samples.is_sparse or len(samples) * samples.inputs.shape[1] <= MAX_CONVERTED
        self._converted = list(samples.chunks(outputs)) if small else None

    def with_decay(self, weight_decay: float) -> Self:
        other = copy.copy(self)
        other.weight_decay = weight_decay
        return other

    def at(self, parameters: ndarray) -> Pausing[Point]:
        n, kept = len(self.y), []
        loss, gradient, variances = 0.0, np.zeros_like(parameters), np.zeros(self.outputs)
        for part, x in self._chunks():
            y, outputs = self.y[part], _forward(parameters, x)
            p = _predictions(outputs)
            losses, errors = _losses_and_errors(outputs, p, y)
            loss += self._weighted(losses, part).sum()
            gradient += _backward(self._weighted(errors, part), x)
            variances += self._variances(p, part).sum(axis=1)
            if n * self.outputs <= MAX_KEPT:
                kept.append(p)
            yield
        value = loss / n + dot(parameters, self._penalty(parameters)) / 2
        gradient = gradient / n + self._penalty(parameters)
        return Point(parameters, float(value), gradient, variances, kept)

    def hessian_times(self, point: Point, v: ndarray) -> Pausing[ndarray]:
        """How the gradient at this point changes along v."""
        total = np.zeros_like(v)
        for part, x, p in self._predicted(point, approximate=bool(point.kept)):
            change = _forward(v.astype(x.dtype, copy=False), x)
            change = 2 * change if len(v) == 1 else p * (change - (p * change).sum(axis=0))
            total += _backward(self._weighted(change, part).astype(x.dtype, copy=False), x)
            yield
        return total / len(self.y) + self._penalty(v)

    def variances(self, point: Point) -> Iterator[tuple[slice, ndarray]]:
        """Each chunk's place, and its (outputs, rows) values of ∂²loss / ∂output²."""
        if not point.kept:
            yield from ((part, self._variances(p, part)) for part, _, p in self._predicted(point))
            return
        p = np.hstack(point.kept)
        yield slice(None), self._variances(p, slice(None))

    def _predicted(self, point: Point, approximate: bool = False) -> Iterator[tuple]:
        """Each chunk's place, its inputs, and its (outputs, rows) probabilities or numbers."""
        for i, (part, x) in enumerate(self._chunks(approximate)):
            p = point.kept[i] if point.kept else _predictions(_forward(point.parameters, x))
            yield part, x, p

    def _chunks(self, approximate: bool = False) -> Iterable[tuple[slice, Any]]:
        """A Newton step need only be roughly right, so large float32 data and pixels stay so."""
        quick = approximate and self.samples.inputs.dtype != np.float64
        dtype = np.float32 if quick else np.float64
        return self._converted or self.samples.chunks(self.outputs, dtype)

    def _variances(self, p: ndarray, part: slice) -> ndarray:
        """For cross-entropy it is the variance p (1 − p), kept above 0."""
        return self._weighted(np.full_like(p, 2) if len(p) == 1 else p * (1 - p) + 1e-12, part)

    def _weighted(self, values: ndarray, part: slice) -> ndarray:
        return values if self.weights is None else values * self.weights[part]

    def _penalty(self, parameters: ndarray) -> ndarray:
        """The penalty's gradient."""
        gradient = self.weight_decay * parameters
        gradient[:, -1] = 0
        return gradient


def dot(a: ndarray, b: ndarray) -> float:
    """The sum of the products, without the copy that np.vdot makes of column-major arrays."""
    return float(np.vdot(a.T, b.T) if a.flags.f_contiguous else np.vdot(a, b))


def _predictions(outputs: ndarray) -> ndarray:
    return outputs if len(outputs) == 1 else softmax(outputs.T).T


def _losses_and_errors(outputs: ndarray, p: ndarray, y: ndarray) -> tuple[ndarray, ndarray]:
    """Each sample's loss, and its gradient with respect to the outputs."""
    if len(p) == 1:
        return np.square(p[0] - y), 2 * (p - y)
    errors, true = p.flatten(), y * len(y) + np.arange(len(y))
    p_true = errors[true]
    errors[true] = p_true - 1  # p − onehot(y)
    underflowed = p_true.min(initial=1) < 1e-300
    return sample_losses(outputs.T, y) if underflowed else -np.log(p_true), errors.reshape(p.shape)


def _forward(parameters: ndarray, x: Any) -> ndarray:
    """(outputs, rows). Two classes need only their difference, which is half the work."""
    if len(parameters) == 2:
        half = (parameters[1] - parameters[0]) / 2
        logit = x @ half[:-1] + half[-1]
        return np.array([-logit, logit])
    return parameters[:, :-1] @ x.T + parameters[:, -1:]


def _backward(errors: ndarray, x: Any) -> ndarray:
    """(outputs, features + 1). Two classes have opposite errors."""
    result = np.empty((len(errors), x.shape[1] + 1), order="C" if isinstance(x, ndarray) else "F")
    result[:, :-1] = np.outer([-1, 1], errors[1] @ x) if len(errors) == 2 else errors @ x
    result[:, -1] = errors.sum(axis=1)
    return result
