"""Turn rows that were read by a schema into a model's inputs, in training and prediction alike."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from softmax_core.data.sparse import SparseRows
from softmax_core.data.tables.columns import (
    EMPTY,
    AnyColumn,
    Column,
    DateColumn,
    TextColumn,
    with_features,
)
from softmax_core.data.tables.schema import Field, Schema
from softmax_core.errors import LabError
from softmax_core.limits import DEFAULT_LIMITS, MAX_COLUMNS, MAX_WORDS

__all__ = ["EMPTY", "Column", "TableEncoder", "fit_columns"]


# Fields that format 1 lacked have defaults, which are not written: its fingerprints depend on that.
class TableEncoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    columns: tuple[Column, ...]  # of numbers and of categories
    target: str
    decimal: Annotated[str, msgspec.Meta(pattern=r"^[.,]?\Z")]  # if a new file shows no mark
    # All the columns in order, if training had no header.
    positions: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_COLUMNS)]
    schema: Schema | None = None
    dates: tuple[DateColumn, ...] = ()
    texts: tuple[TextColumn, ...] = ()

    def __post_init__(self) -> None:
        names = [self.target, *(column.name for column in self.inputs)]
        lists = [names, self.positions, *(column.categories for column in self.columns)]
        if any(len(set(each)) < len(each) for each in lists):
            raise ValueError("names must be distinct")
        features, words = len(self.feature_columns), self.word_count
        if not features or features - words > DEFAULT_LIMITS.features or words > MAX_WORDS:
            raise ValueError("too few or too many features")
        if any(known and not set(names) <= set(known) for known in (self.positions, self.fields)):
            raise ValueError("a column has no position, or is not in the schema")
        if (self.dates or self.texts) and not self.schema:
            raise ValueError("dates and text are read by a schema")

    @property
    def inputs(self) -> tuple[AnyColumn, ...]:
        """All the columns that the model reads, in the order of their features."""
        return (*self.columns, *self.dates, *self.texts)

    @property
    def fields(self) -> dict[str, Field]:
        """By name. A model of format 1 has none."""
        return {field.name: field for field in self.schema.fields} if self.schema else {}

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.inputs for name in column.feature_names)

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """The source column of each feature."""
        return tuple(column.name for column in self.inputs for _ in column.part_names)

    @property
    def feature_parts(self) -> tuple[str, ...]:
        """What an explanation calls each feature: its column, its part of a date, or its word."""
        names = [name for column in self.inputs for name in column.part_names]
        if len(self.texts) == 1:  # whose name would only crowd out the word
            names[-self.word_count :] = (f'"{word}"' for word in self.texts[0].words)
        return tuple(names)

    @property
    def word_count(self) -> int:
        """How many features, at the end, are words."""
        return sum(len(column.words) for column in self.texts)

    def encode(self, values: pd.DataFrame) -> Any:
        """(N, features) from rows that were read by the schema: float64, or with text sparse."""
        columns: list[Column | DateColumn] = [*self.columns, *self.dates]
        inputs = np.empty((len(values), sum(len(column.part_names) for column in columns)))
        for column, features in with_features(columns, inputs):
            column.encode(values[column.name], out=features)
        if not self.texts:
            return inputs
        from scipy.sparse import csr_array, hstack  # type: ignore[import-untyped, unused-ignore]

        parts = [csr_array(inputs), *(text.encode(values[text.name]) for text in self.texts)]
        with np.errstate(over="ignore"):  # prediction reports an overflow
            matrix = hstack(parts, "csr", np.float32).sorted_indices()
        # SciPy's choice of index type must not change a data set's fingerprint.
        indices, starts = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        return SparseRows(csr_array((matrix.data, indices, starts), matrix.shape))

    def in_original_units(
        self, weight: np.ndarray, bias: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same function of unscaled numbers, 0/1 categories and TF-IDF: (K, F) and (K,)."""
        weight, bias = np.array(weight, np.float64), np.array(bias, np.float64)
        for column, own in with_features(self.inputs, weight):
            bias += column.to_original_units(own)
        return weight, bias

    def to_json(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))

    @classmethod
    def from_json(cls, data: Any) -> "TableEncoder":
        try:
            return msgspec.convert(data, cls)
        except msgspec.ValidationError:
            raise LabError("The model's list of columns is damaged. Save it again.") from None


def fit_columns(values: pd.DataFrame, roles: Mapping[str, str], words: int) -> dict[str, Any]:
    """An encoder's `columns`, `dates` and `texts`, without those that are constant.

    The texts share this number of `words`.
    """
    named = {role: [name for name in roles if roles[name] == role] for role in ("date", "text")}
    plain = (Column.fit(values[name]) for name in roles if roles[name] not in named)
    columns = tuple(filter(None, plain))
    dates = tuple(filter(None, (DateColumn.fit(values[name]) for name in named["date"])))
    texts: list[TextColumn] = []
    for i, name in enumerate(named["text"]):
        if text := TextColumn.fit(values[name], words // len(named["text"][i:])):
            texts.append(text)
            words -= len(text.words)
    return {"columns": columns, "dates": dates, "texts": tuple(texts)}
