"""Tables saved as text: CSV and its dialects, columns aligned by spaces, and ARFF."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from softmax_core.data.tables.categories import spelling_key
from softmax_core.data.tables.header import HEAD_ROWS, Layout, find_layout
from softmax_core.data.tables.numerals import is_number
from softmax_core.data.tables.sheet import Request, Sheet, name_key
from softmax_core.errors import LabError
from softmax_core.limits import Limits, check_shape
from softmax_core.messages import count, listed, quoted

BLOCK_BYTES = 1 << 23
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}
# A table has few words to go by, so each further code page brings more wrong guesses.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"),
)
_QUOTED = re.compile(r'(?<!\w)(?:"[^"]*")+')
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def detect_encoding(content: bytes) -> str | None:
    """None for content that is not text."""
    detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    return detected["encoding"]


def read_delimited(content: bytes, encoding: str, request: Request) -> Sheet:
    check_shape(max(content.count(b"\n"), content.count(b"\r")), 1, request.limits)
    text = io.TextIOWrapper(io.BytesIO(content), encoding)
    lines = io.StringIO(text.read(BLOCK_BYTES).replace("\0", "")).readlines(BLOCK_BYTES // 4)
    text.seek(0)
    notes = []
    if encoding.lower() not in ("ascii", "utf-8", "utf-8-sig"):
        notes.append(f"The text is read as {encoding}. If letters look wrong, save it as UTF-8.")
    if (
        next((line for line in lines if line.strip()[:1] not in "%"), "")
        .lower()
        .startswith("@relation")
    ):
        return _read_arff(list(text), request.limits)

    separator = _find_separator(lines[:HEAD_ROWS])
    if _is_aligned(lines[:HEAD_ROWS], separator, request):
        notes.append("Columns are separated by spaces.")
        content, encoding, separator = _as_tsv(_split_at_spaces(text)), "utf-8", "\t"
        lines = io.StringIO(content[:BLOCK_BYTES].decode(errors="ignore")).readlines()
    elif separator != ",":
        notes.append(f"Columns are separated by {SEPARATORS[separator]}.")

    reader = csv.reader(lines, delimiter=separator)
    head = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    layout = find_layout([row for row, _ in head], request)
    skip = head[layout.start - 1][1] if layout.start else 0
    sheet = _parse(content, encoding, separator, layout, skip, request.limits)
    return replace(sheet, notes=notes + sheet.notes)


def _find_separator(lines: list[str]) -> str:
    """The one that splits the most lines alike. `csv.Sniffer` fails on titles and footers."""
    filled = [line for line in _QUOTED.sub("text", "".join(lines)).split("\n") if line.strip()]

    def score(separator: str) -> tuple[float, int]:
        rows = [line.split(separator) for line in filled if separator in line]
        if not rows or len(rows) < len(filled) / 4:  # punctuation in a single column
            return 0, 0
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda width: (widths[width], width))
        alike = [row for row in rows if len(row) == width]
        # "Survey, May" is more often prose than two cells, and values hardly ever hold a tab.
        prose = sum(width == 2 and row[1].startswith(" ") for row in alike)
        weight = 1.2 if separator == "\t" else 1
        # Both marks split 1,5;2,5 alike, but only the semicolon leaves whole values.
        whole = sum(SEPARATORS.keys().isdisjoint(cell) or is_number(cell) for cell in alike[-1])
        return weight * (len(alike) - prose / 2) + whole / width, width

    return max(SEPARATORS, key=score)


def _is_aligned(lines: list[str], separator: str, request: Request) -> bool:
    """Whether spaces split every line alike, where the separator does not or leaves them whole."""
    filled = [line.strip() for line in lines if line.strip()]
    body = filled[len(filled) // 2 :]
    widths = Counter(map(len, _split_at_spaces(body)))
    if not widths or min(widths) < 2 or max(widths.values()) < 0.9 * len(body):
        return False
    if expected := request.expected:  # a single column of "500 g", or of "New York"
        is_named = expected.names & set(map(name_key, filled))
        if is_named or all(
            is_number(line) or spelling_key(line) in expected.categories for line in body
        ):
            return False
    if separator == ",":  # which may be a decimal mark
        body = [re.sub(r"(?<!\S)-?\d+,\d+(?!\S)", "0", line) for line in body]
    cells = list(csv.reader(body, delimiter=separator))
    holds_columns = all(any(re.search(r"\d {2,}-?\d", cell) for cell in row) for row in cells)
    return holds_columns or sum(len(row) > 1 for row in cells) < len(body) / 2


def _split_at_spaces(lines: Iterable[str]) -> Iterable[list[str]]:
    trimmed = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(trimmed, delimiter=" ", skipinitialspace=True)


def _as_tsv(rows: Iterable[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _read_arff(lines: list[str], limits: Limits) -> Sheet:
    start = next((i + 1 for i, line in enumerate(lines) if line.strip().lower() == "@data"), 0)
    declared = [match for line in lines[:start] if (match := _ATTRIBUTE.match(line))]
    if not declared or any(line.startswith("{") for line in lines[start:]):
        raise LabError("This ARFF file is sparse, or has no @data. Save it as CSV.")
    names = [match[1] or match[2] or match[3] for match in declared]
    data = ["" if line.startswith("%") else line for line in lines[start:]]
    quote = "'" if any(re.search(r"(^|,)\s*'", line) for line in data) else '"'
    rows = csv.reader(data, quotechar=quote, escapechar="\\", skipinitialspace=True)
    content = b"\n" * start + _as_tsv(rows)
    sheet = _parse(content, "utf-8", "\t", Layout(names, start, len(names), []), start, limits)
    nominal = (name for name, match in zip(names, declared, strict=True) if match[4][:1] == "{")
    return replace(sheet, categorical=frozenset(nominal))


def _parse(
    content: bytes, encoding: str, separator: str, layout: Layout, skip: int, limits: Limits
) -> Sheet:
    """`skip` counts the lines above the data, of which a row may have several."""
    check_shape(max(content.count(b"\n"), content.count(b"\r")), layout.width, limits)
    comments: list[pyarrow.csv.InvalidRow] = []
    ragged: list[pyarrow.csv.InvalidRow] = []
    skipped: list[int] = []

    def on_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
        skipped.append(row.number - skip - 1)
        if text := row.text.strip(f'{separator} \t"\x1a'):
            (comments if row.actual_columns == 1 and not is_number(text) else ragged).append(row)
        return "error" if ragged else "skip"

    names = [str(j) for j in range(layout.width)]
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
    except pa.ArrowInvalid as error:
        if "Empty CSV" in str(error) or "Could not skip" in str(error):  # only a header
            return Sheet(layout.header, [], np.arange(0))
        if not ragged:
            raise
        row = ragged[0]
        raise LabError(
            f"Row {row.number - skip + layout.start} has {count(row.actual_columns, 'cell')} "
            f"where the others have {layout.width}: {quoted(row.text)}. Add the missing cells, "
            "or put double quotes round any value that contains the separator."
        ) from None

    # A quote that is never closed swallows the rest of the file into one cell.
    last = [row.text for row in comments[-1:]] + cells.column(-1)[-1:].to_pylist()
    for cell in last:
        if re.search(r"[\r\n]\s*\S", cell) and not content.rstrip(b"\0\r\n ").endswith(b'"'):
            raise LabError(f"The double quote before {quoted(cell)} is never closed. Remove it.")

    notes = list(layout.notes)
    if comments:
        texts = listed((row.text for row in comments), 3)
        notes.append(f"Skipped {count(len(comments), 'line')} of a single cell: {texts}.")
    rows = np.delete(np.arange(len(cells) + len(skipped)), skipped) + layout.start + 1
    return Sheet(layout.header, cells.columns, rows, notes, separator, units=layout.units)
