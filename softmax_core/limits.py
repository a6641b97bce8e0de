"""The limits on input that a shared server lowers. Each is checked before the memory is spent."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    table_bytes: int = 1_500_000_000  # of a file, and of what it decompresses to
    cells: int = 100_000_000  # before and after encoding: 800 MB of float64
    features: int = 5_000  # columns after encoding
    workbook_bytes: int = 250_000_000  # decompressed; lower, as each cell becomes a Python object
    workbook_cells: int = 20_000_000
    images: int = 100_000
    image_bytes: int = 250_000_000  # one file, decompressed


DEFAULT_LIMITS = Limits()
