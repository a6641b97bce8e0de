"""Tables saved by a spreadsheet: xlsx, xls and ods."""

import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from softmax_core.data.tables.cells import label
from softmax_core.data.tables.header import HEAD_ROWS, find_layout
from softmax_core.data.tables.sheet import Request, Sheet, name_key
from softmax_core.errors import LabError
from softmax_core.limits import Limits, check_limit
from softmax_core.messages import listed, quoted


def read_workbook(content: bytes, request: Request) -> Sheet:
    if content.startswith(b"PK"):  # an xls sheet has a fixed size
        _check_size(content, request.limits)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = tuple(each.name for each in sheets if each.visible == SheetVisibleEnum.Visible)
    wanted = names
    if request.sheet is not None:
        wanted = tuple(s.name for s in sheets if name_key(s.name) == name_key(request.sheet))
        if not wanted:
            raise LabError(
                f"There is no sheet {quoted(request.sheet)}. Choose from {listed(names)}."
            )
    loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
    sheet = max(loaded, key=lambda sheet: _suitability(sheet, request))
    check_limit(sheet.height * sheet.width, request.limits.workbook_cells, "cells in a sheet")

    rows = sheet.to_python()
    layout = find_layout([list(map(label, row)) for row in rows[:HEAD_ROWS]], request)
    columns = [_column(cells) for cells in zip(*rows[layout.start :], strict=True)]
    numbers = np.arange(layout.start, len(rows)) + (sheet.start or (0, 0))[0] + 1
    notes = [f"Of {listed(names)}, the sheet {quoted(sheet.name)} is used."] * (len(wanted) > 1)
    found = Sheet(layout.header, columns, numbers, notes + layout.notes, units=layout.units)
    return replace(found, name=sheet.name, names=names)


def _suitability(sheet: CalamineSheet, request: Request) -> tuple[int, bool, int]:
    """A sheet with a model's columns comes first, then training's sheet, then the largest."""
    size = sheet.height * sheet.width
    if not request.expected:
        return 0, False, size
    cells = {name_key(label(cell)) for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row}
    return len(cells & request.expected.names), sheet.name == request.expected.sheet, size


def _column(cells: tuple) -> pa.ChunkedArray:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pa.chunked_array([[None if c == "" else float(c) for c in cells]], pa.float64())
    return pa.chunked_array([list(map(label, cells))], pa.string())


def _check_size(content: bytes, limits: Limits) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can cost gigabytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        unpacked = sum(part.file_size for part in parts)
        check_limit(unpacked, limits.workbook_bytes, "bytes in an unpacked workbook")
        for part in parts:
            measure = _ods_cells if part.filename == "content.xml" else _xlsx_cells
            check_limit(measure(archive.read(part)), limits.workbook_cells, "cells in a sheet")


def _xlsx_cells(xml: bytes) -> int:
    height, columns = 0, set()
    for cell in re.finditer(rb"""\sr=["']([A-Za-z]{1,7})(\d+)["'][^<>/]*>""", xml):  # with content
        height = max(height, int(cell[2]))
        columns.add(cell[1].upper())
    return height * max(map(_column_number, columns), default=0)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))


def _ods_cells(xml: bytes) -> int:
    """Over all the sheets, which load together. A row or a cell says how often it repeats."""
    total = height = width = row = column = 0
    for tag in re.finditer(rb"<(/?)table:(?:covered-)?table(-row|-cell|)([\s/>][^<]*)", xml):
        repeats = re.search(rb"""-repeated=["'](\d{1,15})""", tag[3])
        n = int(repeats[1]) if repeats else 1
        if not tag[2]:
            total, height, width, row = total + height * width, 0, 0, 0
        elif tag[2] == b"-row" and not tag[1]:
            row, column = row + n, 0
        elif not tag[1]:
            column += n
            if b"office:" in tag[3]:  # it has a value
                height, width = row, max(width, column)
    return total + height * width
