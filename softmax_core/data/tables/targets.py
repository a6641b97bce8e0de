"""Choose the column to predict, and whether it holds classes or numbers."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from softmax_core.data.splitting import MAX_CLASSES
from softmax_core.data.tables.numbers import bare_numbers, number_field, read_numbers
from softmax_core.data.tables.schema import Field
from softmax_core.data.tables.sheet import name_words
from softmax_core.data.tables.table import Table
from softmax_core.errors import LabError
from softmax_core.messages import listed, quoted

# Likeliest first. "y" comes late, as it is often a coordinate.
_TARGET_NAMES = (
    *("target", "label", "labels", "outcome", "survived", "churn", "diagnosis", "class"),
    *("species", "quality", "sale price", "price", "y"),
)


def guess_target(table: Table, fields: Mapping[str, Field]) -> str:
    """A column with a usual target name, or else the last usable column."""
    if not fields:
        raise LabError("Every column has been given another role. Choose one as the target.")
    by_words = {name_words(name): name for name in fields}
    likely = [by_words[words] for words in _TARGET_NAMES if words in by_words]
    others = [name for name in reversed([*fields]) if name_words(name) != "year"]
    if len(table) >= 20 and len(others) > 2:
        last = bare_numbers(table.columns[others[0]], table.decimal)
        if last is not None and last[0] in (0, 1) and (np.diff(last) == 1).all():
            others.pop(0)  # it numbers the rows
    usable = (name for name in likely + others if fields[name].role in ("number", "category"))
    return next(usable, [*fields][-1])


def guess_task(table: Table, target: str, is_label: bool = False) -> str:
    """Words are classes, and so are numbers that take a few values again and again."""
    cells = table.columns[target]
    if cells.categorical or not (field := number_field(cells, table.decimal)):
        return "classify"
    numbers = read_numbers(cells, field, table.decimal).values
    numbers = numbers[~np.isnan(numbers)]
    values = np.unique(numbers)
    whole = (values == values.round()).all()
    is_label = is_label or name_words(target) in ("label", "class")
    limit = (MAX_CLASSES if is_label else 20) if whole else 10
    repeats = len(values) <= max(2, len(numbers) / 3) or (is_label and whole)
    return "classify" if len(values) <= limit and repeats else "regress"


def sorted_classes(target: str, labels: Iterable[str]) -> tuple[str, ...]:
    names = set(labels)
    if len(names) > MAX_CLASSES:
        raise LabError(
            f"{quoted(target)} has {len(names):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. Choose another target, or predict it as a number."
        )
    if len(names) < 2:
        raise LabError(
            f"Classification needs two classes or more, but {quoted(target)} has only "
            f"{listed(names)}. Choose another target."
        )
    return tuple(sorted(names, key=_natural_key))


def _natural_key(name: str) -> tuple[float, str, str]:
    """Numbers by value, then words, with "size 9" before "size 10"."""
    value = float(name) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", name) else np.inf
    return value, re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
