"""The features of one column: of numbers or categories, of dates, or of free text.

A feature is (value − mean) / scale, where a category's value is 0 or 1 and its scale is 1.
So 0 means "as the average training row", which is what an unknown value is given.
Only words are neither centred nor scaled, so a text has a 0 for each word that it lacks.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
import pandas as pd

from softmax_core.data.tables.dates import serials
from softmax_core.data.tables.words import terms
from softmax_core.limits import MAX_CATEGORIES

EMPTY = "(empty)"  # a category of its own, as a gap often means something
MIN_GAPS = 5  # for a column of numbers to get a feature that says which cells are gaps
YEAR = 365.25  # days
Finite = Annotated[float, msgspec.Meta(gt=-1e300, lt=1e300)]


# Fields that format 1 lacked have defaults, which are not written: its fingerprints depend on that.
class Column(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the training split says about one column."""

    name: str
    means: tuple[Finite, ...]  # each category's share; or a number's mean, then any share of gaps
    scale: Annotated[float, msgspec.Meta(gt=0, lt=1e300)]
    categories: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_CATEGORIES)]
    span: tuple[Finite, Finite] | None = None  # the lowest and the highest number

    def __post_init__(self) -> None:
        if len(self.means) not in ([len(self.categories)] if self.categories else [1, 2]):
            raise ValueError("a column needs one mean for each feature")
        if self.categories and self.scale != 1:
            raise ValueError("categories are not scaled")

    @classmethod
    def fit(cls, values: pd.Series, order: Sequence[str] = ()) -> "Column | None":
        """None if there is nothing to learn from, because the values are all the same.

        Categories are in the `order` given, or else in that of their names.
        """
        name, gaps = str(values.name), values.isna()
        if not pd.api.types.is_numeric_dtype(values):
            shares = values.fillna(EMPTY).value_counts(normalize=True, sort=False)
            shares = shares.astype(float).nlargest(MAX_CATEGORIES).sort_index()
            shares = shares.reindex([*order]).dropna() if order else shares
            return (
                cls(name, (*shares.tolist(),), 1.0, (*shares.index,)) if len(shares) > 1 else None
            )
        known = values[~gaps].to_numpy(np.float64)
        if not known.size:
            return None
        span = float(known.min()), float(known.max())
        scale = float(known.std()) if span[0] < span[1] else 0.0
        gap_share = (float(gaps.mean()),) if gaps.sum() >= MIN_GAPS else ()
        means = (float(known.mean()), *gap_share)
        return cls(name, means, scale or 1.0, (), span) if scale or gap_share else None

    @property
    def has_gap_feature(self) -> bool:
        return EMPTY in self.categories if self.categories else len(self.means) == 2

    @property
    def feature_names(self) -> list[str]:
        if self.categories:
            return [f"{self.name} = {value}" for value in self.categories]
        return [self.name, f"{self.name} = {EMPTY}"][: len(self.means)]

    @property
    def part_names(self) -> list[str]:
        return [self.name] * len(self.means)

    def encode(self, values: pd.Series, out: np.ndarray) -> None:
        """Fill `out`, shaped (N, features of this column)."""
        if self.categories:
            positions = pd.Index(self.categories).get_indexer(pd.Index(values.fillna(EMPTY)))
            out[:] = np.negative(self.means)
            out[np.arange(len(out)), positions] += 1
            out[positions < 0] = 0
            return
        numbers = values.to_numpy(np.float64)
        with np.errstate(over="ignore"):
            out[:, 0] = np.where(np.isnan(numbers), 0, (numbers - self.means[0]) / self.scale)
        if self.has_gap_feature:
            out[:, 1] = np.isnan(numbers) - self.means[1]

    def to_original_units(self, weight: np.ndarray) -> np.ndarray:
        """Change this column's (K, features) weights in place, and return what the bias gains.

        Where a number has a feature for its gaps, that feature stands in for an empty cell.
        """
        weight[:, 0] /= self.scale
        gain = -weight @ self.means
        if self.has_gap_feature and not self.categories:
            weight[:, 1] += weight[:, 0] * self.means[0]
        return gain


