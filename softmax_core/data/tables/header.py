"""Find the column names and the first row of data among the first rows of a sheet."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from softmax_core.data.tables.categories import spelling_key
from softmax_core.data.tables.cells import GAP_MARKS, NUMBER_GAP_MARKS
from softmax_core.data.tables.numerals import is_number
from softmax_core.data.tables.sheet import Expected, Request, name_key
from softmax_core.data.tables.units import CURRENCY, METRIC
from softmax_core.errors import LabError
from softmax_core.limits import MAX_COLUMNS, check_limit
from softmax_core.messages import listed

HEAD_ROWS = 100
Row = list[str]
_DASHES = re.compile("[-–—=]+")
_VALUE = re.compile(r"(?![(\[].*[^\W\d])\W*\d(?!/[^\W\d])")
_UNIT = re.compile(rf"[-–—]+|[(\[].*[)\]]|%|°.?|{CURRENCY}|USD|EUR|\w+/\w{{1,3}}|years?|days?|lbs?")


@dataclass(frozen=True)
class Layout:
    header: Row  # empty if the table has none
    start: int  # the position of the first row of data
    width: int
    notes: list[str]
    units: Row = field(default_factory=list)


def find_layout(head: list[Row], request: Request) -> Layout:
    rows = {i: [cell.strip() for cell in row] for i, row in enumerate(head) if "".join(row).strip()}
    if not rows:
        raise LabError("The file has no rows. Check that it was saved completely.")
    expected = request.expected
    at = named_row(rows, expected)
    below = [row for i, row in rows.items() if at is None or i >= at]
    lower = below[len(below) // 2 :]  # well clear of any title
    width = Counter(map(len, reversed(lower))).most_common(1)[0][0]
    if at is not None and width == 1:  # a footer, below very few rows
        width = len(rows[at])
    check_limit(width, MAX_COLUMNS, "columns")
    body = [row for row in lower if len(row) == width]
    numeric = [j for j, cells in enumerate(zip(*body, strict=True)) if _mostly_numbers(cells)]
    if at is not None and expected:  # a few new rows are too few to tell
        numeric = [j for j, name in enumerate(rows[at]) if name_key(name) in expected.numbers]

    units: Row = []
    first = next(i for i, row in rows.items() if not _is_title(row, width))
    if at is None and request.header is not False:
        at = _header_position(rows, width, numeric)
        if at is not None and expected and _has_data(rows[at], expected):
            at = None
        if at is None and request.header:
            at = first
    if at is None:
        start, header, notes = first, [], ["The file has no header, so its columns are numbered."]
    else:
        start, header, notes = at + 1, _fit_to_width(head[at], width, body), []
        if expected and not expected.names:
            notes.append(f"Row {at + 1} is taken as a header, although training had none.")
        if _is_units(start, rows, numeric, expected):
            start, units = start + 1, [c if c not in NUMBER_GAP_MARKS else "" for c in rows[start]]
    skipped = [" ".join(row) for i, row in rows.items() if i < start and i != at]
    if skipped:
        notes.append(f"Skipped above the data: {listed(skipped, 3)}.")
    return Layout(header, start, width, notes, units)


def named_row(rows: dict[int, Row], expected: Expected | None) -> int | None:
    """The first of the rows that names the most of a model's columns."""
    if not (expected and expected.names):
        return None
    matches = {i: len(expected.names & set(map(name_key, row))) for i, row in rows.items()}
    return max(matches, key=matches.__getitem__) if any(matches.values()) else None


