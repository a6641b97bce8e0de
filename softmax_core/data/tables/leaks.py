"""Detect target leakage: a column that determines the target, such as a copy of it."""

from itertools import pairwise

import numpy as np
import pandas as pd

MAX_ROWS = 5000  # plenty to recognise a near-perfect fit
MIN_ROWS = 20  # with fewer, a perfect fit can be luck
MAX_ERRORS = 0.025  # the share of the rows, or of the variance, that a leak may leave unexplained


def find_leaks(inputs: pd.DataFrame, targets: np.ndarray, classify: bool) -> list[str]:
    """The columns that alone tell the target, wholly or nearly."""
    if inputs.shape[1] < 2:
        return []  # a lone input is meant to explain the target
    rows = np.random.default_rng(0).permutation(len(inputs))[:MAX_ROWS]
    leaks = []
    for name, column in inputs.iloc[rows].items():
        is_numbers, y = pd.api.types.is_numeric_dtype(column), targets[rows]
        known = column.notna().to_numpy()
        # A gap is a value like any other, and may be the one that tells.
        levels = [pd.factorize(column)[0], known]
        tells = any(_by_lookup(x, y, classify) for x in levels)
        if is_numbers and not tells and known.mean() >= 0.5:
            tells = _by_order(column.to_numpy(np.float64)[known], y[known], classify)
        leaks += [str(name)] * tells
    return leaks


def _by_lookup(x: np.ndarray, y: np.ndarray, classify: bool) -> bool:
    """Does each value of x go with one value of y? That shows something only if values recur."""
    _, group, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if len(x) < max(MIN_ROWS, 5 * len(sizes)) or not np.ptp(y):
        return False
    if classify:
        counts = np.zeros((len(sizes), y.max() + 1))  # (values of x, classes)
        np.add.at(counts, (group, y), 1)
        return _few(len(y) - counts.max(1).sum(), y)
    residuals = y - (np.bincount(group, y) / sizes)[group]
    return bool(residuals.var() <= MAX_ERRORS * y.var())


def _by_order(x: np.ndarray, y: np.ndarray, classify: bool) -> bool:
    """Do the classes take up separate ranges of x, or does y rise or fall in step with it?"""
    if len(x) < MIN_ROWS or not np.ptp(x) or not np.ptp(y):
        return False
    if not classify:
        return bool(pd.Series(x).rank().corr(pd.Series(y).rank()) ** 2 >= 1 - MAX_ERRORS)
    order = pd.Series(x).groupby(y).median().sort_values().index.to_numpy()
    cuts = []
    for lower, upper in pairwise(order):  # the threshold with the fewest errors between the two
        below, above = np.sort(x[y == lower]), np.sort(x[y == upper])
        errors = np.searchsorted(above, below, "right") - np.searchsorted(below, below, "right")
        cuts.append(below[errors.argmin()])
    return _few(np.sum(order[np.searchsorted(np.sort(cuts), x)] != y).item(), y)


def _few(errors: float, y: np.ndarray) -> bool:
    """Few in all, and far fewer than from always guessing the commonest class."""
    return bool(errors <= min(MAX_ERRORS * len(y), 0.2 * (len(y) - np.bincount(y).max())))
