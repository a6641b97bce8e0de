"""From a file's bytes to its columns of raw cells. Libraries do the parsing."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from itertools import islice

import chardet
import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from softmax_core.data.tables.cells import label
from softmax_core.data.tables.header import HEAD_ROWS, find_layout
from softmax_core.data.tables.limits import check_limit, check_shape
from softmax_core.errors import LabError
from softmax_core.limits import Limits
from softmax_core.messages import count, listed, quoted

BLOCK_BYTES = 1 << 23
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}
# A table has few words to go by, so each further code page brings more wrong guesses.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"),
)
_PARSE_ERRORS = (
    *(pa.ArrowException, CalamineError, zipfile.BadZipFile, zlib.error, csv.Error),
    *(clevercsv.Error, OSError, EOFError, ValueError, RuntimeError),
)


@dataclass(frozen=True)
class Sheet:
    header: list[str]  # empty if there is none
    columns: list[pa.ChunkedArray]  # text, or numbers where the format has them
    notes: list[str]
    separator: str = ""


def read_sheet(content: bytes, name: str, limits: Limits) -> Sheet:
    """The first bytes decide the format, as a file's ending is often wrong."""
    check_limit(len(content), limits.table_bytes, "bytes")
    try:
        if content.startswith(b"\x1f\x8b"):
            content = _gunzip(content, limits)
        if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
            return _read_parquet(content, limits)
        if content.startswith(b"PK\x03\x04"):
            return _read_workbook(content, limits)
        return _read_text(content, limits)
    except LabError:
        raise
    except _PARSE_ERRORS as error:
        raise LabError(
            f"{quoted(name)} is damaged, or is not a table: {quoted(error)}. "
            "Save it again as CSV, xlsx or Parquet."
        ) from error


def _gunzip(content: bytes, limits: Limits) -> bytes:
    size = 0
    with gzip.open(io.BytesIO(content)) as file:  # measure first, keeping nothing
        while block := file.read(BLOCK_BYTES):
            size += len(block)
            check_limit(size, limits.table_bytes, "bytes when unpacked")
    return gzip.decompress(content)


def _read_text(content: bytes, limits: Limits) -> Sheet:
    detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    if (encoding := detected["encoding"]) is None:
        raise ValueError("it holds binary data")
    text = io.TextIOWrapper(io.BytesIO(content), encoding)
    lines = io.StringIO(text.read(BLOCK_BYTES).replace("\0", "")).readlines(BLOCK_BYTES // 4)
    sample = "".join(lines[:HEAD_ROWS])[:50_000]
    dialect = clevercsv.Detector().detect(sample, delimiters=list(SEPARATORS))
    separator = (dialect and dialect.delimiter) or ","

    reader = csv.reader(lines, delimiter=separator)
    head = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    layout = find_layout([row for row, _ in head])
    check_shape(max(content.count(b"\n"), content.count(b"\r")), layout.width, limits)

    comments: list[pyarrow.csv.InvalidRow] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f'{separator} \t"\x1a'):
            (comments if row.actual_columns == 1 else ragged).append(row)
        return "error" if ragged else "skip"

    names = [str(j) for j in range(layout.width)]
    skip = head[layout.start - 1][1] if layout.start else 0
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=skip,
                encoding=encoding,
                block_size=BLOCK_BYTES,
                use_threads=False,  # or invalid rows come without their line numbers
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_invalid_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise LabError(
            f"Line {row.number} has {row.actual_columns} cells where the others have "
            f"{layout.width}: {quoted(row.text)}. Add the missing cells, or put double quotes "
            f"round any value that contains {SEPARATORS[separator]}."
        ) from None

    # A quote that is never closed swallows the rest of the file into one cell.
    last = [row.text for row in comments[-1:]] + cells.column(-1)[-1:].to_pylist()
    for cell in last:
        if re.search(r"[\r\n]\s*\S", cell) and not content.rstrip(b"\0\r\n ").endswith(b'"'):
            raise LabError(f"The double quote before {quoted(cell)} is never closed. Remove it.")

    notes = []
    if encoding.lower() not in ("ascii", "utf-8", "utf-8-sig"):
        notes.append(f"The text is read as {encoding}. If letters look wrong, save it as UTF-8.")
    if separator != ",":
        notes.append(f"Columns are separated by {SEPARATORS[separator]}.")
    if comments:
        texts = listed((row.text for row in comments), 3)
        notes.append(f"Skipped {count(len(comments), 'line')} of a single cell: {texts}.")
    return Sheet(layout.header, cells.columns, layout.notes + notes, separator)


def _read_workbook(content: bytes, limits: Limits) -> Sheet:
    _check_workbook_size(content, limits)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    rows = sheet.to_python()
    layout = find_layout([list(map(label, row)) for row in rows[:HEAD_ROWS]])
    columns = []
    for cells in zip(*rows[layout.start :], strict=True):
        if all(type(cell) in (int, float) or cell == "" for cell in cells):
            columns.append(pa.array([None if c == "" else float(c) for c in cells], pa.float64()))
        else:
            columns.append(pa.array(map(label, cells), pa.string()))
    notes = [f"The largest sheet is used: {quoted(sheet.name)}."] if len(names) > 1 else []
    return Sheet(layout.header, [pa.chunked_array([c]) for c in columns], notes + layout.notes)


def _check_workbook_size(content: bytes, limits: Limits) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can cost gigabytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        unpacked = sum(part.file_size for part in parts)
        check_limit(unpacked, limits.workbook_bytes, "bytes in an unpacked workbook")
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("it is a zip archive, but not an xlsx workbook")
        for part in parts:
            height, letters = 0, set()
            addresses = rb"""\sr=["']([A-Za-z]{1,7})(\d+)["'][^<>/]*>"""  # of cells with content
            for cell in re.finditer(addresses, archive.read(part)):
                height = max(height, int(cell[2]))
                letters.add(cell[1].upper())
            width = max(map(_column_number, letters), default=0)
            check_limit(height * width, limits.workbook_cells, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))


def _read_parquet(content: bytes, limits: Limits) -> Sheet:
    about = pyarrow.parquet.read_metadata(pa.BufferReader(content))
    check_shape(about.num_rows, about.num_columns, limits)
    size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    check_limit(size, limits.table_bytes, "bytes when unpacked")
    schema = about.schema.to_arrow_schema()
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    names = [name for name in schema.names if name not in nested]
    # Repeated text is stored once. Read it as a dictionary, to measure it before expanding it.
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=names).read(names)
    columns = []
    for column in table.columns:
        if pa.types.is_dictionary(column.type):
            for chunk in column.chunks:
                size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
            check_limit(size, limits.table_bytes, "bytes when unpacked")
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        columns.append(column if is_number else column.cast(pa.string()))
        columns[-1].validate(full=True)
    notes = [f"Left out, as their cells hold lists or records: {listed(nested)}."] if nested else []
    return Sheet(table.column_names, columns, notes)
