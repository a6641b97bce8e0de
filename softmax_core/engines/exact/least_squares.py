"""Linear regression solved outright, in float64.

The textbook's normal equations square the condition number, so this projects onto orthonormal
bases instead. They are built a block of columns at a time, so that the work can pause.
"""

import numpy as np
from numpy import ndarray

from softmax_core.engines.samples import Pausing, Samples
from softmax_core.progress import finish

BLOCK_WORK = 100_000_000  # rows × columns² in one SVD: about a tenth of a second
MAX_BLOCK = 256  # columns


def least_squares(x: ndarray, y: ndarray, weight_decay: float = 0.0) -> ndarray:
    """The weights, then the bias, that minimise mean((x·w + b − y)²) + weight_decay / 2 · |w|².

    Where columns repeat each other, it shares the weight between them.
    """
    return finish(_solve(Samples(x, y, np.arange(len(y))), weight_decay))


class LeastSquares:
    def __init__(self, samples: Samples, weight_decay: float) -> None:
        self.samples, self.weight_decay = samples, weight_decay

    def step(self, parameters: ndarray) -> Pausing[tuple[ndarray, bool]]:
        return (yield from _solve(self.samples, self.weight_decay))[np.newaxis], True


def _solve(samples: Samples, weight_decay: float) -> Pausing[ndarray]:
    n, features = len(samples), samples.inputs.shape[1]
    # A penalty is the same as extra rows that ask each weight to be zero.
    extra, penalty = features if weight_decay else 0, np.sqrt(n * weight_decay / 2)
    width = int(np.clip(np.sqrt(BLOCK_WORK / (n + extra)), 4, MAX_BLOCK))
    rounding = 100 * np.finfo(float).eps * np.sqrt(features)

    blocks, means, norms = [], np.zeros(features), np.zeros(features)
    columns: list[ndarray] = []  # a basis for all that the features can predict
    for start in range(0, features, width):
        part = slice(start, start + width)
        x = samples.floats(samples.rows, part)
        yield
        norm = np.linalg.norm(x, axis=0)  # measured before centring, as the rounding errors were
        norms[part] = np.hypot(np.where(norm > 0, norm, 1), penalty)
        means[part] = x.mean(axis=0)
        means[part] += (x - means[part]).mean(axis=0)  # a long sum's drift would pass for a signal
        yield
        penalties = penalty * np.eye(extra, x.shape[1], -start)
        blocks.append(np.vstack([x - means[part], penalties]) / norms[part])
        yield
        columns.append((yield from _new_directions(blocks[-1], columns, rounding)))

    # Along each of those directions, the predictions must equal the target. Each block of these
    # equations is met by a move that the earlier ones cannot see, which gives the smallest weights.
    y = samples.targets[samples.rows]
    target, weights = np.append(y - y.mean(), np.zeros(extra)), np.zeros(features)
    moves: list[ndarray] = []
    for directions in columns:
        pieces = []
        for block in blocks:
            pieces.append(directions.T @ block)
            yield
        equations = np.hstack(pieces)
        moves.append((yield from _new_directions(equations.T, moves, 0)))
        unmet = target @ directions - equations @ weights
        weights += moves[-1] @ np.linalg.solve(equations @ moves[-1], unmet)
    weights /= norms
    return np.append(weights, y.mean() - means @ weights)


def _new_directions(block: ndarray, basis: list[ndarray], rounding: float) -> Pausing[ndarray]:
    """Orthonormal columns for what `block` adds to the basis, by block Gram–Schmidt and an SVD."""
    for _ in range(2 if basis else 1):  # the second round removes the first one's rounding errors
        for earlier in basis:
            block = block - earlier @ (earlier.T @ block)
            yield
        left, singular_values, _ = np.linalg.svd(block, full_matrices=False)
        block = left[:, singular_values >= rounding]
        yield
    return block
