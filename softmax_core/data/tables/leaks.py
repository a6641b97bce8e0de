"""Spot a column that gives the target away, such as a copy of it under another name."""

import numpy as np
import pandas as pd

from softmax_core.data.tables.encoder import TableEncoder
from softmax_core.data.tables.numbers import as_numbers
from softmax_core.data.tables.wording import listed, quoted

ROWS = 5000  # plenty to recognise a near-perfect fit
FEWEST_ROWS = 20  # with fewer, a perfect fit can be luck


def leak_warnings(
    encoder: TableEncoder, frame: pd.DataFrame, targets: np.ndarray, classify: bool
) -> list[str]:
    if len(encoder.columns) < 2:
        return []  # a lone input is meant to explain the target
    rows = np.random.default_rng(0).permutation(len(frame))[:ROWS]
    frame, targets = frame.iloc[rows], targets[rows]
    leaks = []
    for column in encoder.columns:
        cells = frame[column.name]
        values = pd.factorize(cells)[0] if column.categories else as_numbers(cells, encoder.decimal)
        pairs = pd.DataFrame({"x": values, "y": targets}).dropna()
        if len(pairs) < max(FEWEST_ROWS, len(frame) / 2) or pairs.nunique().min() < 2:
            continue
        if _by_lookup(pairs, classify) or (not column.categories and _by_order(pairs, classify)):
            leaks.append(column.name)
    if not leaks:
        return []
    return [
        f"{quoted(encoder.target)} can be told almost perfectly from one column alone: "
        f"{listed(leaks)}. If that would not be known when you predict, the scores are too good, "
        "and you should remove it from the file."
    ]


def _by_lookup(pairs: pd.DataFrame, classify: bool) -> bool:
    """Does each value of x go with one value of y? That shows something only if values recur."""
    pairs = pairs[pairs.duplicated("x", keep=False)]
    if pairs.y.nunique() < 2 or len(pairs) < max(FEWEST_ROWS, 5 * pairs.x.nunique()):
        return False
    if classify:
        errors = len(pairs) - pairs.value_counts().groupby("x").max().sum()
        return bool(errors <= 0.02 * (len(pairs) - pairs.y.value_counts().max()))
    residuals = pairs.y - pairs.groupby("x").y.transform("mean")
    return bool(residuals.std() <= 0.03 * pairs.y.std())


def _by_order(pairs: pd.DataFrame, classify: bool) -> bool:
    """Do the classes take up separate ranges of x, or does y rise or fall in step with it?"""
    if classify:
        ranges = pairs.groupby("y").x.agg(["min", "max"]).sort_values("min").to_numpy()
        return bool((ranges[1:, 0] > ranges[:-1, 1]).all())
    return bool(abs(pairs.x.rank().corr(pairs.y.rank())) > 0.999)
