"""A file's rows under their column names, with notes on how it was understood."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from softmax_core.data.tables.cells import respellings, sample_texts, typed
from softmax_core.data.tables.formats import Sheet, read_sheet
from softmax_core.data.tables.numbers import decimal_mark, parse
from softmax_core.errors import LabError
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.messages import count, listed, quoted

_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # columns of numbers or of text, indexed by row number from 1
    notes: tuple[str, ...] = ()
    header: tuple[str, ...] = ()  # the names as written; none if the file had no header
    decimal: str = "."  # the decimal mark, or "" if the file does not show it
    limits: Limits = DEFAULT_LIMITS  # which also apply to what it is encoded to

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs just in case or spacing."""
        if name in self.frame:
            return name
        letters = name_words(name).replace(" ", "")  # pH is two words, but PH is one
        alike = [c for c in self.frame.columns if name_words(c).replace(" ", "") == letters]
        return alike[0] if len(alike) == 1 else None


def name_words(name: str) -> str:
    """The same words for PassengerId, passenger_id and Passenger ID."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.split(r"[\s_.]+", name.casefold())).strip()


def read_table(content: bytes, name: str, limits: Limits = DEFAULT_LIMITS) -> Table:
    """Read CSV, TSV, xlsx or Parquet, gzipped or not. `name` is only for messages."""
    sheet = read_sheet(content, name, limits)
    notes = list(sheet.notes)
    if not sheet.columns or not (keep := _data_rows(sheet, notes)).any():
        raise LabError(f"{quoted(name)} has no rows of data. Check that it was saved completely.")
    decimal = _file_decimal(sheet, notes)
    columns, header = {}, []
    for position, column_name in enumerate(_unique_names(sheet.header, len(sheet.columns))):
        raw = sheet.columns.pop(0)  # popped, so that the text is freed as we go
        column = typed(raw if keep.all() else raw.filter(keep), decimal)
        if sheet.header and not sheet.header[position] and column.isna().all():
            continue  # from a separator at the end of each line
        if not pd.api.types.is_numeric_dtype(column) and (changes := respellings(column)):
            column = column.replace(changes)
            notes.append(
                f"In {quoted(column_name)}, other spellings count as the usual one: "
                f"{listed(changes, 3)} as {listed(changes.values(), 3)}."
            )
        columns[column_name] = column
        header += sheet.header[position : position + 1]
    frame = pd.DataFrame(columns, pd.RangeIndex(keep.sum()), copy=False)
    frame.index += 1
    return Table(frame, tuple(notes), tuple(header), decimal, limits)


def _file_decimal(sheet: Sheet, notes: list[str]) -> str:
    samples = [sample_texts(column) for column in sheet.columns]
    if marks := Counter(filter(None, map(decimal_mark, samples))):
        mark = marks.most_common(1)[0][0]
        if mark == ",":
            notes.append("Numbers have a decimal comma.")
        return mark
    # There are only whole numbers and the likes of 1,234, so the separator is the last clue.
    commas = [text for sample in samples for text in sample if "," in text and parse(text).readings]
    if commas and sheet.separator == ",":
        notes.append(f"The comma in numbers such as {quoted(commas[0])} separates thousands.")
        return "."
    return "" if commas or sheet.separator == ";" else "."


def _unique_names(header: list[str], width: int) -> list[str]:
    names: dict[str, None] = {}
    for position, written in enumerate(header or [""] * width, start=1):
        name = " ".join(unicodedata.normalize("NFC", written).split()) or f"column {position}"
        while name in names:
            name += f" ({position})"
        names[name] = None
    return list(names)


def _data_rows(sheet: Sheet, notes: list[str]) -> np.ndarray:
    """Which rows hold data. Each kind of row that is not gets a note."""
    keep = np.ones(len(sheet.columns[0]), bool)
    blank = [""] * len(sheet.columns)
    for what, cells in (("empty row", blank), ("repeated header", sheet.header)):
        if cells and len(rows := _rows_equal_to(cells, sheet)):
            notes.append(f"Skipped {count(len(rows), what)}.")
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
    rows = np.arange(len(sheet.columns[0]))
    for cell, column in zip(cells, sheet.columns, strict=True):
        if len(rows):  # usually none is left after the first column
            texts = pc.utf8_trim_whitespace(column.take(rows).cast(pa.string())).fill_null("")
            rows = rows[pc.equal(texts, cell).to_numpy()]
    return rows
