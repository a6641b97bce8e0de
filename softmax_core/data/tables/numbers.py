"""Read a column as numbers in one unit, and tell whether it holds numbers at all."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softmax_core.data.tables.categories import TRUTH
from softmax_core.data.tables.cells import NUMBER_GAP_MARKS, SAMPLE, Cells, label
from softmax_core.data.tables.numerals import decimal_mark, is_number, parse
from softmax_core.data.tables.schema import Field
from softmax_core.data.tables.sheet import name_words
from softmax_core.data.tables.units import CURRENCY, common_unit, conversion, is_multiplied
from softmax_core.errors import LabError
from softmax_core.formatting import digits
from softmax_core.messages import count, quoted

MAX_MAGNITUDE = 1e100  # beyond this, the squares in a variance come near to overflowing
MAX_FRACTION = 2  # a column with no larger value holds fractions, and not percentage points
MAX_JUMP = 300  # from the largest bare number to the smallest multiplied one
FEW = 10  # cells, which cannot show how their column is written
_CODE = re.compile(r"0\d+")  # nobody writes a quantity as 007
_NINES = re.compile(r"-99+(\.9+)?|999+(\.9+)?")  # how instruments and surveys mark a gap
_MONEY = re.compile(r"\b(price|cost|fee|preis|prix|precio)\b")  # where 999 is a likely value

Span = tuple[float, float]  # the lowest and the highest value in training


class Doubt(NamedTuple):
    found: np.ndarray  # which cells
    problem: str  # completes a sentence about one of them
    is_far: bool = False  # so far from training that the probabilities mean nothing


class Numbers(NamedTuple):
    values: np.ndarray  # float64, NaN for a gap and for an unreadable cell
    unreadable: np.ndarray  # which cells hold something else than a number or a gap
    notes: list[str]  # on every conversion
    doubts: tuple[Doubt, ...] = ()


class _Written(NamedTuple):
    values: np.ndarray  # without regard to units
    unit_codes: np.ndarray  # each cell's index into `units`
    units: list[str]

    def counts(self) -> Counter[str]:
        sizes = np.bincount(self.unit_codes[~np.isnan(self.values)]).tolist()
        return sum((Counter({u: n}) for u, n in zip(self.units, sizes, strict=False)), Counter())


def number_field(cells: Cells, decimal: str, force: bool = False) -> Field | None:
    """The unit and gap marks of a column of numbers. None for words, and for codes such as 007."""
    if cells.is_text and not force:
        sample = [text for text in cells.sample if text not in NUMBER_GAP_MARKS]
        if sum(map(is_number, sample)) < max(1, len(sample) / 2) or any(
            map(_CODE.fullmatch, sample)
        ):
            return None
    written = _written(cells, decimal or ".")
    field = Field(cells.name, "number", common_unit(written.counts()))
    values, unreadable, *_ = _convert(cells, written, field, None)
    if not force and _are_out_of_scale(values, written).any() and len(cells.distinct[1]) <= 20:
        return None  # 400m and 5k, or rooms 1B and 4, are labels
    if unreadable.any() and not force:
        codes, texts = cells.distinct
        numbers, words = int((~np.isnan(values)).sum()), int(unreadable.sum())
        are_rare = words <= max(numbers >= 4, numbers / 20)
        # "4+" among 1, 2 and 3 is a category, but "pending" among a hundred prices is not.
        are_few_kinds = len(texts) > 20 and len(np.unique(codes[unreadable])) <= len(texts) / 10
        if not (are_rare or are_few_kinds):
            return None
    marks: list[str] = []
    if cells.is_text and (blank := np.isnan(values) & ~unreadable).any():
        marks = pc.unique(pc.utf8_trim_whitespace(cells.raw.filter(blank))).to_pylist()
    is_money = bool(re.search(CURRENCY, field.unit) or _MONEY.search(name_words(cells.name)))
    sentinels = [mark for mark in _sentinels(values) if mark[0] == "-" or not is_money]
    return Field(cells.name, "number", field.unit, (*filter(None, marks), *sentinels))


def read_numbers(cells: Cells, field: Field, decimal: str, span: Span | None = None) -> Numbers:
    """In the field's unit. New rows are given the `span` of training.

    `decimal` is the file's mark. It settles "1,234" when the column's other cells do not.
    """
    written = _written(cells, decimal)
    if span == (0, 1) and np.isnan(written.values).any():  # another format's TRUE and FALSE
        codes, texts = cells.distinct
        truths = np.array([TRUTH.get(text.casefold(), np.nan) for text in texts], float)[codes]
        written = written._replace(values=np.where(np.isnan(truths), written.values, truths))
    return _convert(cells, written, field, span)


def read_without_unit(cells: Cells, decimal: str) -> Numbers:
    """For a model of format 1, which has no schema: the commonest unit is simply dropped."""
    written = _written(cells, decimal)
    counts = written.counts()
    unit = max(filter(None, counts), key=counts.__getitem__, default="")
    usable = np.array([each in ("", unit) for each in written.units])[written.unit_codes]
    values = np.where(usable & (np.abs(written.values) <= MAX_MAGNITUDE), written.values, np.nan)
    return Numbers(values, np.isnan(values) & ~cells.is_blank_or(NUMBER_GAP_MARKS), [])


def plain_numbers(cells: Cells, mark: str = ".") -> np.ndarray | None:
    """The quick way, for a column that holds only bare numbers and the usual gap marks."""
    if not cells.is_text:
        return cells.raw.to_numpy().astype(np.float64)
    texts = cells.raw
    if mark != "." and pc.any(pc.match_substring(texts, ".")).as_py():
        return None  # the points may separate thousands
    if mark == ",":
        texts = pc.replace_substring(texts, ",", ".")
    if (values := _cast(texts)) is None:  # most columns of a large file need no tidying
        blank = cells.is_blank_or(NUMBER_GAP_MARKS)
        values = _cast(pc.if_else(blank, None, pc.utf8_trim_whitespace(texts)))
    return values


def _cast(texts: pa.ChunkedArray) -> np.ndarray | None:
    try:
        texts[:SAMPLE].cast(pa.float64())  # fails early on a long column of words
        return texts.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def bare_numbers(cells: Cells, decimal: str) -> np.ndarray | None:
    """The column, if every cell is a number with no unit."""
    values, _, units = _written(cells, decimal or ".")
    return values if len(units) == 1 and np.isfinite(values).all() else None


def _written(cells: Cells, decimal: str) -> _Written:
    if decimal not in cells.cache:
        written = _parsed(cells, decimal)
        cells.cache[decimal] = written._replace(units=[cells.unit, *written.units[1:]])
    return cells.cache[decimal]


def _parsed(cells: Cells, decimal: str) -> _Written:
    mark = (cells.is_text and decimal_mark(cells.sample)) or decimal
    if (plain := plain_numbers(cells, mark)) is not None:
        return _Written(plain, np.zeros(len(cells), np.int8), [""])
    codes, texts = cells.distinct
    mark = decimal_mark(texts) or decimal
    values, unit_codes, units = np.full(len(texts), np.nan), np.zeros(len(texts), np.int32), {"": 0}
    for code, (readings, unit) in enumerate(map(parse, texts)):
        if not mark and len(set(readings.values())) > 1:
            raise LabError(
                f"{cells.locate(codes == code)} could be {readings['.']:g} or {readings[',']:g}. "
                "Save the file with commas between the columns, a decimal point and no thousands "
                "separators."
            )
        if readings:
            values[code] = readings.get(mark, next(iter(readings.values())))
            unit_codes[code] = units.setdefault(unit, len(units))
    return _Written(values[codes], unit_codes[codes], list(units))


def _convert(cells: Cells, written: _Written, field: Field, span: Span | None) -> Numbers:
    marks = [parse(gap).readings.get(".", np.nan) for gap in field.gaps]
    is_gap = np.isin(written.values, marks)
    written = written._replace(values=np.where(is_gap, np.nan, written.values))
    counts, unit, notes, doubts = written.counts(), field.unit, [], []
    # Training showed no unit, so the new file's own is taken to be the same.
    if (
        span
        and not unit
        and (own := common_unit(counts)) != "%"
        and not conversion(own, "", counts)
    ):
        unit = own
        notes.append(f"{quoted(cells.name)} is in {quoted(own)}, taken to be training's unit too.")

    factors = np.array([conversion(own, unit, counts) or np.nan for own in written.units])
    for code, own in enumerate(written.units):
        is_percent = {own, unit} == {"", "%"}
        if own in counts and (is_percent or 0 < factors[code] != 1):
            found = (written.unit_codes == code) & ~np.isnan(written.values)
            if is_percent:
                factors[code], is_clear = _percent_factor(cells, written, found, unit, span)
                if not is_clear:
                    way = "a fraction" if factors[code] != 1 else "percentage points"
                    doubts.append(Doubt(found, f"is read as {way}, but may not be meant so"))
            reading = f"{digits(written.values[found][0] * factors[code])} {unit}".strip()
            others = int(found.sum()) - 1
            rest = f", and {count(others, 'other cell')} likewise" if others else ""
            notes.append(f"{cells.locate(found)} is read as {reading}{rest}.")
    values = written.values * factors[written.unit_codes]
    values[~(np.abs(values) <= MAX_MAGNITUDE)] = np.nan
    unreadable = np.isnan(values) & ~is_gap
    if unreadable.any():
        unreadable &= ~cells.is_blank_or([*NUMBER_GAP_MARKS, *field.gaps])
    if not span and (odd := _are_out_of_scale(np.where(values, values, np.nan), written)).any():
        doubts.append(Doubt(odd, "is multiplied by its letter, and ends far from the other cells"))
    return Numbers(values, unreadable, notes, (*doubts,))


def _are_out_of_scale(values: np.ndarray, written: _Written) -> np.ndarray:
    """The cells, if any, that a multiplier such as k or M has set far above all the rest."""
    is_unit_multiplied = np.array([is_multiplied(unit, written.units) for unit in written.units])
    if len(written.units) > 1 and is_unit_multiplied.any():
        sizes = np.abs(values)
        levels = np.unique(sizes[~np.isnan(sizes)])
        for jump in np.flatnonzero(levels[1:] > MAX_JUMP * levels[:-1]):
            above = sizes > levels[jump]
            if not set(written.unit_codes[above]) & set(written.unit_codes[sizes <= levels[jump]]):
                return above & is_unit_multiplied[written.unit_codes]
    return np.zeros(len(values), bool)


def _percent_factor(
    cells: Cells, written: _Written, found: np.ndarray, unit: str, span: Span | None
) -> tuple[float, bool]:
    """A workbook holds 42% as 0.42, but people type it as 42. The column's size tells which.

    Also returns whether that is clear, and not only the likelier reading.
    """
    values = written.values[found]

    def in_span(x: np.ndarray) -> np.ndarray:
        return (span[0] <= x) & (x <= span[1]) if span else np.zeros(len(x), bool)

    if unit == "%":  # the cells that were found have no sign
        signed = np.abs(written.values[~found & ~np.isnan(written.values)])
        top = np.abs(span).max() if span else signed.max() if signed.size else 100
        if 100 * np.abs(values).max() > MAX_FRACTION * top:
            return 1, True
        return 100, len(values) >= FEW or not (values.any() and in_span(values).all())
    if not span:
        return 0.01, True
    as_points, as_fractions, top = in_span(values), in_span(values / 100), np.abs(span).max()
    if top > MAX_FRACTION:  # though growth of up to 297% is held as fractions of up to 2.97
        could_be_fractions = top < 10 and as_fractions.all()
        if could_be_fractions and np.abs(values).max() > MAX_FRACTION * top:
            return 0.01, True
        return 1, not could_be_fractions
    if as_points.all() and not as_fractions.any():
        raise LabError(
            f"{cells.locate(found)} could be {values[0]:g} or {values[0] / 100:g}, as training had "
            f"no % sign and ran from {span[0]:g} to {span[1]:g}. Write it without the sign."
        )
    return 0.01, True


def _sentinels(values: np.ndarray) -> list[str]:
    """A lowest or highest value such as −9999, if it lies far from all the others."""
    values = values[~np.isnan(values)]
    ends = {values.min(), values.max()} if values.size else set()
    nines = sorted(end for end in ends if _NINES.fullmatch(label(end)))
    rest = values[~np.isin(values, nines)] if nines else values[:0]
    if rest.size < 10 or (low := rest.min()) == (high := rest.max()):
        return []

    def is_far(value: float) -> bool:
        distance = max(low - value, value - high)
        is_repeated = int((values == value).sum()) > 1  # a single 999 may well be a price
        if value < 0 <= low:  # and a single −99 a balance
            return is_repeated or distance > (high - low) / 4
        return distance > 3 * (high - low) and (value < 0 or is_repeated)

    return [label(value) for value in nines if is_far(value)]