class DateColumn(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A trend, and each season that the training rows go through often enough to learn."""

    name: str
    parts: tuple[Column, ...]  # named as in `_date_part`, with the trend first

    def __post_init__(self) -> None:
        kinds = {part.name: bool(part.categories) for part in self.parts}
        if not (kinds.items() <= _IS_CATEGORY.items() and [*kinds][:1] == ["trend"]):
            raise ValueError("unknown parts of a date")

    @classmethod
    def fit(cls, values: pd.Series) -> "DateColumn | None":
        if not (trend := Column.fit(_date_part(values, "trend"))) or not trend.span:
            return None
        known, days = values.dropna(), trend.span[1] - trend.span[0]

        def cycle(part: str, length: float) -> list[Column]:
            """A season that comes only once cannot be told from the trend."""
            column = Column.fit(_date_part(known, part), _CALENDAR.get(part, ()))
            if column and days >= 1.5 * length and len(known) >= 5 * len(column.means):
                return [column]
            return []

        year = cycle("month", YEAR)
        if not year and days >= 0.75 * YEAR and known.dt.month.nunique() >= 4 and len(known) >= 10:
            year = [*filter(None, (Column.fit(_date_part(known, wave)) for wave in _WAVES))]
        # In a monthly or yearly series, the weekday is an accident of the calendar.
        week = cycle("weekday", 7) if known.dt.day.nunique() > 7 else []
        return cls(str(values.name), (trend, *year, *week, *cycle("hour", 1)))

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}: {name}" for part in self.parts for name in part.feature_names]

    @property
    def part_names(self) -> list[str]:
        names = (name for part in self.parts for name in part.part_names)
        return [f"{self.name}: {'season' if name in _WAVES else name}" for name in names]

    @property
    def has_gap_feature(self) -> bool:
        return self.parts[0].has_gap_feature

    def encode(self, values: pd.Series, out: np.ndarray) -> None:
        for part, features in with_features(self.parts, out):
            part.encode(_date_part(values, part.name), features)

    def to_original_units(self, weight: np.ndarray) -> np.ndarray:
        """The trend is then per day, counted as a spreadsheet does."""
        gain, empty = np.zeros(len(weight)), np.zeros(len(weight))
        for part, own in with_features(self.parts, weight):
            gain += (own_gain := part.to_original_units(own))
            empty -= own_gain * (part.name != "trend")
        if self.has_gap_feature:  # which stands in for the seasons too
            weight[:, 1] += empty
        return gain


_CALENDAR = {
    "month": [pd.Timestamp(2024, month, 1).month_name() for month in range(1, 13)],
    "weekday": [pd.Timestamp(2024, 1, day).day_name() for day in range(1, 8)],  # from Monday
}
_WAVES = {"season sine": np.sin, "season cosine": np.cos}
_IS_CATEGORY = dict.fromkeys(["trend", *_WAVES], False) | dict.fromkeys(
    ["month", "weekday", "hour"], True
)


def _date_part(values: pd.Series, part: str) -> pd.Series:
    if part == "hour":
        return values.dt.hour.astype("Int64").astype("string").str.zfill(2).rename(part)
    if part in ("month", "weekday"):
        names = values.dt.month_name() if part == "month" else values.dt.day_name()
        return names.astype("string").rename(part)
    days = serials(values)
    if part in _WAVES:  # rounded, as the last bit differs between machines and is fingerprinted
        return pd.Series(_WAVES[part](2 * np.pi * days / YEAR).round(9), name=part)
    return pd.Series(days, name=part)


class TextColumn(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """TF-IDF: (1 + ln count) × idf for each word in a text, scaled together to a length of 1."""

    name: str
    words: tuple[str, ...]
    idf: tuple[Annotated[float, msgspec.Meta(ge=1, le=100)], ...]

    def __post_init__(self) -> None:
        if not 0 < len(set(self.words)) == len(self.words) == len(self.idf):
            raise ValueError("a text needs distinct words, each with its idf")

    @classmethod
    def fit(cls, values: pd.Series, max_words: int) -> "TextColumn | None":
        """Keeps the words that are in the most texts."""
        from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

        texts = values.fillna("").tolist()
        if values.nunique(dropna=False) < 2 or not any(map(terms, texts)):
            return None
        counter = CountVectorizer(analyzer=terms, binary=True, dtype=np.int32)
        found = counter.fit_transform(texts)
        words, frequency = counter.get_feature_names_out(), np.bincount(found.indices)
        kept = np.sort(np.argsort(-frequency, kind="stable")[:max_words])
        idf = TfidfTransformer().fit(found[:, kept]).idf_.round(6)
        return cls(str(values.name), (*words[kept],), (*idf.tolist(),))

    @property
    def feature_names(self) -> list[str]:
        return [f'{self.name}: "{word}"' for word in self.words]

    @property
    def part_names(self) -> list[str]:
        return self.feature_names

    def encode(self, values: pd.Series) -> Any:
        """A sparse matrix, (N, words)."""
        from scipy.sparse import csr_array  # type: ignore[import-untyped, unused-ignore]
        from sklearn.feature_extraction.text import TfidfVectorizer

        if values.empty:
            return csr_array((0, len(self.words)))
        vectorizer = TfidfVectorizer(analyzer=terms, vocabulary=self.words, sublinear_tf=True)
        vectorizer.idf_ = np.array(self.idf)
        return csr_array(vectorizer.transform(values.fillna("").tolist()))

    def to_original_units(self, weight: np.ndarray) -> np.ndarray:
        return np.zeros(len(weight))


AnyColumn = Column | DateColumn | TextColumn
C = TypeVar("C", bound=AnyColumn)


def with_features(columns: Sequence[C], array: Any) -> Iterator[tuple[C, np.ndarray]]:
    """Each column, with a view of its own part of an array's last axis."""
    start = 0
    for column in columns:
        end = start + len(column.part_names)
        yield column, array[..., start:end]
        start = end
