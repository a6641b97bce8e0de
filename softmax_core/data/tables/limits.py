"""How large a table may be. Each limit is checked before the memory is spent."""

from softmax_core.errors import LabError

MAX_BYTES = 1_500_000_000  # of a file, and of what a gzip or Parquet file unpacks to
MAX_WORKBOOK_BYTES = 250_000_000  # unpacked; lower, as each cell becomes a Python object
MAX_WORKBOOK_CELLS = 20_000_000
MAX_COLUMNS = 5_000
MAX_FEATURES = 5_000  # columns after encoding
MAX_CELLS = 100_000_000  # before and after encoding: 800 MB of float64
MAX_CATEGORIES = 100  # a column's commonest values get a feature each


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LabError(
            f"The table is over the limit of {limit:,} {what}. Use fewer rows or columns."
        )


def check_shape(rows: int, columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_CELLS, "cells")
