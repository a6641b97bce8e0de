"""One column's cells as they were written, before they are given a meaning."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from softmax_core.messages import quoted

SAMPLE = 1000  # cells that are looked at to judge a column
TEXT = pd.StringDtype("pyarrow")

# Letter case matters: "Na" is sodium, and "Nan" is a name.
GAP_MARKS = (
    *("?", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "Null", "null", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"),
)
# These mark a gap among numbers, but may be real values in a column of words.
_WORDS = ("none", "missing", "unknown")
NUMBER_GAP_MARKS = (
    *(*GAP_MARKS, "-", "--", "–", "—", ".", ".."),
    *(case(word) for word in _WORDS for case in (str.lower, str.title, str.upper)),
)


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    raw: pa.ChunkedArray  # text, or numbers where the format has them
    rows: np.ndarray  # each cell's row number
    categorical: bool = False  # as declared by the format
    unit: str = ""  # from a row of units, for the numbers that show none
    cache: dict = field(default_factory=dict, repr=False)  # what was parsed from them

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.raw.type)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each cell's index into a list of the trimmed texts, in which an empty cell is ""."""
        trimmed = pc.utf8_trim_whitespace(self.texts()).fill_null("").combine_chunks()
        encoded = trimmed.dictionary_encode()
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()

    @cached_property
    def sample(self) -> list[str]:
        """The different texts among the first cells that are not empty."""
        found: dict[str, None] = {}
        for start in range(0, len(self), SAMPLE):
            values = pc.unique(self.raw[start : start + SAMPLE]).tolist()
            found |= dict.fromkeys(filter(None, (label(value).strip() for value in values)))
            if len(found) > 1 or (found and "" not in values and None not in values):
                break
        return list(found)

    def texts(self, part: slice = slice(None)) -> pa.ChunkedArray:
        """Exactly as written."""
        cells = self.raw[part]
        if pa.types.is_floating(cells.type):  # Arrow would write 10000000000 as 1e+10
            texts = [None if x != x else label(x) for x in cells.to_numpy()]
            return pa.chunked_array([texts], pa.string())
        return cells.cast(pa.string())

    def is_blank_or(self, marks: Iterable[str]) -> np.ndarray:
        if not self.is_text:
            return self.raw.is_null(nan_is_null=True).to_numpy()
        trimmed = pc.utf8_trim_whitespace(self.raw).fill_null("")
        return pc.is_in(trimmed, pa.array(["", *marks])).to_numpy()

    def text(self, position: int) -> str:
        return label(self.raw[position].as_py())

    def locate(self, found: np.ndarray) -> str:
        """Name the first of the cells found, for a message."""
        first = int(found.argmax())
        return f"{quoted(self.text(first))} in row {self.rows[first]} of {quoted(self.name)}"


def label(value: object) -> str:
    """A value as text: 3.0 is "3"."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)
