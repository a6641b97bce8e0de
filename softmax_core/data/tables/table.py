"""A file's cells under their column names, with notes on how they were found."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softmax_core.data.tables.arrays import memory_sheet, with_labels
from softmax_core.data.tables.cells import Cells
from softmax_core.data.tables.formats import read_sheet
from softmax_core.data.tables.numerals import decimal_mark, is_number, parse
from softmax_core.data.tables.sheet import Expected, Request, Sheet, name_key
from softmax_core.errors import LabError
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.messages import count, listed, quoted

_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    columns: dict[str, Cells]
    rows: np.ndarray  # each row's number in its sheet
    header: tuple[str, ...] = ()  # the names as written; none if the file had no header
    notes: tuple[str, ...] = ()
    decimal: str = "."  # the decimal mark, or "" if the file does not show it
    sheet: str = ""
    sheets: tuple[str, ...] = ()  # all those of a workbook
    limits: Limits = DEFAULT_LIMITS  # which also apply to what it is encoded to

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs just in case or spacing."""
        if name in self.columns:
            return name
        return self._by_key.get(name_key(name))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        counts = Counter(map(name_key, self.columns))
        return {key: name for name in self.columns if counts[key := name_key(name)] == 1}

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise LabError(
                f"There is no column {quoted(name)}. Choose from {listed(self.columns, 20)}."
            )
        return found


def read_table(
    content: bytes,
    name: str,
    limits: Limits = DEFAULT_LIMITS,
    *,
    sheet: str | None = None,
    header: bool | None = None,
    expected: Expected | None = None,
    labels: Any = None,
) -> Table:
    """`name` is only for messages. A `sheet` or `header` that is not given is found."""
    found = read_sheet(content, name, Request(limits, sheet, header, expected))
    if labels is not None:
        found = with_labels(found, labels, expected)
    notes = list(found.notes)
    if not found.columns or not (keep := _data_rows(found, notes)).any():
        raise LabError(f"{quoted(name)} has no rows of data. Check that it was saved completely.")
    return _table(found, keep, notes, limits)


def memory_table(data: Any, *, expected: Expected | None = None, labels: Any = None) -> Table:
    """A DataFrame, an array or a tensor, of which every row is data."""
    found = memory_sheet(data, Request(expected=expected))
    if not (found.columns and len(found.rows)):
        raise LabError("The data is empty. It needs at least one row and one column.")
    if labels is not None:
        found = with_labels(found, labels, expected)
    return _table(found, np.ones(len(found.rows), bool), [], DEFAULT_LIMITS)


def _table(found: Sheet, keep: np.ndarray, notes: list[str], limits: Limits) -> Table:
    rows, columns, written = found.rows[keep], {}, []
    for position, unique in enumerate(_unique_names(found.header, len(found.columns))):
        raw, title = found.columns[position], found.header[position : position + 1]
        is_declared = bool(found.categorical.intersection(title))
        unit = parse("1 " + "".join(found.units[position : position + 1]).strip("()[] ")).unit
        cells = Cells(unique, raw if keep.all() else raw.filter(keep), rows, is_declared, unit)
        if title and not title[0].strip() and not cells.sample:
            continue  # from a separator at the end of each line
        columns[unique] = cells
        written += title
    decimal = _file_decimal(list(columns.values()), found.separator, notes)
    return Table(columns, rows, (*written,), (*notes,), decimal, found.name, found.names, limits)


def _file_decimal(columns: list[Cells], separator: str, notes: list[str]) -> str:
    samples = [cells.sample for cells in columns if cells.is_text]
    if marks := Counter(filter(None, map(decimal_mark, samples))):
        mark = marks.most_common(1)[0][0]
        if mark == ",":
            notes.append("Numbers have a decimal comma.")
        return mark
    # There are only whole numbers and the likes of 1,234, so the separator is the last clue.
    commas = [text for sample in samples for text in sample if "," in text and is_number(text)]
    if commas and separator == ",":
        notes.append(f"The comma in numbers such as {quoted(commas[0])} separates thousands.")
        return "."
    return "" if commas or separator == ";" else "."


def _unique_names(header: list[str], width: int) -> list[str]:
    names: dict[str, None] = {}
    for position, written in enumerate(header or [""] * width, start=1):
        name = " ".join(unicodedata.normalize("NFC", written).split())
        name = re.sub(r"^'([^']*)'$", r"\1", name) or f"column {position}"
        while name in names:
            name += f" ({position})"
        names[name] = None
    return list(names)


def _data_rows(sheet: Sheet, notes: list[str]) -> np.ndarray:
    """Which rows hold data. Each kind of row that does not gets a note."""
    keep = np.ones(len(sheet.rows), bool)
    blank = [""] * len(sheet.columns)
    for what, cells in (("empty row", blank), ("repeated header", sheet.header)):
        if cells and len(rows := _rows_equal_to(cells, sheet)):
            notes.append(f"Skipped {count(len(rows), what)}, from row {sheet.rows[rows[0]]}.")
            keep[rows] = False
    if keep.sum() > 2:
        last = np.flatnonzero(keep)[-1]
        for column in sheet.columns:
            cell = column[last].as_py()
            if _TOTALS.fullmatch(str(cell).strip()) and pc.index(column, cell).as_py() == last:
                notes.append(f"Skipped the last row, which holds totals: {quoted(cell)}.")
                keep[last] = False
                break
    return keep


def _rows_equal_to(cells: list[str], sheet: Sheet) -> np.ndarray:
    rows = np.arange(len(sheet.rows))
    for cell, column in zip(cells, sheet.columns, strict=True):
        if len(rows):  # usually none is left after the first column
            texts = pc.utf8_trim_whitespace(column.take(rows).cast(pa.string())).fill_null("")
            rows = rows[pc.equal(texts, cell.strip()).to_numpy()]
    return rows
