"""What every file reader is asked for, and what it returns."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from softmax_core.limits import DEFAULT_LIMITS, Limits


@dataclass(frozen=True)
class Expected:
    """What a model's schema says about a new file, so that its layout need not be guessed."""

    names: frozenset[str]  # the `name_key` of each column; none if training had no header
    categories: frozenset[str]  # the `spelling_key` of each: a row that holds one is data
    numbers: frozenset[str]  # the `name_key` of each column of numbers
    sheet: str
    target: str
    # For an array: all of training's columns, those besides the target, and then fewer and fewer.
    layouts: tuple[tuple[str, ...], ...]

    @property
    def position(self) -> int:
        return self.layouts[0].index(self.target)


@dataclass(frozen=True)
class Request:
    limits: Limits = DEFAULT_LIMITS
    sheet: str | None = None
    header: bool | None = None
    expected: Expected | None = None


@dataclass(frozen=True)
class Sheet:
    header: list[str]  # as written; empty if there is none
    columns: list[pa.ChunkedArray]  # text as written, or numbers where the format has them
    rows: np.ndarray  # each row's number, as a spreadsheet would show it
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    categorical: frozenset[str] = frozenset()  # columns that the format declares to be categories
    name: str = ""
    names: tuple[str, ...] = ()  # of all the sheets in a workbook
    units: list[str] = field(default_factory=list)  # from a row of them below the header


def name_words(name: str) -> str:
    """The same words for PassengerId, passenger_id and Passenger ID."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.split(r"[\s_.']+", name.casefold())).strip()


def name_key(name: str) -> str:
    return name_words(name).replace(" ", "")  # pH is two words, but PH is one
