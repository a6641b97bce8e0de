"""Refuse a table that is too large, before the memory is spent."""

from softmax_core.errors import LabError
from softmax_core.limits import Limits

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 100  # a column's commonest values get a feature each


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LabError(
            f"The table is over the limit of {limit:,} {what}. Use fewer rows or columns."
        )


def check_shape(rows: int, columns: int, limits: Limits) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, limits.cells, "cells")