def _header_position(rows: dict[int, Row], width: int, numeric: list[int]) -> int | None:
    """A header has words where the rows below have numbers."""
    wide = [i for i, row in rows.items() if not _is_title(row, width)]
    if len(wide) == 1:
        return None
    fullest = max(_filled(rows[i]) for i in wide)
    first = next(i for i in wide if _filled(rows[i]) > fullest / 2)
    candidates = []
    for i in wide:
        cells = _cells(rows[i], numeric)
        has_numbers = any(map(is_number, cells))
        # A header may hold a few numbers as names, but a row of data holds more.
        numbers = [cell for cell in cells if is_number(cell) and not _is_year(cell)]
        has_names = sum(map(_is_word, cells)) >= max(1, len(numbers))
        if i >= first and has_names and (i == first or not has_numbers):
            candidates.append(i)
        elif has_numbers and i > first and i - 1 in rows and i + 1 in rows and candidates:
            break  # the data has begun
    if candidates:
        # A header has more cells than a title, and an empty row sets it apart from one.
        best = max(candidates, key=lambda i: (_filled(rows[i]), i > 0 and i - 1 not in rows, -i))
        has_value = any(is_number(c) and not _is_year(c) for c in _cells(rows[best], numeric))
        if (best == first and not has_value) or _repeated_cells(best, rows) in (
            0,
            width * (best == first),
        ):
            return best
    if numeric:
        counting = [i for i in wide if _is_consecutive(_cells(rows[i], numeric))]
        return first if counting == [first] else None
    return None if _repeated_cells(first, rows) > width / 2 else first


def _is_title(row: Row, width: int) -> bool:
    return len(row) < width - 1 or (len(row) == 1 < width)


def _has_data(row: Row, expected: Expected) -> bool:
    has_category = bool(expected.categories & set(map(spelling_key, row)))
    return has_category or (any(map(is_number, row)) and not _is_consecutive(row))


def _is_units(at: int, rows: dict[int, Row], numeric: list[int], expected: Expected | None) -> bool:
    filled = [cell for cell in rows.get(at, []) if cell]
    if filled and all(map(_DASHES.fullmatch, filled)):
        return True
    cells = [cell for cell in _cells(rows.get(at, []), numeric) if cell]
    if expected:  # every row of data needs an answer, even one with words for its numbers
        units = [c for c in cells if c in METRIC or (_UNIT.fullmatch(c) and c not in GAP_MARKS)]
        return len(units) >= max(1, len(cells) / 2) and not _has_data(filled, expected)
    # A value such as "<18" or a date starts with digits, and a unit such as 1/s rarely does.
    only_words = any(map(_is_word, cells)) and not any(map(_VALUE.match, filled))
    return only_words and not _repeated_cells(at, {i: row for i, row in rows.items() if i >= at})


def _is_consecutive(cells: Row) -> bool:
    """Columns named 0, 1, 2, as pandas writes them, or after successive years or wavelengths."""
    if not all(cell.isdecimal() and len(cell) <= 4 for cell in cells) or len(cells) < 2:
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    from_start = _is_year(cells[0]) or (cells[0] == "0" and len(cells) > 2)
    return (steps == {1} and from_start) or (len(cells) > 4 and len(steps) == 1 and min(steps) > 0)


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", cell))


def _repeated_cells(at: int, rows: dict[int, Row]) -> int:
    """How many of a row's cells appear again in their columns, as data does and names do not."""
    others = [row for i, row in rows.items() if i != at]
    return sum(
        any(row[j : j + 1] == [cell] for row in others) for j, cell in enumerate(rows[at]) if cell
    )


def _fit_to_width(header: Row, width: int, body: list[Row]) -> Row:
    if len(header) < width:  # R leaves the name of its first column, the row names, out
        return ["", *header] if any(row[-1] for row in body) else [*header, ""]
    if "".join(header[width:]).strip():
        raise LabError(
            f"The header has {len(header)} names, but the rows have {width} cells. "
            "Give every row a cell for each column, even an empty one."
        )
    return header[:width]


def _cells(row: Row, columns: list[int]) -> Row:
    return [row[j] for j in columns if j < len(row)]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _mostly_numbers(cells: tuple[str, ...]) -> bool:
    return sum(map(is_number, cells)) > sum(map(_is_word, cells))


def _is_word(cell: str) -> bool:
    return not (cell in ("", *NUMBER_GAP_MARKS) or is_number(cell))
