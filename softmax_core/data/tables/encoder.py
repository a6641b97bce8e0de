"""Turn rows into a model's inputs, in the same way for training and for prediction.

Every feature is (value − mean) / scale, where a category's value is 0 or 1 and its scale is 1.
So 0 always means "as the average training row", which is what an unknown value is given.
"""

from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from softmax_core.data.tables.cells import label, spelling_key
from softmax_core.data.tables.limits import MAX_CATEGORIES, MAX_COLUMNS, check_limit
from softmax_core.data.tables.numbers import as_numbers, locate, unreadable
from softmax_core.data.tables.table import Table
from softmax_core.errors import LabError
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.messages import count, listed, quoted

EMPTY = "(empty)"  # a category of its own, as a gap often means something
Finite = Annotated[float, msgspec.Meta(gt=-1e300, lt=1e300)]


class Column(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the training split says about one column."""

    name: str
    means: tuple[Finite, ...]  # one for a number; for categories, the share of each
    scale: Annotated[float, msgspec.Meta(gt=0, lt=1e300)] = 1.0
    categories: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_CATEGORIES)] = ()

    def __post_init__(self) -> None:
        if len(self.means) != (len(self.categories) or 1):
            raise ValueError("a column needs one mean for each feature")

    @classmethod
    def of_numbers(cls, name: str, numbers: np.ndarray) -> "Column | None":
        """None if there is nothing to learn from, because the numbers are all the same."""
        known = numbers[~np.isnan(numbers)]
        if not known.size or known.min() == known.max() or not (scale := float(known.std())):
            return None
        return cls(name, (float(known.mean()),), scale)

    @classmethod
    def of_categories(cls, name: str, cells: pd.Series) -> "Column | None":
        codes, names = _category_codes(cells)
        shares = pd.Series(np.bincount(codes, minlength=len(names)) / len(cells), names)
        shares = shares[shares > 0].nlargest(MAX_CATEGORIES).sort_index()
        return cls(name, (*shares.tolist(),), 1.0, (*shares.index,)) if len(shares) > 1 else None

    def encode(self, cells: pd.Series, decimal: str, out: np.ndarray) -> np.ndarray:
        """Fill `out`, (N, features of this column). Returns which cells were not understood."""
        if not self.categories:
            numbers = as_numbers(cells, decimal)
            with np.errstate(over="ignore"):
                out[:, 0] = np.where(np.isnan(numbers), 0, (numbers - self.means[0]) / self.scale)
            return unreadable(cells, numbers)
        codes, names = _category_codes(cells)
        known = {spelling_key(name): k for k, name in enumerate(self.categories)}
        positions = np.array([known.get(spelling_key(name), -1) for name in names])[codes]
        vectors = np.vstack([np.eye(len(self.means)) - self.means, np.zeros(len(self.means))])
        out[:] = vectors[positions]  # position -1 picks the zeros
        return (positions < 0) & cells.notna().to_numpy()


def _category_codes(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, values = pd.factorize(cells)
    return np.where(codes < 0, len(values), codes), [*map(label, values.tolist()), EMPTY]


class TableEncoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    columns: tuple[Column, ...]
    target: str
    decimal: Annotated[str, msgspec.Meta(pattern="^[.,]?$")] = "."  # if a new file shows no mark
    # All the columns in order, if training had no header.
    positions: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_COLUMNS)] = ()

    def __post_init__(self) -> None:
        names = [self.target, *(column.name for column in self.columns)]
        lists = [names, self.positions, *(column.categories for column in self.columns)]
        if any(len(set(each)) < len(each) for each in lists):
            raise ValueError("names must be distinct")
        if not 0 < len(self.feature_columns) <= DEFAULT_LIMITS.features:
            raise ValueError("too few or too many features")
        if self.positions and not set(names) <= set(self.positions):
            raise ValueError("a column has no position")

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(
            name
            for column in self.columns
            for name in [f"{column.name} = {value}" for value in column.categories] or [column.name]
        )

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """The source column of each feature."""
        return tuple(column.name for column in self.columns for _ in column.means)

    def encode(self, table: Table) -> tuple[np.ndarray, tuple[str, ...]]:
        """New rows as float64 (N, features), with notes on the cells that had to be filled in."""
        frame = self._match_columns(table)
        decimal = table.decimal or self.decimal
        inputs, problems = self.encode_rows(frame, decimal, table.limits)
        notes = [*self.gap_notes(frame), *problems.values()]
        for cells in (frame[column.name] for column in self.columns if not column.categories):
            if cells.name in problems and np.isnan(numbers := as_numbers(cells, decimal)).all():
                where = locate(cells, unreadable(cells, numbers))
                raise LabError(f"The model needs a number where there is {where}. Correct it.")
            if decimal != table.decimal and not pd.api.types.is_numeric_dtype(cells):
                notes.append(f'The decimal mark in {quoted(cells.name)} is taken as "{decimal}".')
        if not np.isfinite(inputs).all():
            raise LabError("Some numbers are far too large for this model. Check their units.")
        return inputs, tuple(notes)

    def encode_rows(
        self, frame: pd.DataFrame, decimal: str, limits: Limits
    ) -> tuple[np.ndarray, dict[str, str]]:
        """The inputs, and a sentence for each column with cells that were not understood."""
        width = len(self.feature_columns)
        check_limit(len(frame) * width, limits.cells, "cells after encoding")
        inputs, problems, start = np.empty((len(frame), width)), {}, 0
        for column in self.columns:
            cells, stop = frame[column.name], start + len(column.means)
            unknown = column.encode(cells, decimal, out=inputs[:, start:stop])
            if unknown.any():
                what = "a category that the model knows" if column.categories else "a usable number"
                problems[column.name] = (
                    f"{locate(cells, unknown)} is not {what}, so the training average stands in "
                    f"({count(unknown.sum(), 'such cell')} in this column)."
                )
            start = stop
        return inputs, problems

    def gap_notes(self, frame: pd.DataFrame) -> list[str]:
        filled = [c.name for c in self.columns if EMPTY not in c.categories]
        gaps = {name: n for name in filled if (n := int(frame[name].isna().sum()))}
        cells = count(sum(gaps.values()), "empty cell")
        return [f"Filled {cells} with the training average, in {listed(gaps)}."] if gaps else []

    def _match_columns(self, table: Table) -> pd.DataFrame:
        """The table's cells under the names that they had in training."""
        frame = table.frame
        if self.positions:
            if table.header and all(column.categories for column in self.columns):
                # With no numbers to tell by, a first row of data can pass for a header.
                known = {name for column in self.columns for name in column.categories}
                if known & set(table.header):
                    first = pd.DataFrame([table.header], columns=frame.columns)
                    frame = pd.concat([first, frame]).set_axis(range(1, len(frame) + 2))
            inputs = [name for name in self.positions if name != self.target]
            for names in (self.positions, inputs):
                if len(names) == frame.shape[1]:
                    return frame.set_axis(list(names), axis=1)
            raise LabError(
                f"The model was trained without a header, so it needs the same {len(inputs)} "
                f"columns in the same order, with or without the target. This table has "
                f"{frame.shape[1]}."
            )
        found = {column.name: table.find(column.name) for column in self.columns}
        if missing := [name for name, match in found.items() if match is None]:
            if not table.header:
                raise LabError(
                    f"The table needs a header that names {listed(missing)}, with at least one "
                    "row of data below it."
                )
            raise LabError(
                f"The table lacks {count(len(missing), 'column')} that the model needs: "
                f"{listed(missing)}. It has {listed(frame.columns)}. Add or rename columns."
            )
        return pd.DataFrame({name: frame[match] for name, match in found.items()}, copy=False)

    def in_original_units(
        self, weight: np.ndarray, bias: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same linear function, of unscaled numbers and 0/1 categories: (K, F) and (K,)."""
        means = np.concatenate([column.means for column in self.columns])
        scales = np.array([column.scale for column in self.columns for _ in column.means])
        weight = np.asarray(weight, np.float64) / scales
        return weight, np.asarray(bias, np.float64) - weight @ means

    def to_json(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))

    @classmethod
    def from_json(cls, data: Any) -> "TableEncoder":
        try:
            return msgspec.convert(data, cls)
        except msgspec.ValidationError:
            raise LabError("The model's list of columns is damaged. Save it again.") from None
