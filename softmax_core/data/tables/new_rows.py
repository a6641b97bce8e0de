"""Read new rows by a model's schema, and flag each cell that its answer should not rest on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from softmax_core.data.tables.categories import match_categories, spelling_key
from softmax_core.data.tables.cells import Cells
from softmax_core.data.tables.encoder import Column, TableEncoder
from softmax_core.data.tables.numbers import read_numbers, read_without_unit
from softmax_core.data.tables.schema import Field
from softmax_core.data.tables.sheet import Expected, name_key
from softmax_core.data.tables.table import Table
from softmax_core.errors import LabError
from softmax_core.formatting import digits
from softmax_core.messages import count, listed, quoted

MAX_FLAGS = 3  # that are spelled out for one row
FAR_DEVIATIONS = 30  # for a model of format 1, which did not record its training range
_FILLED = "so the training average stands in"


class Flag(NamedTuple):
    cells: Cells
    found: np.ndarray  # which of them
    problem: str  # completes a sentence about the cell


@dataclass(frozen=True)
class NewRows:
    values: pd.DataFrame  # the model's columns, as `TableEncoder.encode` takes them
    flags: list[Flag]
    notes: list[str]

    @property
    def flagged(self) -> np.ndarray:
        return np.logical_or.reduce(
            [np.zeros(len(self.values), bool), *(f.found for f in self.flags)]
        )

    def warnings(self, part: slice) -> list[str]:
        """For each of these rows, what is wrong with its cells, or ""."""
        sentences: list[list[str]] = [[] for _ in range(len(self.values))[part]]
        for cells, found, problem in self.flags:
            for i in np.flatnonzero(found[part]).tolist():
                text = cells.text(part.start + i).strip() if len(sentences[i]) < MAX_FLAGS else ""
                cell = f"{quoted(text)} in " if text else ""
                sentences[i].append(f"{cell}{quoted(cells.name)} {problem}.")
        return [
            " ".join(each[:MAX_FLAGS])
            + f" And {len(each) - MAX_FLAGS} more." * (len(each) > MAX_FLAGS)
            for each in sentences
        ]


def expected_by(encoder: TableEncoder) -> Expected:
    names = () if encoder.positions else (column.name for column in encoder.columns)
    categories = (name for column in encoder.columns for name in column.categories)
    sheet = encoder.schema.sheet if encoder.schema else ""
    return Expected(
        frozenset(map(name_key, names)), frozenset(map(spelling_key, categories)), sheet
    )


def read_new_rows(table: Table, encoder: TableEncoder) -> NewRows:
    found, fields = match_columns(table, encoder), encoder.fields
    decimal = table.decimal or encoder.decimal
    values, flags, notes = {}, [], []
    for column in encoder.columns:
        cells, field = found[column.name], fields.get(column.name)
        if column.categories:
            read = match_categories(cells, column.categories, field.gaps if field else ())
            unusable = (read.notna() & ~read.isin(column.categories)).to_numpy(bool)
            flags.append(
                Flag(cells, unusable, f"is not a category that the model knows, {_FILLED}")
            )
        else:
            numbers, unusable, converted = (
                read_numbers(cells, field, decimal, column.span)
                if field
                else read_without_unit(cells, decimal)
            )
            wanted = f"a number in {quoted(field.unit)}" if field and field.unit else "a number"
            if unusable.any() and np.isnan(numbers).all():
                where = cells.locate(unusable)
                raise LabError(f"The model needs {wanted} where there is {where}. Correct it.")
            if decimal != table.decimal and any({",", "."} & set(text) for text in cells.sample):
                notes.append(f'The decimal mark in {quoted(cells.name)} is taken as "{decimal}".')
            notes += converted
            # The mean, not a gap: a model may have learned that a gap means something.
            read = pd.Series(np.where(unusable, column.means[0], numbers), cells.rows)
            flags.append(Flag(cells, unusable, f"is not {wanted}, {_FILLED}"))
            flags.append(Flag(cells, *far_from_training(numbers, column, field)))
        if not column.has_gap_feature:
            flags.append(Flag(cells, read.isna().to_numpy(), f"is missing, {_FILLED}"))
        values[column.name] = read.array
    frame = pd.DataFrame(values, table.rows, copy=False)
    return NewRows(frame, [flag for flag in flags if flag.found.any()], notes)


def far_from_training(x: np.ndarray, column: Column, field: Field | None) -> tuple[np.ndarray, str]:
    """Which numbers are, and the words for it. A wrong unit is the usual cause."""
    if not column.span:
        far = np.abs(x - column.means[0]) > FAR_DEVIATIONS * column.scale
        return far, f"is far from the training average of {digits(column.means[0])}"
    (low, high), unit = column.span, f" {field.unit}" if field and field.unit else ""
    width = (high - low) or abs(high)
    far = (x < low - width) | (x > high + width) | ((low > width / 4) & (x < low / 10))
    return far, f"is far outside the training range of {digits(low)} to {digits(high)}{unit}"


def match_columns(table: Table, encoder: TableEncoder) -> dict[str, Cells]:
    """The table's cells under the names that they had in training. The model's are all there."""
    columns = list(table.columns.values())
    needed = [column.name for column in encoder.columns]
    if encoder.positions and not (table.header and all(map(table.find, needed))):
        inputs = [name for name in encoder.positions if name != encoder.target]
        for names in (encoder.positions, inputs):
            if len(names) == len(columns):
                return dict(zip(names, columns, strict=True))
        raise LabError(
            f"The model was trained without a header, so it needs the same {len(inputs)} "
            f"columns in the same order, with or without the target. This table has "
            f"{len(columns)}."
        )
    if missing := [name for name in needed if not (table.header and table.find(name))]:
        if not table.header:
            raise LabError(f"The table needs a header that names {listed(missing)}.")
        raise LabError(
            f"The table lacks {count(len(missing), 'column')} that the model needs: "
            f"{listed(missing)}. It has {listed(table.columns)}. Add or rename columns."
        )
    return {
        name: table.columns[match]
        for name in encoder.fields or needed
        if (match := table.find(name))
    }
