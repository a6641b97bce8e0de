"""Read new rows by a model's schema, and flag each cell that its answer should not rest on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from softmax_core.data.tables.categories import match_categories, spelling_key
from softmax_core.data.tables.cells import Cells
from softmax_core.data.tables.columns import AnyColumn, Column, DateColumn, TextColumn
from softmax_core.data.tables.dates import from_serials, read_dates, serials
from softmax_core.data.tables.encoder import TableEncoder
from softmax_core.data.tables.numbers import Doubt, read_numbers, read_without_unit
from softmax_core.data.tables.schema import Field
from softmax_core.data.tables.sheet import Expected, name_key
from softmax_core.data.tables.table import Table
from softmax_core.data.tables.words import read_texts, terms
from softmax_core.errors import LabError
from softmax_core.formatting import digits
from softmax_core.messages import count, listed, quoted

MAX_FLAGS = 3  # that are spelled out for one row
FAR_DEVIATIONS = 30  # for a model of format 1, which did not record its training range
_FILLED = "so the training average stands in"


class Flag(NamedTuple):
    """A Doubt about these cells."""

    cells: Cells
    found: np.ndarray  # which of them
    problem: str
    is_far: bool = False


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

    def far(self, part: slice) -> np.ndarray:
        none = np.zeros(len(self.values), bool)[part]
        return np.logical_or.reduce([none, *(f.found[part] for f in self.flags if f.is_far)])

    def warnings(self, part: slice) -> list[str]:
        """For each of these rows, what is wrong with its cells, or ""."""
        sentences: list[list[str]] = [[] for _ in range(len(self.values))[part]]
        for cells, found, problem, _ in self.flags:
            for i in np.flatnonzero(found[part]).tolist():
                text = cells.text(part.start + i).strip() if len(sentences[i]) < MAX_FLAGS else ""
                cell = f"{quoted(text)} in " if text else ""
                sentences[i].append(f"{cell}{quoted(cells.name)} {problem}.")
        return [
            " ".join(each[:MAX_FLAGS])
            + f" And {len(each) - MAX_FLAGS} more." * (len(each) > MAX_FLAGS)
            for each in sentences
        ]

    @property
    def warning(self) -> str:
        """One sentence for all the flagged rows, or ""."""
        if not (flagged := np.flatnonzero(self.flagged).tolist()):
            return ""
        (why,) = self.warnings(slice(flagged[0], flagged[0] + 1))
        rows = f"{len(flagged):,} of {count(len(self.values), 'row')}"
        return f"Flagged {rows}, starting at row {self.values.index[flagged[0]]}: {why}"


def expected_by(encoder: TableEncoder) -> Expected:
    needed = [column.name for column in encoder.inputs]
    categories = (name for column in encoder.columns for name in column.categories)
    every = encoder.positions or tuple(encoder.fields) or (*needed, encoder.target)
    inputs = tuple(name for name in every if name != encoder.target)
    numbered = tuple(name for name in inputs if name.startswith("column "))
    used = tuple(filter(set(needed).__contains__, inputs))
    return Expected(
        frozenset(() if encoder.positions else map(name_key, needed)),
        frozenset(map(spelling_key, categories)),
        frozenset(name_key(column.name) for column in encoder.columns if not column.categories),
        encoder.schema.sheet if encoder.schema else "",
        encoder.target,
        (every, inputs, numbered, used),
    )


def read_new_rows(table: Table, encoder: TableEncoder) -> NewRows:
    found, fields = match_columns(table, encoder), encoder.fields
    decimal = table.decimal or encoder.decimal
    values, flags, notes = {}, [], []
    for column in encoder.inputs:
        cells, field = found[column.name], fields.get(column.name)
        unusable, wanted = np.zeros(len(cells), bool), ""
        if isinstance(column, TextColumn):
            read = read_texts(cells, fields[column.name].gaps)
        elif isinstance(column, DateColumn):
            (read, unusable), wanted = read_dates(cells, fields[column.name], is_new=True), "a date"
        elif column.categories:
            read = match_categories(cells, column.categories, field.gaps if field else ())
        else:
            numbers, unusable, converted, unclear = (
                read_numbers(cells, field, decimal, column.span)
                if field
                else read_without_unit(cells, decimal)
            )
            wanted = f"a number in {quoted(field.unit)}" if field and field.unit else "a number"
            if decimal != table.decimal and any({",", "."} & set(text) for text in cells.sample):
                notes.append(f'The decimal mark in {quoted(cells.name)} is taken as "{decimal}".')
            notes += converted
            flags += [Flag(cells, *doubt) for doubt in unclear]
            read = pd.Series(numbers, cells.rows)
        if unusable.any():
            if read.isna().all():
                where = cells.locate(unusable)
                raise LabError(f"The model needs {wanted} where there is {where}. Correct it.")
            flags.append(Flag(cells, unusable, f"is not {wanted}, {_FILLED}"))
            if isinstance(column, Column):  # not a gap: the model may have learned what one means
                read = read.mask(unusable, column.means[0])
        for doubt in doubts(read, column, field):
            flags.append(Flag(cells, doubt.found & ~unusable, doubt.problem, doubt.is_far))
        values[column.name] = read.array
    frame = pd.DataFrame(values, table.rows, copy=False)
    return NewRows(frame, [flag for flag in flags if flag.found.any()], notes)


def doubts(values: pd.Series, column: AnyColumn, field: Field | None) -> Iterator[Doubt]:
    """Each way in which values that could be read are unlike those of training."""
    if isinstance(column, TextColumn):
        words = set(column.words)
        unknown = np.array([words.isdisjoint(terms(text)) for text in values.fillna("")], bool)
        yield Doubt(unknown, "has no word that the model knows")
        return
    if isinstance(column, DateColumn):
        (low, high), days = column.parts[0].span or (0, 0), serials(values)
        first, last = from_serials(np.array([low, high])).astype("datetime64[D]")
        far = (days < 2 * low - high) | (days > 2 * high - low)
        yield Doubt(far, f"is far outside the training range of {first} to {last}", True)
    elif column.categories:
        unknown = (values.notna() & ~values.isin(column.categories)).to_numpy(bool)
        yield Doubt(unknown, f"is not a category that the model knows, {_FILLED}")
    else:
        yield Doubt(*_far_from_training(values.to_numpy(np.float64), column, field), True)
    if not column.has_gap_feature:
        yield Doubt(values.isna().to_numpy(), f"is missing, {_FILLED}")


def _far_from_training(
    x: np.ndarray, column: Column, field: Field | None
) -> tuple[np.ndarray, str]:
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
    needed = [column.name for column in encoder.inputs]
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
