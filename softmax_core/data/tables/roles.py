"""Decide what each column is good for: a number, a category, or nothing."""

import re
from enum import Enum

import pandas as pd

from softmax_core.data.tables.numbers import SAMPLE, holds_numbers
from softmax_core.data.tables.table import name_words

_COUNTER = re.compile(
    r"id .*|(user|customer|row)id|index( level \d)?|idx|#|unnamed: 0|row ?(names?)?"
    r"|(row|serial|sl|s)? ?(no|nr|number)"
)
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -]\d\d(\d\d)?|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d\d?:.*)?"
)


class Role(Enum):
    """Each value begins the note that lists the columns with that role."""

    NUMBER = "Standardised as numbers"
    CATEGORY = "One-hot encoded as categories"
    EMPTY = "Left out as empty"
    CONSTANT = "Left out as constant"
    IDENTIFIER = "Left out as identifiers or free text, which say nothing about a new row"
    DATE = "Left out as dates (to use one, add its year or month as a column)"


INPUTS = (Role.NUMBER, Role.CATEGORY)


def role(column: pd.Series) -> Role:
    filled = column.dropna()
    if filled.empty:
        return Role.EMPTY
    is_numbers = holds_numbers(filled)
    if (filled == filled.iloc[0]).all() and (is_numbers or len(filled) == len(column)):
        return Role.CONSTANT
    if is_numbers and not _is_numbering(filled):
        return Role.NUMBER
    sample = filled.iloc[:SAMPLE].astype(str)
    if sum(bool(_DATE.fullmatch(text)) for text in sample) >= 0.9 * len(sample):
        return Role.DATE
    distinct = filled.nunique()
    if distinct == len(filled) > 2 or distinct > max(20, len(filled) / 2):
        return Role.IDENTIFIER
    return Role.CATEGORY


def _is_numbering(column: pd.Series) -> bool:
    """Only the name tells an ID from a measurement: 1, 2, 3 may as well be days or doses."""
    name = name_words(str(column.name))
    if name == "id" or name.endswith(" id"):
        return True
    if not pd.api.types.is_integer_dtype(column):
        return False
    if re.fullmatch(r"column \d+", name):  # no name, so it has to count the rows exactly
        return bool(column.iloc[0] in (0, 1) and (column.diff().iloc[1:] == 1).all())
    return bool(_COUNTER.fullmatch(name) and column.is_unique)
