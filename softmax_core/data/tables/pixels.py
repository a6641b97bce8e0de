"""Recognise tables of 28×28 images with one row each, as on Kaggle."""

import re

import numpy as np
import pandas as pd

from softmax_core.data.tables.roles import Role, role
from softmax_core.data.tables.table import Table

SIDE = 28
PIXELS = SIDE * SIDE


def pixel_rows(table: Table) -> np.ndarray | None:
    """The images as uint8 (N, 1, 28, 28), or None if this is some other kind of table."""
    names, _ = pixel_layout(table)
    if not names:
        return None
    columns = [table.frame[name].to_numpy() for name in names]
    if not all(c.dtype.kind in "if" and c.min() >= 0 and c.max() <= 255 for c in columns):
        return None
    if any((column != column.round()).any() for column in columns if column.dtype.kind == "f"):
        if max(column.max() for column in columns) > 1:
            return None
        columns = [(column * 255).round() for column in columns]  # saved as fractions of white
    images = np.array(columns, np.uint8).T
    return np.ascontiguousarray(images).reshape(-1, 1, SIDE, SIDE)


def pixel_layout(table: Table) -> tuple[list[str], str | None]:
    """Going by the table's shape: the 784 pixel columns (or none), and the label column if any."""
    frame = table.frame
    names = list(frame.columns)
    if len(names) > PIXELS and frame[names[-1]].isna().all():
        names.pop()
    if len(names) == PIXELS + 2 and role(frame[names[0]]) is Role.IDENTIFIER:
        names.pop(0)
    if len(names) == PIXELS + 1:
        label = names.pop(0 if _label_is_first(frame, names) else -1)
        return names, label
    return (names if len(names) == PIXELS else []), None


def _label_is_first(frame: pd.DataFrame, names: list[str]) -> bool:
    def dissimilarity(end: str, neighbour: str) -> tuple[bool, float]:
        """A corner pixel is named like the pixel beside it, and mostly has the same shade."""
        other_name = re.sub(r"\d", "", end) != re.sub(r"\d", "", neighbour)
        shades = frame[[end, neighbour]].apply(pd.to_numeric, errors="coerce").astype(float)
        return other_name, float((shades[end] != shades[neighbour]).mean())

    return dissimilarity(names[0], names[1]) >= dissimilarity(names[-1], names[-2])
