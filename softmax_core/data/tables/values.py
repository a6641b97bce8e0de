"""Read a training table by its schema, into a frame of numbers, categories, dates and text."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from softmax_core.data.tables.categories import read_categories
from softmax_core.data.tables.cells import GAP_MARKS, TEXT, Cells
from softmax_core.data.tables.dates import UNCLEAR, count_date_gaps, order_question, read_dates
from softmax_core.data.tables.numbers import Numbers, read_numbers
from softmax_core.data.tables.numerals import is_number
from softmax_core.data.tables.schema import DOUBTFUL, Field, Schema
from softmax_core.data.tables.table import Table
from softmax_core.data.tables.words import read_texts
from softmax_core.errors import LabError
from softmax_core.messages import count, listed, quoted


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)  # what was understood
    warnings: list[str] = field(default_factory=list)  # reasons to doubt the results


def read_values(table: Table, schema: Schema, remarks: Remarks) -> pd.DataFrame:
    """Indexed by row number. A column that is left out stays as it was written."""
    columns = {}
    for each in schema.fields:
        cells = table.columns[each.name]
        if each.reason in DOUBTFUL:
            remarks.warnings.append(f"{quoted(each.name)} {DOUBTFUL[each.reason]}")
        if each.role == "left out":
            columns[each.name] = as_written(cells)
            if each.reason == UNCLEAR:
                remarks.warnings.append(f"A column is left out: {order_question(cells)}")
        elif each.role == "text":
            columns[each.name] = read_texts(cells, each.gaps)
        elif each.role == "date":
            columns[each.name], unreadable = read_dates(cells, each)
            _report(unreadable, columns[each.name].isna().to_numpy(), cells, "a date", remarks)
        elif schema.holds_numbers(each):
            numbers = read_numbers(cells, each, table.decimal)
            columns[each.name] = _checked(numbers, cells, each, remarks)
        else:
            columns[each.name], changed = read_categories(cells, each.gaps)
            if changed:
                remarks.notes.append(
                    f"In {quoted(each.name)}, other spellings count as the usual one: "
                    f"{listed(changed, 3)} as {listed(changed.values(), 3)}."
                )
    return pd.DataFrame(
        {name: each.array for name, each in columns.items()}, table.rows, copy=False
    )


def count_gaps(table: Table, schema: Schema, field: Field) -> int:
    cells = table.columns[field.name]
    if schema.holds_numbers(field):
        return int(np.isnan(read_numbers(cells, field, table.decimal or ".").values).sum())
    if field.role == "date":
        return count_date_gaps(cells, field)
    if field.role in ("left out", "text"):
        return int(cells.is_blank_or(field.gaps if field.role == "text" else GAP_MARKS).sum())
    return int(read_categories(cells, field.gaps)[0].isna().sum())


def as_written(cells: Cells, part: slice = slice(None)) -> pd.Series:
    return pd.Series(pd.array(cells.texts(part), TEXT), cells.rows[part], name=cells.name)


def table_as_written(table: Table, part: slice) -> pd.DataFrame:
    columns = [as_written(cells, part) for cells in table.columns.values()]
    return pd.concat(columns, axis=1).set_axis(list(table.header or table.columns), axis=1)


def number_targets(numbers: Numbers, cells: Cells) -> pd.Series:
    if numbers.unreadable.any():
        raise LabError(
            f"Regression predicts a number, but {cells.locate(numbers.unreadable)} is not a usable "
            "one. Correct or empty that cell, or classify instead."
        )
    return pd.Series(numbers.values, cells.rows)


def with_target(values: pd.DataFrame, target: Field, remarks: Remarks, rows: str) -> pd.DataFrame:
    """Without the rows that have no target. `rows` is what to call them."""
    known = values[target.name].notna()
    if not known.any():
        raise LabError(f"The target {quoted(target.name)} is empty in every {rows}.")
    if known.all():
        return values
    lacking = values.index[~known]
    marks = f" These count as missing: {listed(target.gaps)}." if target.gaps else ""
    remarks.warnings.append(
        f"Left out {count(len(lacking), rows)} with no value for {quoted(target.name)}, "
        f"starting at row {lacking[0]}.{marks}"
    )
    return values[known]


def _checked(numbers: Numbers, cells: Cells, field: Field, remarks: Remarks) -> pd.Series:
    remarks.notes += numbers.notes
    remarks.warnings += [f"{cells.locate(each.found)} {each.problem}." for each in numbers.doubts]
    if sentinels := [gap for gap in field.gaps if is_number(gap)]:
        remarks.notes.append(f"In {quoted(field.name)}, {listed(sentinels)} marks a gap.")
    if field.role == "target":
        return number_targets(numbers, cells)
    wanted = f"a number in {quoted(field.unit)}" if field.unit else "a number"
    _report(numbers.unreadable, np.isnan(numbers.values), cells, wanted, remarks)
    return pd.Series(numbers.values, cells.rows)


def _report(
    unreadable: np.ndarray, gaps: np.ndarray, cells: Cells, wanted: str, remarks: Remarks
) -> None:
    if unreadable.any():
        problem = f"{cells.locate(unreadable)} is not {wanted}"
        if gaps.all():
            raise LabError(f"{problem}, and nor is any other cell. Give the column another role.")
        cells_like_it = count(int(unreadable.sum()), "such cell")
        remarks.warnings.append(f"{problem}, so it counts as a gap ({cells_like_it}).")
