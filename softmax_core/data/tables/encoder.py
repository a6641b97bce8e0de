"""Turn rows of numbers and categories into a model's inputs, for training and prediction alike.

Every feature is (value − mean) / scale, where a category's value is 0 or 1 and its scale is 1.
So 0 always means "as the average training row", which is what an unknown value is given.
"""

from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from softmax_core.data.tables.schema import Field, Schema
from softmax_core.errors import LabError
from softmax_core.limits import DEFAULT_LIMITS, MAX_CATEGORIES, MAX_COLUMNS

EMPTY = "(empty)"  # a category of its own, as a gap often means something
MIN_GAPS = 5  # for a column of numbers to get a feature that says which cells are gaps
Finite = Annotated[float, msgspec.Meta(gt=-1e300, lt=1e300)]


# Fields that format 1 lacked have defaults, which are not written: its fingerprints depend on that.
class Column(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the training split says about one column."""

    name: str
    means: tuple[Finite, ...]  # each category's share; or a number's mean, then any share of gaps
    scale: Annotated[float, msgspec.Meta(gt=0, lt=1e300)]
    categories: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_CATEGORIES)]
    span: tuple[Finite, Finite] | None = None  # the lowest and the highest number

    def __post_init__(self) -> None:
        if len(self.means) not in ([len(self.categories)] if self.categories else [1, 2]):
            raise ValueError("a column needs one mean for each feature")
        if self.categories and self.scale != 1:
            raise ValueError("categories are not scaled")

    @classmethod
    def fit(cls, values: pd.Series) -> "Column | None":
        """None if there is nothing to learn from, because the values are all the same."""
        name, gaps = str(values.name), values.isna()
        if not pd.api.types.is_numeric_dtype(values):
            shares = values.fillna(EMPTY).value_counts(normalize=True, sort=False)
            shares = shares.astype(float).nlargest(MAX_CATEGORIES).sort_index()
            return (
                cls(name, (*shares.tolist(),), 1.0, (*shares.index,)) if len(shares) > 1 else None
            )
        known = values[~gaps].to_numpy(np.float64)
        if not known.size:
            return None
        span = float(known.min()), float(known.max())
        scale = float(known.std()) if span[0] < span[1] else 0.0
        gap_share = (float(gaps.mean()),) if gaps.sum() >= MIN_GAPS else ()
        means = (float(known.mean()), *gap_share)
        return cls(name, means, scale or 1.0, (), span) if scale or gap_share else None

    @property
    def has_gap_feature(self) -> bool:
        return EMPTY in self.categories if self.categories else len(self.means) == 2

    @property
    def feature_names(self) -> list[str]:
        if self.categories:
            return [f"{self.name} = {value}" for value in self.categories]
        return [self.name, f"{self.name} = {EMPTY}"][: len(self.means)]

    def encode(self, values: pd.Series, out: np.ndarray) -> None:
        """Fill `out`, shaped (N, features of this column)."""
        if self.categories:
            positions = pd.Index(self.categories).get_indexer(pd.Index(values.fillna(EMPTY)))
            out[:] = np.negative(self.means)
            out[np.arange(len(out)), positions] += 1
            out[positions < 0] = 0
            return
        numbers = values.to_numpy(np.float64)
        with np.errstate(over="ignore"):
            out[:, 0] = np.where(np.isnan(numbers), 0, (numbers - self.means[0]) / self.scale)
        if self.has_gap_feature:
            out[:, 1] = np.isnan(numbers) - self.means[1]


class TableEncoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    columns: tuple[Column, ...]
    target: str
    decimal: Annotated[str, msgspec.Meta(pattern=r"^[.,]?\Z")]  # if a new file shows no mark
    # All the columns in order, if training had no header.
    positions: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_COLUMNS)]
    schema: Schema | None = None

    def __post_init__(self) -> None:
        names = [self.target, *(column.name for column in self.columns)]
        lists = [names, self.positions, *(column.categories for column in self.columns)]
        if any(len(set(each)) < len(each) for each in lists):
            raise ValueError("names must be distinct")
        if not 0 < len(self.feature_columns) <= DEFAULT_LIMITS.features:
            raise ValueError("too few or too many features")
        if any(known and not set(names) <= set(known) for known in (self.positions, self.fields)):
            raise ValueError("a column has no position, or is not in the schema")

    @property
    def fields(self) -> dict[str, Field]:
        """By name. A model of format 1 has none."""
        return {field.name: field for field in self.schema.fields} if self.schema else {}

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.feature_names)

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """The source column of each feature."""
        return tuple(column.name for column in self.columns for _ in column.means)

    def encode(self, values: pd.DataFrame) -> np.ndarray:
        """float64 (N, features), from rows that have been read by the schema."""
        inputs, start = np.empty((len(values), len(self.feature_columns))), 0
        for column in self.columns:
            column.encode(values[column.name], out=inputs[:, start : start + len(column.means)])
            start += len(column.means)
        return inputs

    def in_original_units(
        self, weight: np.ndarray, bias: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same linear function, of unscaled numbers and 0/1 categories: (K, F) and (K,).

        Where a number has a feature for its gaps, that feature stands in for an empty cell.
        """
        weight, bias, start = np.array(weight, np.float64), np.array(bias, np.float64), 0
        for column in self.columns:
            part = weight[:, start : start + len(column.means)]  # a view
            part[:, 0] /= column.scale
            bias -= part @ column.means
            if column.has_gap_feature and not column.categories:
                part[:, 1] += part[:, 0] * column.means[0]
            start += len(column.means)
        return weight, bias

    def to_json(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))

    @classmethod
    def from_json(cls, data: Any) -> "TableEncoder":
        try:
            return msgspec.convert(data, cls)
        except msgspec.ValidationError:
            raise LabError("The model's list of columns is damaged. Save it again.") from None
