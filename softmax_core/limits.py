"""The limits on input. Each is checked before the memory is spent."""

from dataclasses import dataclass

from softmax_core.errors import LabError

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 100  # a column's commonest values get a feature each
MAX_WORDS = 20_000  # and so do the commonest words of a table's texts
MAX_WORD_WEIGHTS = 4_000_000  # words × classes


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Those that a shared server lowers."""

    table_bytes: int = 1_500_000_000  # of a file, and of what it decompresses to
    cells: int = 100_000_000  # before and after encoding: 800 MB of float64
    features: int = 5_000  # columns after encoding, besides four times as many words
    workbook_bytes: int = 250_000_000  # decompressed; lower, as each cell becomes a Python object
    workbook_cells: int = 20_000_000
    images: int = 100_000
    image_bytes: int = 250_000_000  # one file, decompressed


DEFAULT_LIMITS = Limits()


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LabError(
            f"The table is over the limit of {limit:,} {what}. Use fewer rows or columns."
        )


def check_shape(rows: int, columns: int, limits: Limits) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, limits.cells, "cells")
