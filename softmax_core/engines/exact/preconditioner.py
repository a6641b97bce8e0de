"""An approximate inverse of the Hessian, with which conjugate gradients need few iterations.

It treats each class as if it stood alone, with a block of its own: the mean of p (1 − p) x xᵀ, plus
the weight decay. Where the features are too many, the blocks cover the axes along which they vary
most, and one number stands for all the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from softmax_core.engines.exact.objective import Objective, Point, variances
from softmax_core.engines.samples import Pausing, Samples

MAX_WIDTH = 1_200  # so that no QR or inverse takes more than a few tenths of a second
SAMPLED = 12_000_000  # numbers, in the rows from which the axes are found


class Projection(NamedTuple):
    """The samples, centred and seen along the main axes."""

    mean: ndarray
    axes: ndarray  # (features, width)
    x: ndarray  # (N, width + 1) float32, ending in a 1 for the bias
    other_variance: float  # along each of the remaining axes
    feature_sizes: ndarray  # (features + 1,): a typical large value of each, and at least 1


def project(samples: Samples, width: int) -> Pausing[Projection]:
    features = samples.inputs.shape[1]
    subset = samples.floats(samples.rows[:: -(-len(samples) // min(4000, SAMPLED // features + 1))])
    sizes = np.append(np.quantile(np.abs(subset[::8]), 0.9, axis=0).clip(min=1), 1)
    mean, n = subset.mean(axis=0), len(subset)
    subset -= mean
    width, other_variance = min(max(n, 200), width, MAX_WIDTH), 0.0  # n rows span n axes
    if width >= features:
        width, axes = features, np.eye(features)
    else:
        start, axes = subset[np.linspace(0, n - 1, width).astype(int)], np.zeros((features, width))
        for rows in np.array_split(subset, 16):  # one round of power iteration
            axes += rows.T @ (rows @ start.T)
            yield
        axes = np.linalg.qr(axes)[0]
        for rows in np.array_split(subset, 16):
            other_variance += np.square(rows - rows @ axes @ axes.T).sum() / n / (features - width)
            yield
    other_variance += 1e-9 * np.square(subset).mean()  # or rounding would be amplified

    x = np.ones((len(samples), width + 1), np.float32)
    for part, chunk in samples.chunks():
        x[part, :-1] = (chunk - mean) @ axes if width < features else chunk - mean
        yield
    return Projection(mean, axes, x, other_variance, sizes)


def block_preconditioner(
    objective: Objective, point: Point, projection: Projection
) -> Pausing[Callable[[ndarray], ndarray]]:
    mean, axes, x, other_variance, _ = projection
    (n, width), weight_decay = x.shape, objective.decay[0]
    draws, inverses = max(1000, 4 * width), []
    drawn = yield from _draw_rows(objective, point, draws)
    for each, variance in zip(drawn, point.variances, strict=True):
        rows, counts = np.unique(each, return_counts=True)
        weighted = x[rows] * np.sqrt(counts * variance / draws / n)[:, np.newaxis]
        block = weighted.T @ weighted
        block[np.diag_indices(width)] *= 1 + 1e-9  # so that rounding cannot make it singular
        block[np.diag_indices(width)] += np.append(np.full(width - 1, weight_decay or 1e-30), 0)
        inverses.append(np.linalg.inv(block))
        yield
    stacked = np.stack(inverses)
    other_curvature = point.variances[:, np.newaxis] / n * other_variance + (weight_decay or 1e-30)

    def apply(v: ndarray) -> ndarray:
        centred = v[:, :-1] - v[:, -1:] * mean
        projected = np.column_stack([centred @ axes, v[:, -1]])
        solved = (stacked @ projected[:, :, np.newaxis])[:, :, 0]
        weight = solved[:, :-1] @ axes.T + (centred - projected[:, :-1] @ axes.T) / other_curvature
        result = np.column_stack([weight, solved[:, -1] - weight @ mean])
        # Moving all the classes alike changes no probability.
        return result - result.mean(axis=0) if len(v) > 1 else result

    return apply


def _draw_rows(objective: Objective, point: Point, draws: int) -> Pausing[ndarray]:
    """(outputs, draws) rows, drawn in proportion to their variance, which for most is near 0."""
    outputs = len(point.parameters)
    quantiles = np.outer(point.variances, (np.arange(draws) + 0.5) / draws)
    rows, so_far = np.zeros((outputs, draws), np.intp), np.zeros((outputs, 1))
    for _, p in objective.predictions(point):
        cumulative = so_far + variances(p).cumsum(axis=1)
        for k in range(outputs):  # a draw is the number of rows that lie below its quantile
            rows[k] += np.searchsorted(cumulative[k], quantiles[k])
        so_far = cumulative[:, -1:]
        yield
    return rows
