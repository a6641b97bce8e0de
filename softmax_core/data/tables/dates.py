"""Read a column as dates, and tell whether it holds dates at all.

Dates are worked with as serials, as a spreadsheet does: days since 30 December 1899.
"""

import re
import unicodedata
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from softmax_core.data.tables.cells import NUMBER_GAP_MARKS, Cells
from softmax_core.data.tables.schema import Field
from softmax_core.data.tables.sheet import name_words
from softmax_core.errors import LabError
from softmax_core.messages import listed, quoted

ORDERS = ("day first", "month first", "year first")  # the "unit" of a column of dates
UNCLEAR = "day or month first?"  # the reason to leave out a column that does not show its order
EPOCH = np.datetime64("1899-12-30", "s")
YEARS = range(1700, 2201)  # any other, such as 9999, stands for "never"
PIVOT = 50  # two-digit years below this are in the 2000s
DAY = 86_400  # seconds

_UNIX_EPOCH = 25_569
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)\w*|st|nd|rd|th|of|[年月日년월일]")
_NAME = re.compile(
    r"(?<!\bper )(?<!\ba )(?<!\bpar )"  # "sales per day" is a rate
    r"\b(date|day|timestamp|datetime|dob|birthday|created|datum|fecha|jour|дата)\b|\w (at|on)$"
    r"|日期|日付|年月日|日$|날짜"
)
# A time zone is dropped: it is the local hour and weekday that people act on.
_DAY_AND_TIME = (
    r"(?is)^(?P<day>.*?)(?:(?:[ T,]+| at )(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?:Z|UTC|GMT)?(?:[+-]\d\d(?::?\d\d)?)?)?$"
)


class Dates(NamedTuple):
    values: pd.Series  # datetime64, NaT for a gap and for an unreadable cell
    unreadable: np.ndarray


def serials(values: pd.Series) -> np.ndarray:
    return (values.to_numpy("datetime64[s]") - EPOCH) / np.timedelta64(1, "D")


def from_serials(days: np.ndarray) -> np.ndarray:
    return EPOCH + np.round(np.asarray(days) * DAY).astype("timedelta64[s]")


def date_field(cells: Cells, force: bool = False) -> Field | None:
    """The order of a column of dates, if it shows one. None for any other column."""
    if not (force or _looks_like_dates(cells)):
        return None
    orders = _possible_orders(cells)
    if len(orders) > 1 and not force:
        return Field(cells.name, "left out", reason=UNCLEAR)
    gaps = tuple(mark for mark in NUMBER_GAP_MARKS if mark in cells.distinct[1])
    return Field(cells.name, "date", orders[0] if len(orders) == 1 else "", gaps)


def read_dates(cells: Cells, field: Field, is_new: bool = False) -> Dates:
    if field.unit not in ("", *ORDERS):
        raise LabError(
            f"{quoted(cells.name)} holds dates, so its unit is one of {listed(ORDERS)}, and not "
            f"{quoted(field.unit)}."
        )
    orders, remedy = _possible_orders(cells), "Write the dates as 2024-02-01."
    if len(orders) > 1 and not field.unit:
        raise LabError(f"{_two_readings(cells)} {remedy}" if is_new else order_question(cells))
    order = field.unit or orders[0]
    days = _readings(cells)[order or ORDERS[0]]
    if is_new and orders != [""]:
        others = np.isnan(days) & ~np.isnan(_readings(cells)[orders[0]])
        if others.any():  # so its other dates, which can be read either way, would be misread
            raise LabError(
                f"Training's dates had the {order}, but {cells.locate(others)} does not. {remedy}"
            )
    is_gap = cells.is_blank_or([*NUMBER_GAP_MARKS, *field.gaps])
    values = pd.Series(from_serials(np.where(is_gap, np.nan, days)), cells.rows, name=cells.name)
    return Dates(values, np.isnan(days) & ~is_gap)


def count_date_gaps(cells: Cells, field: Field) -> int:
    """Also while the order is still to be chosen."""
    order = field.unit if field.unit in ORDERS else _possible_orders(cells)[0] or ORDERS[0]
    return int((np.isnan(_readings(cells)[order]) | cells.is_blank_or(field.gaps)).sum())


def order_question(cells: Cells) -> str:
    first, *others = _possible_orders(cells)
    return (
        f"{_two_readings(cells)} To use the column, set its unit to {quoted(first)} or "
        f'{quoted(others[0])}: on the page, or as in --units "{cells.name}={first}".'
    )


def _two_readings(cells: Cells) -> str:
    a, b = (_readings(cells)[order] for order in _possible_orders(cells)[:2])
    differ = (a != b) & ~(np.isnan(a) & np.isnan(b))
    both = differ & ~np.isnan(a + b)
    if not both.any():
        return f"{cells.locate(differ)} is in another order than other dates there."
    days = [pd.Timestamp(from_serials(each[both][:1])[0]) for each in (a, b)]
    return f"{cells.locate(both)} could be {' or '.join(f'{d.day} {d:%B %Y}' for d in days)}."


def _looks_like_dates(cells: Cells) -> bool:
    """Bare numbers need a name that says so, and must be recent: 44562 may well be a salary."""
    is_named = bool(_NAME.search(name_words(cells.name)))
    if not (cells.is_text or is_named):
        return False
    sample = [text for text in cells.sample[:50] if text not in NUMBER_GAP_MARKS]
    marks = sum(bool(re.search(r"\d\D+\d.*\d|\d\D+\d+\D+\d|[^\W\d].*\d{4}", t)) for t in sample)
    numbers = sum(bool(re.fullmatch(r"-?[\d,]*\.?\d*([eE].?\d+)?", text)) for text in sample)
    if not sample or not (is_named or (2 * marks > len(sample) and 2 * numbers < len(sample))):
        return False
    days = np.fmax.reduce(list(_parse(sample).values()))
    if 2 * numbers >= len(sample):
        return bool(((days > 20_000) & (days < 60_000)).mean() >= 0.9)
    return bool(np.isnan(days).sum() <= max(len(sample) >= 5, len(sample) / 10))


