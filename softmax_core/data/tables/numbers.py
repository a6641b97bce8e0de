"""Numbers as people write them: 1.5, 1,5, $1,234.50, (12), 12 kg."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from softmax_core.errors import LabError
from softmax_core.messages import quoted

SAMPLE = 1000  # cells that are looked at to judge a column
MAX_MAGNITUDE = 1e100  # beyond this, the squares in a variance come near to overflowing

# These stand for "nothing" among numbers, but may be real values in a column of words.
NO_NUMBER = {"-", "--", "–", "—", ".", "..", "none", "missing", "unknown"}

CODE = re.compile(r"0\d+")  # nobody writes a quantity as 007
_NUMBER = re.compile(
    r"(?P<sign>[-+(]?)(?:(?P<currency>[A-Z]{0,2}[$€£¥₹₩₽]) ?(?P<inner_sign>[-(]?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,60}\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<minus>-?)"
    r" ?(?P<unit>(?:[%°$€£¥₹₩₽]|[^\W\d_]){1,8}(?:/[a-zA-Z]+\d?|(?<=m)[23])?)?\)?"
)
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3})(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?")


class Parsed(NamedTuple):
    readings: dict[str, float]  # by decimal mark: "1,234" has two, "1,5" has one, a word has none
    unit: str


def parse(text: str) -> Parsed:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    match = _NUMBER.fullmatch(text)
    if not match or ("(" in text) != (")" in text):
        return Parsed({}, "")
    negative = {"-", "("} & {match["sign"], match["inner_sign"], match["minus"]}
    readings = {}
    for mark, pattern in ((".", _WITH_POINT), (",", _WITH_COMMA)):
        if pattern.fullmatch(match["digits"]):
            plain = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            readings[mark] = float(plain + (match["exponent"] or "")) * (-1 if negative else 1)
    return Parsed(readings, (match["currency"] or "") + (match["unit"] or ""))


def decimal_mark(texts: Iterable[str]) -> str:
    """The mark that most of the first unambiguous numbers use, or "" if there are none."""
    readings = (parse(text).readings for text in texts if "." in text or "," in text)
    return _commonest(islice((next(iter(ways)) for ways in readings if len(ways) == 1), 5))


def as_numbers(column: pd.Series, decimal: str) -> np.ndarray:
    """The column as float64, with NaN for every cell that is not a usable number.

    `decimal` is the file's mark. It settles "1,234" when the column's other cells do not.
    """
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(np.float64)
    else:
        codes, distinct = pd.factorize(column)
        texts = distinct.tolist()
        written = [parse(text) for text in texts]
        mark = decimal_mark(texts) or decimal
        unit = _commonest(number.unit for number in written if number.unit)
        numbers = np.full(len(texts) + 1, np.nan)  # the last is for empty cells, whose code is -1
        for code, (readings, own_unit) in enumerate(written):
            if not mark and len(set(readings.values())) > 1:
                raise LabError(
                    f"{locate(column, codes == code)} could be {readings['.']:g} or "
                    f"{readings[',']:g}. Save the file with commas between the columns, a "
                    "decimal point and no thousands separators."
                )
            if readings and own_unit in ("", unit):  # 300 g must not pass for 300 among kilograms
                numbers[code] = readings.get(mark, next(iter(readings.values())))
        values = numbers[codes]
    return np.where(np.abs(values) <= MAX_MAGNITUDE, values, np.nan)


def holds_numbers(column: pd.Series) -> bool:
    """True also with the odd word among the numbers, but not for codes such as 007 or 3+."""
    if pd.api.types.is_numeric_dtype(column):
        return True
    texts = [text for text in column.dropna().unique()[:SAMPLE] if text.lower() not in NO_NUMBER]
    numbers = [number for number in map(parse, texts) if number.readings]
    if not numbers or any(map(CODE.fullmatch, texts)):
        return False
    unit = _commonest(number.unit for number in numbers if number.unit)
    usable = sum(number.unit in ("", unit) for number in numbers)
    # A few values lose nothing by being categories, so they must all be numbers.
    return usable >= len(texts) * (0.9 if len(texts) > 20 else 1)


def unreadable(column: pd.Series, numbers: np.ndarray) -> np.ndarray:
    """Which cells hold something, but not something that `as_numbers` could use."""
    found = np.isnan(numbers) & column.notna().to_numpy()
    if found.any():
        found[found] = ~column[found].astype(str).str.lower().isin(NO_NUMBER).to_numpy()
    return found


def locate(column: pd.Series, found: np.ndarray) -> str:
    """Name the first of the cells found, for a message."""
    first = int(found.argmax())
    return f"{quoted(column.iloc[first])} in row {column.index[first]} of {quoted(column.name)}"


def _commonest(values: Iterable[str]) -> str:
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default="")
