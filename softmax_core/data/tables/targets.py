"""Choose the column to predict, and read it as classes or as numbers."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from softmax_core.data.splitting import MAX_CLASSES
from softmax_core.data.tables.cells import label
from softmax_core.data.tables.numbers import as_numbers, holds_numbers, locate, unreadable
from softmax_core.data.tables.pixels import pixel_layout
from softmax_core.data.tables.roles import INPUTS, role
from softmax_core.data.tables.table import Table, name_words
from softmax_core.errors import LabError
from softmax_core.messages import listed, quoted

Task = Literal["classify", "regress"]

# Likeliest first. "y" comes late, as it is often a coordinate.
_TARGET_NAMES = (
    *("target", "label", "labels", "outcome", "survived", "churn", "diagnosis", "class"),
    *("species", "quality", "sale price", "price", "y"),
)


def guess_target(table: Table) -> str:
    """A pixel table's label, a column with a usual target name, or else the last usable column."""
    if pixel_label := pixel_layout(table)[1]:
        return pixel_label
    names = list(table.frame.columns)
    by_words = {name_words(name): name for name in names}
    likely = [by_words[words] for words in _TARGET_NAMES if words in by_words]
    others = [name for name in reversed(names) if name_words(name) != "year"]
    usable = (name for name in likely + others if role(table.frame[name]) in INPUTS)
    return next(usable, names[-1])


def guess_task(table: Table, target: str) -> Task:
    """Words are classes, and so are numbers that take a few values again and again."""
    column = table.frame[find_target(table, target)].dropna()
    if not holds_numbers(column):
        return "classify"
    values = np.unique(as_numbers(column, table.decimal))
    whole = (values == values.round()).all()
    is_label = name_words(target) in ("label", "class") or target == pixel_layout(table)[1]
    limit = (MAX_CLASSES if is_label else 20) if whole else 10
    repeats = len(values) <= max(2, len(column) / 3) or (is_label and whole)
    return "classify" if len(values) <= limit and repeats else "regress"


def find_target(table: Table, target: str) -> str:
    found = table.find(target)
    if found is None:
        names = listed(table.frame.columns, 20)
        raise LabError(f"There is no column {quoted(target)}. Choose the target from {names}.")
    return found


def class_targets(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's class index, as int64, and the names of the classes in natural order."""
    codes, values = pd.factorize(column)
    if len(values) > MAX_CLASSES:
        raise LabError(
            f"{quoted(column.name)} has {len(values):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. Choose another target, or predict it as a number."
        )
    if len(values) < 2:
        raise LabError(
            f"Classification needs two classes or more, but {quoted(column.name)} has only "
            f"{listed(map(label, values))}. Choose another target."
        )
    names = [label(value) for value in values.tolist()]
    order = sorted(range(len(names)), key=lambda k: _natural_key(names[k]))
    return np.argsort(order)[codes].astype(np.int64), tuple(names[k] for k in order)


def number_targets(column: pd.Series, decimal: str) -> np.ndarray:
    numbers = as_numbers(column, decimal)
    if (found := unreadable(column, numbers)).any():
        raise LabError(
            f"Regression predicts a number, but {locate(column, found)} is not a usable one. "
            "Correct or empty that cell, or classify instead."
        )
    return numbers


def _natural_key(name: str) -> tuple[float, str, str]:
    """Numbers by value, then words, with "size 9" before "size 10"."""
    value = float(name) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", name) else np.inf
    return value, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