def _possible_orders(cells: Cells) -> list[str]:
    """Those that read the most cells, and differently. [""] if the order makes no difference."""
    readings = _readings(cells)
    counts = {order: int((~np.isnan(days)).sum()) for order, days in readings.items()}
    best = [order for order in ORDERS if counts[order] == max(counts.values())]
    distinct: list[str] = []
    for order in best:
        if not any(np.array_equal(readings[order], readings[o], equal_nan=True) for o in distinct):
            distinct.append(order)
    if len(distinct) == 1:
        return distinct if len(best) == 1 else [""]
    # 25/03/22 could be a day in 2025, but then a few weeks of dates would span thirty years.
    spans = {o: np.nanmax(readings[o]) - np.nanmin(readings[o]) for o in distinct}
    return [o for o in distinct if o != "year first" or spans[o] <= min(spans.values())]


def _readings(cells: Cells) -> dict[str, np.ndarray]:
    """For each order, each cell's serial or NaN."""
    if "dates" not in cells.cache:
        codes, texts = cells.distinct
        cells.cache["dates"] = {order: days[codes] for order, days in _parse(texts).items()}
    return cells.cache["dates"]


def _parse(texts: list[str]) -> dict[str, np.ndarray]:
    tidy = pc.utf8_normalize(pa.array(texts, pa.string()), "NFKC")
    parts = pc.extract_regex(tidy, _DAY_AND_TIME)
    hour, minute, second = (
        pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()
        for name in ("hour", "minute", "second")
    )
    half = pc.utf8_lower(pc.utf8_slice_codeunits(parts.field("half"), 0, 1)).to_numpy(False)
    hour = np.where(hour > 24, np.nan, np.where(half == "", hour, hour % 12 + 12 * (half == "p")))
    time = (hour * 3600 + minute * 60 + second) / DAY

    days = parts.field("day").dictionary_encode()  # far fewer than the times
    written = pd.Series(days.dictionary.to_pylist(), dtype=object)
    numbers = pd.to_numeric(written.str.replace(",", "."), errors="coerce").to_numpy(np.float64)
    found = np.repeat(_number_as_serial(numbers)[:, np.newaxis], len(ORDERS), axis=1)
    for i in np.flatnonzero(np.isnan(numbers)):
        found[i] = [_serial(*each) for each in _year_month_day(written[i])]
    return dict(zip(ORDERS, found[days.indices.to_numpy()].T + time, strict=True))


def _number_as_serial(x: np.ndarray) -> np.ndarray:
    """A serial, 20240201, or Unix seconds or milliseconds. Their sizes do not overlap."""
    days = np.select(
        [(x >= 3000) & (x < 100_000), (x > 1e8) & (x < 5e9), (x > 1e11) & (x < 5e12)],
        [x, _UNIX_EPOCH + x / DAY, _UNIX_EPOCH + x / DAY / 1000],
        np.nan,
    )
    for i in np.flatnonzero((x > 1e7) & (x < 1e8) & (x == np.round(x))):
        days[i] = _serial(int(x[i]) // 10_000, int(x[i]) // 100 % 100, int(x[i]) % 100)
    return days


def _year_month_day(text: str) -> list[tuple[int, int, int]]:
    """One reading for each of ORDERS. Zeros stand for none."""
    none, text = (0, 0, 0), unicodedata.normalize("NFKC", text[:60]).casefold()
    if quarter := re.fullmatch(r"(\d{4})[ -]?q([1-4])|q([1-4])[ -](\d{4})", text):
        return [(int(quarter[1] or quarter[4]), 3 * int(quarter[2] or quarter[3]) - 2, 1)] * 3
    words = [word for word in re.findall(r"[^\W\d]+", text) if not _FILLER.fullmatch(word)]
    digits = re.findall(r"\d+", text)
    if re.search(r"[^\w\s./,'-]", text) or len(words) > 1 or not set(words) <= set(_MONTH):
        return [none] * 3
    lengths, numbers = [len(each) for each in digits], [int(each) for each in digits]
    if len(words) + len(digits) == 2 and lengths.count(4) == 1:  # a month, as 2024-02 or Feb 2024
        return [(max(numbers), _MONTH[words[0]] if words else min(numbers), 1)] * 3
    if len(words) + len(digits) != 3 or not set(lengths) <= {1, 2, 4}:
        return [none] * 3
    if words:
        day, year = numbers[:: -1 if lengths[0] == 4 else 1]
        return [(_full_year(year), _MONTH[words[0]], day)] * 3
    a, b, c = numbers
    if lengths[0] == 4:
        return [(a, b, c)] * 3
    if lengths[2] == 4:
        return [(c, b, a), (c, a, b), none]
    if lengths[2] == 1 or ("/" not in text and lengths != [2, 2, 2]):  # 1.2.10 is a version
        return [none] * 3
    year_first = (_full_year(a), b, c) if lengths[0] == 2 else none
    return [(_full_year(c), b, a), (_full_year(c), a, b), year_first]


def _full_year(year: int) -> int:
    return year if year > 99 else year + (2000 if year < PIVOT else 1900)


def _serial(year: int, month: int, day: int) -> float:
    try:
        return (date(year, month, day) - date(1899, 12, 30)).days if year in YEARS else np.nan
    except ValueError:
        return np.nan
