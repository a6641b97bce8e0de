"""The weight decay that predicts best on rows held out from the training set.

Each fold walks from a strong penalty to ever weaker ones, starting each fit from the last, until
the held-out loss rises.
"""

import numpy as np
from numpy import ndarray

from softmax_core.engines.exact.newton import Newton
from softmax_core.engines.exact.objective import Objective
from softmax_core.engines.samples import Pausing, Samples
from softmax_core.settings import SETTINGS

RATIO, MAX_PENALTIES = 5, 12  # each is this much weaker than the last
ROUGHLY = 0.05  # a fit ends with a Newton step that promises less than this share of its loss
WIDTH = 48  # of the preconditioner: rough fits take too few iterations to repay a wider one
ENOUGH_HELD_OUT = 1_500  # rows. Folds past these are not fitted
FEWEST_ROWS = 10
LEAST = 1e-8


def choose_penalty(
    samples: Samples, outputs: int, groups: ndarray | None = None
) -> Pausing[tuple[float, ndarray]]:
    """The weight decay, to two digits, and parameters near those that it will give.

    Rows with the same number in `groups`, such as copies of one row, stay in one fold.
    """
    n, features = len(samples), samples.inputs.shape[1]
    best = np.zeros((outputs, features + 1))
    folds = _folds(samples, outputs, groups)
    if not folds:
        return _rounded(1 / n), best
    # Penalties are for the summed loss, so that they carry over from a fold to all the rows.
    subset = samples.floats(samples.rows[:: -(-n * features // 1_000_000)])
    strongest = RATIO * subset.var(axis=0).sum() or 1.0
    fits = [best] * len(folds)
    losses: list[float] = []
    for i in range(MAX_PENALTIES):
        loss = 0.0
        for f, (newton, held_out) in enumerate(folds):
            newton = newton.with_decay(strongest / RATIO**i / len(newton.objective.y))
            fits[f], _ = yield from newton.minimum(fits[f], roughly=ROUGHLY)
            loss += (yield from held_out.at(fits[f])).value * len(held_out.y)
        losses.append(loss)
        if i and loss >= losses[-2]:
            break
        best = np.mean(fits, axis=0)
    place = _lowest_place(losses)
    if len(folds) == 1 and best.size > n:
        # That fit is confidently wrong on its held-out rows, which makes a poor start. So all the
        # rows walk the same path.
        newton, best = Newton(samples, outputs, 0, WIDTH), np.zeros_like(best)
        for i in range(int(place) + 1):
            newton = newton.with_decay(strongest / RATIO**i / n)
            best, _ = yield from newton.minimum(best, roughly=ROUGHLY)
    return _rounded(strongest / RATIO**place / n), best


def _folds(
    samples: Samples, outputs: int, groups: ndarray | None
) -> list[tuple[Newton, Objective]]:
    """Rows are dealt out in the order of their targets, so that the folds are alike."""
    y = samples.targets[samples.rows]
    count = 5 if len(y) < 300 else 3
    together = samples.rows if groups is None else groups[samples.rows]
    _, first, group = np.unique(together, return_index=True, return_inverse=True)
    fold = (np.argsort(np.argsort(y[first], kind="stable")) % count)[group]
    if outputs > 1:  # a class's only row is never held out, as no model could predict it
        fold[np.bincount(y.astype(np.intp))[y.astype(np.intp)] == 1] = -1
    if np.count_nonzero(fold >= 0) < FEWEST_ROWS or len(first) < count:
        return []
    used = np.unique(fold[fold >= 0])[: -(-ENOUGH_HELD_OUT * count // len(y))]
    parts = [[samples.only(samples.rows[keep]) for keep in (fold != f, fold == f)] for f in used]
    return [
        (Newton(fitted, outputs, 0, WIDTH), Objective(held, outputs, 0)) for fitted, held in parts
    ]


def _lowest_place(losses: list[float]) -> float:
    """Where a parabola through the lowest loss and its neighbours has its minimum."""
    i = int(np.argmin(losses))
    if not 0 < i < len(losses) - 1:
        return i
    before, lowest, after = losses[i - 1 : i + 2]
    return i + (before - after) / (2 * (before - 2 * lowest + after))


def _rounded(weight_decay: float) -> float:
    return float(f"{np.clip(weight_decay, LEAST, SETTINGS['weight_decay'].limits[1]):.2g}")
