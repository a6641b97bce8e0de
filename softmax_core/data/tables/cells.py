"""Turn a column of raw text into numbers or tidy words, with empty cells marked."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from softmax_core.data.splitting import MAX_CLASSES
from softmax_core.data.tables.numbers import CODE, SAMPLE, decimal_mark

# Letter case matters: "Na" is sodium, and "Nan" is a name.
MISSING = (
    *("", "?", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "Null", "null", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"),
)


def sample_texts(column: pa.ChunkedArray) -> list[str]:
    if not pa.types.is_string(column.type):
        return []
    return [text.strip() for text in pc.unique(column[:SAMPLE]).drop_null().to_pylist()]


def typed(column: pa.ChunkedArray, decimal: str) -> pd.Series:
    """Plain numbers become numbers. Anything else, "$5" and "007" included, stays as written."""
    if not pa.types.is_string(column.type):
        return _compact(column.to_numpy().astype(np.float64))
    sample = sample_texts(column)
    mark = decimal_mark(sample) or decimal
    is_code = any(map(CODE.fullmatch, sample))
    # The first try skips the tidying, which most columns of a large file do not need.
    numbers = None if is_code else _plain_numbers(column, mark)
    if numbers is None:
        column = pc.utf8_trim_whitespace(column)
        column = pc.if_else(pc.is_in(column, pa.array(MISSING)), None, column)
        numbers = None if is_code else _plain_numbers(column, mark)
    if numbers is None:
        return column.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    return _compact(numbers)


def _plain_numbers(column: pa.ChunkedArray, mark: str) -> np.ndarray | None:
    if mark != "." and pc.any(pc.match_substring(column, ".")).as_py():
        return None  # the points may separate thousands
    if mark == ",":
        column = pc.replace_substring(column, ",", ".")
    try:
        column[:SAMPLE].cast(pa.float64())  # fails early on a long column of words
        return column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _compact(values: np.ndarray) -> pd.Series:
    """Whole numbers are kept as integers, small ones such as pixels in a quarter of the space."""
    largest = np.abs(values).max(initial=0)
    if largest < 2**53 and (values == values.round()).all():
        return pd.Series(values.astype(np.int16 if largest < 2**15 else np.int64))
    return pd.Series(values)


def label(value: object) -> str:
    """A value as a name: 3.0 is "3"."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def spelling_key(value: object) -> str:
    """The same for all ways to write one value: "Male." and "male", or "07" and 7.0."""
    text = " ".join(unicodedata.normalize("NFKC", label(value)).replace("\0", "").split())
    if whole := re.fullmatch(r"(\d+)([.,]0{1,2})?", text):
        return whole[1].lstrip("0") or "0"
    # In short codes the case is often the meaning: the letters a and A, the genotypes Aa and AA.
    is_word = len(text) > 2 or text.casefold() == "no"
    return text.casefold().removesuffix(".") if is_word else text


def respellings(column: pd.Series) -> dict[str, str]:
    """Map each rarer spelling in a column of words to the commonest spelling of the same value."""
    counts = column.value_counts()
    if len(counts) > MAX_CLASSES:
        return {}
    usual: dict[str, str] = {}
    spellings = {text: usual.setdefault(spelling_key(text), text) for text in counts.index}
    return {text: common for text, common in spellings.items() if text != common}
