"""Approximate inverses of the Hessian, with which conjugate gradients need few iterations.

Both treat each class as if it stood alone, with a Hessian of its own: the mean of p (1 − p) x xᵀ,
plus the weight decay.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy import ndarray
from scipy.linalg import get_lapack_funcs  # type: ignore[import-untyped]

from softmax_core.engines.exact.objective import Objective, Point
from softmax_core.engines.samples import Pausing, Samples

Operator = Callable[[ndarray], ndarray]

MAX_WIDTH = 1_200  # so that no QR or inverse takes more than a few tenths of a second
SAMPLED = 12_000_000  # numbers, in the rows from which the axes are found
ALL_ROWS_WORK = 400_000_000  # multiply-adds. Past this, the blocks are made from a sample of rows
FLOAT32_WORK = 500_000  # and past this in one block, it is made in float32
LEAST_DECAY = 1e-30  # so that a constant column has an inverse


class Diagonal:
    """For sparse data, whose columns seldom meet: only the diagonal of each class's Hessian."""

    def __init__(self, samples: Samples) -> None:
        self.squares = samples.inputs[samples.rows].power(2)
        self.feature_sizes = np.append(np.sqrt(self.squares.max(axis=0).toarray()).clip(min=1), 1)

    def inverse(self, objective: Objective, point: Point) -> Pausing[Operator]:
        diagonal = np.zeros_like(point.parameters)
        for part, variances in objective.variances(point):
            diagonal[:, :-1] += variances @ self.squares[part]
            yield
        diagonal[:, -1] = point.variances
        diagonal /= self.squares.shape[0]
        diagonal[:, :-1] += objective.weight_decay or LEAST_DECAY
        return lambda v: _centred_on_classes(v / diagonal)


class Blocks:
    """Each class's Hessian along the axes in which the data varies most, up to `width` of them.

    One number stands for all the other axes.
    """

    mean: ndarray
    axes: ndarray | None = None  # (features, width), unless every feature is an axis
    other_variance = 0.0  # along each of the remaining axes
    x: ndarray  # (N, width + 1) float32: centred, along the axes, then a 1 for the bias
    feature_sizes: ndarray  # (features + 1,): a typical large value of each, and at least 1

    def fit(self, samples: Samples, width: int) -> Pausing[Self]:
        features = samples.inputs.shape[1]
        stride = -(-len(samples) // min(4000, SAMPLED // features + 1))
        subset = samples.floats(samples.rows[::stride])
        sizes = np.sort(np.abs(subset[::8]), axis=0)
        self.feature_sizes = np.append(sizes[int(0.9 * len(sizes))].clip(min=1), 1)
        self.mean = subset.mean(axis=0)
        width = min(max(len(subset), 200), width, MAX_WIDTH, features)  # n rows span n axes
        if width < features:
            yield from self._find_axes(subset - self.mean, width)
        self.x = np.ones((len(samples), width + 1), np.float32)
        for part, x in samples.chunks():
            self.x[part, :-1] = x - self.mean if self.axes is None else (x - self.mean) @ self.axes
            yield
        return self

    def _find_axes(self, x: ndarray, width: int) -> Pausing[None]:
        n, features = x.shape
        start, axes = x[np.linspace(0, n - 1, width).astype(int)], np.zeros((features, width))
        for rows in np.array_split(x, 16):  # one round of power iteration
            axes += rows.T @ (rows @ start.T)
            yield
        self.axes = axes = np.linalg.qr(axes)[0]
        self.other_variance = 1e-9 * np.square(x).mean()  # or rounding would be amplified
        for rows in np.array_split(x, 16):
            missed = np.square(rows - rows @ axes @ axes.T).sum()
            self.other_variance += missed / n / (features - width)
            yield

    def inverse(self, objective: Objective, point: Point) -> Pausing[Operator]:
        (n, width), outputs, axes = self.x.shape, objective.outputs, self.axes
        decay = objective.weight_decay or LEAST_DECAY
        # The classes' errors add up to 0, which makes each curve by this much more than alone.
        scale = outputs / max(1, outputs - 1) / n
        distinct = 1 if outputs == 2 else outputs  # two classes have the same variances
        inverses = []
        if point.kept and distinct * n * width**2 < ALL_ROWS_WORK:
            [(_, variances)] = objective.variances(point)
            for k in range(distinct):
                # Of several classes, most rows are plainly not this one, and add next to nothing.
                kept = variances[k] > 0.02 * variances[k].mean() if outputs > 2 else slice(None)
                inverses.append(_inverse_block(self.x[kept], scale * variances[k, kept], decay))
        else:
            drawn = yield from _draw_rows(objective, point, draws := max(1000, 4 * width))
            for k in range(distinct):
                rows, counts = np.unique(drawn[k], return_counts=True)
                weights = scale * point.variances[k] * counts / draws
                inverses.append(_inverse_block(self.x[rows], weights, decay))
                yield
        stacked = np.array(inverses)
        other_curvature = scale * point.variances[:, np.newaxis] * self.other_variance + decay

        def apply(v: ndarray) -> ndarray:
            centred = v[:, :-1] - v[:, -1:] * self.mean
            along_axes = centred if axes is None else centred @ axes
            wanted = np.concatenate([along_axes, v[:, -1:]], axis=1).astype(stacked.dtype)
            solved = (stacked @ wanted[:, :, np.newaxis])[:, :, 0].astype(np.float64)
            weight = solved[:, :-1]
            if axes is not None:
                weight = weight @ axes.T + (centred - along_axes @ axes.T) / other_curvature
            bias = solved[:, -1:] - weight @ self.mean[:, np.newaxis]
            return _centred_on_classes(np.concatenate([weight, bias], axis=1))

        return apply


def _centred_on_classes(v: ndarray) -> ndarray:
    """Moving all the classes alike changes no probability."""
    return v - v.sum(axis=0) / len(v) if len(v) > 1 else v


def _inverse_block(x: ndarray, weights: ndarray, decay: float, quick: bool = True) -> ndarray:
    """The inverse of Σ weight · x xᵀ + the decay, which spares the last column, the bias."""
    n, width = x.shape
    rough = quick and n * width**2 > FLOAT32_WORK and decay > LEAST_DECAY
    weighted = x * np.sqrt(weights, dtype=np.float32 if rough else np.float64)[:, np.newaxis]
    block = weighted.T @ weighted
    diagonal = block.reshape(-1)[:: width + 1]
    diagonal *= 1 + (1e-5 if rough else 1e-9)  # so that rounding cannot make it singular
    diagonal[:-1] += decay
    cholesky, invert = get_lapack_funcs(("potrf", "potri"), [block])
    factor, failed = cholesky(block)
    if failed:
        return _inverse_block(x, weights, decay, quick=False) if rough else np.linalg.inv(block)
    upper = invert(factor)[0]
    inverse = upper + upper.T
    inverse.flat[:: width + 1] /= 2
    return inverse


def _draw_rows(objective: Objective, point: Point, draws: int) -> Pausing[ndarray]:
    """(outputs, draws) rows, drawn in proportion to their variance, which for most is near 0."""
    quantiles = np.outer(point.variances, (np.arange(draws) + 0.5) / draws)
    rows, so_far = np.zeros(quantiles.shape, np.intp), np.zeros((objective.outputs, 1))
    for _, variances in objective.variances(point):
        cumulative = so_far + variances.cumsum(axis=1)
        for k in range(objective.outputs):  # a draw is the number of rows below its quantile
            rows[k] += np.searchsorted(cumulative[k], quantiles[k])
        so_far = cumulative[:, -1:]
        yield
    return rows
