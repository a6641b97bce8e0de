"""Find the column names and the first row of data among the first rows of a sheet."""

from collections import Counter
from dataclasses import dataclass

from softmax_core.data.tables.cells import MISSING
from softmax_core.data.tables.limits import MAX_COLUMNS, check_limit
from softmax_core.data.tables.numbers import NO_NUMBER, parse
from softmax_core.errors import LabError
from softmax_core.messages import listed

HEAD_ROWS = 100
Row = list[str]


@dataclass(frozen=True)
class Layout:
    header: Row  # empty if the table has none
    start: int  # the position of the first row of data
    width: int
    notes: list[str]


def find_layout(head: list[Row]) -> Layout:
    rows = {i: [cell.strip() for cell in row] for i, row in enumerate(head) if "".join(row).strip()}
    if not rows:
        raise LabError("The file has no rows. Check that it was saved completely.")
    lower = list(rows.values())[len(rows) // 2 :]  # well clear of any title
    width = Counter(map(len, reversed(lower))).most_common(1)[0][0]
    check_limit(width, MAX_COLUMNS, "columns")
    body = [row for row in lower if len(row) == width]
    numeric = [j for j, cells in enumerate(zip(*body, strict=True)) if _mostly_numbers(cells)]

    at = _header_position(rows, width, numeric)
    if at is None:
        start = next(i for i, row in rows.items() if not _is_title(row, width))
        header, notes = [], ["The file has no header, so its columns are numbered."]
    else:
        start, header, notes = at + 1, _fit(rows[at], width, body), []
        if _is_units(start, rows, numeric):
            start += 1
    skipped = [" ".join(row) for i, row in rows.items() if i < start and i != at]
    if skipped:
        notes.append(f"Skipped above the data: {listed(skipped, 3)}.")
    return Layout(header, start, width, notes)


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
        has_numbers = any(map(_is_number, cells))
        if i >= first and any(map(_is_word, cells)) and (i == first or not has_numbers):
            candidates.append(i)
        elif has_numbers and i > first and i - 1 in rows and i + 1 in rows and candidates:
            break  # the data has begun
    if candidates:
        # A header has more cells than a title, and an empty row sets it apart from one.
        best = max(candidates, key=lambda i: (_filled(rows[i]), i > 0 and i - 1 not in rows, -i))
        if best == first or not _repeated_cells(best, rows):
            return best
    if numeric:
        counting = [i for i in wide if _is_consecutive(_cells(rows[i], numeric))]
        return first if counting == [first] else None
    return None if _repeated_cells(first, rows) > width / 2 else first


def _is_title(row: Row, width: int) -> bool:
    return len(row) < width - 1 or (len(row) == 1 < width)


def _is_units(at: int, rows: dict[int, Row], numeric: list[int]) -> bool:
    if at in rows and all(set(cell) == {"-"} for cell in rows[at]):
        return True
    cells = _cells(rows.get(at, []), numeric)
    only_words = any(map(_is_word, cells)) and not any(map(_is_number, cells))
    return only_words and not _repeated_cells(at, rows)


def _is_consecutive(cells: Row) -> bool:
    """Columns named 0, 1, 2, as pandas writes them, or after successive years."""
    if not all(cell.isdecimal() and len(cell) <= 4 for cell in cells) or len(cells) < 2:
        return False
    first = int(cells[0])
    counts = [int(cell) for cell in cells] == list(range(first, first + len(cells)))
    return counts and (1900 <= first <= 2100 or (first == 0 and len(cells) > 2))


def _repeated_cells(at: int, rows: dict[int, Row]) -> int:
    """How many of a row's cells appear again in their columns, as data does and names do not."""
    others = [row for i, row in rows.items() if i != at]
    return sum(
        any(row[j : j + 1] == [cell] for row in others) for j, cell in enumerate(rows[at]) if cell
    )


def _fit(header: Row, width: int, body: list[Row]) -> Row:
    if len(header) < width:  # R leaves the name of its first column, the row names, out
        return ["", *header] if any(row[-1] for row in body) else [*header, ""]
    if any(header[width:]):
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
    return sum(map(_is_number, cells)) > sum(map(_is_word, cells))


def _is_number(cell: str) -> bool:
    is_plain = cell.removeprefix("-").replace(".", "", 1).isdecimal()  # much quicker than parsing
    return is_plain or bool(parse(cell).readings)


def _is_word(cell: str) -> bool:
    return not (cell in MISSING or cell in NO_NUMBER or _is_number(cell))
