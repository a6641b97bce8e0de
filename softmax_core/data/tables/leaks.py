"""Detect target leakage: a column that determines the target, such as a copy of it."""

import numpy as np
import pandas as pd

from softmax_core.data.tables.encoder import TableEncoder
from softmax_core.data.tables.numbers import as_numbers
from softmax_core.messages import listed, quoted

MAX_ROWS = 5000  # plenty to recognise a near-perfect fit
MIN_ROWS = 20  # with fewer, a perfect fit can be luck


def leak_warnings(
    encoder: TableEncoder, frame: pd.DataFrame, targets: np.ndarray, classify: bool
) -> list[str]:
    if len(encoder.columns) < 2:
        return []  # a lone input is meant to explain the target
    rows = np.random.default_rng(0).permutation(len(frame))[:MAX_ROWS]
    frame, targets = frame.iloc[rows], targets[rows]
    leaks = []
    for column in encoder.columns:
        cells = frame[column.name]
        values = pd.factorize(cells)[0] if column.categories else as_numbers(cells, encoder.decimal)
        x, y = values[~np.isnan(values)], targets[~np.isnan(values)]
        if len(x) < max(MIN_ROWS, len(frame) / 2) or not np.ptp(x) or not np.ptp(y):
            continue
        if _by_lookup(x, y, classify) or (not column.categories and _by_order(x, y, classify)):
            leaks.append(column.name)
    if not leaks:
        return []
    return [
        f"{quoted(encoder.target)} can be told almost perfectly from one column alone: "
        f"{listed(leaks)}. If that would not be known when you predict, the scores are too good, "
        "and you should remove it from the file."
    ]


def _by_lookup(x: np.ndarray, y: np.ndarray, classify: bool) -> bool:
    """Does each value of x go with one value of y? That shows something only if values recur."""
    _, group, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if len(x) < 5 * len(sizes):
        return False
    if classify:
        counts = np.zeros((len(sizes), y.max() + 1))  # (values of x, classes)
        np.add.at(counts, (group, y), 1)
        errors, errors_without_x = len(y) - counts.max(1).sum(), len(y) - counts.sum(0).max()
        return bool(errors <= 0.02 * errors_without_x)
    residuals = y - (np.bincount(group, y) / sizes)[group]
    return bool(residuals.std() <= 0.03 * y.std())


def _by_order(x: np.ndarray, y: np.ndarray, classify: bool) -> bool:
    """Do the classes take up separate ranges of x, or does y rise or fall in step with it?"""
    if classify:
        order = np.argsort(x)
        changes = np.diff(y[order]) != 0
        return bool(changes.sum() == len(set(y)) - 1 and np.diff(x[order])[changes].all())
    x_rank, y_rank = pd.Series(x).rank(), pd.Series(y).rank()
    return bool(abs(x_rank.corr(y_rank)) > 0.999)
