"""Recognise tables of 28×28 images with one row each, as on Kaggle."""

import re

import numpy as np

from softmax_core.data.tables.numbers import plain_numbers
from softmax_core.data.tables.table import Table

SIDE = 28
PIXELS = SIDE * SIDE


def pixel_rows(table: Table) -> np.ndarray | None:
    """The images as uint8 (N, 1, 28, 28), or None if this is some other kind of table."""
    names, _ = pixel_layout(table)
    if not names:
        return None
    whole, fractions = np.empty((2, PIXELS, len(table)), np.uint8)
    is_whole = is_fraction = True
    for j, name in enumerate(names):  # a column at a time, as float64 takes eight times the space
        x = plain_numbers(table.columns[name], table.decimal)
        if x is None or not 0 <= x.min() <= x.max() <= 255:
            return None
        is_whole, is_fraction = is_whole and (x == x.round()).all(), is_fraction and x.max() <= 1
        whole[j] = x
        if is_fraction:  # saved as fractions of white
            fractions[j] = (x * 255).round()
        elif not is_whole:
            return None
    images = (whole if is_whole else fractions).T
    return np.ascontiguousarray(images).reshape(-1, 1, SIDE, SIDE)


def pixel_layout(table: Table) -> tuple[list[str], str | None]:
    """Going by the table's shape: the 784 pixel columns (or none), and the label column if any."""
    names = list(table.columns)
    if len(names) > PIXELS and not table.columns[names[-1]].sample:
        names.pop()
    if len(names) == PIXELS + 2 and len(table.columns[names[0]].distinct[1]) == len(table):
        names.pop(0)  # an identifier
    if len(names) == PIXELS + 1:
        label = names.pop(0 if _label_is_first(table, names) else -1)
        return names, label
    return (names if len(names) == PIXELS else []), None


def _label_is_first(table: Table, names: list[str]) -> bool:
    def dissimilarity(end: str, neighbour: str) -> tuple[bool, float]:
        """A corner pixel is named like the pixel beside it, and mostly has the same shade."""
        other_name = re.sub(r"\d", "", end) != re.sub(r"\d", "", neighbour)
        a, b = (plain_numbers(table.columns[name], table.decimal) for name in (end, neighbour))
        return other_name, 1.0 if a is None else float(np.mean(a != b))

    return dissimilarity(names[0], names[1]) >= dissimilarity(names[-1], names[-2])
