"""A table model as a CSV of terms, from which a spreadsheet can score a row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from softmax_core.analysis.coefficients import Coefficients, effect_sizes
from softmax_core.analysis.ranking import largest
from softmax_core.data.tables.columns import EMPTY, Column, DateColumn, TextColumn, with_features
from softmax_core.export.spreadsheets import safe_csv, side_by_side

# What a coefficient is multiplied by. A date's serial is the number that a spreadsheet has for it.
MULTIPLIERS = {
    "intercept": "1",
    "number": "the cell",
    "category": "1 if the cell is the value",
    "trend": "the date's serial",
    "season sine": "sin(2π × serial / 365.25)",
    "season cosine": "cos(2π × serial / 365.25)",
    **{part: f"1 if the date's {part} is the value" for part in ("month", "weekday", "hour")},
    **{
        f"other {kind}": f"1 if the {kind} is not listed"
        for kind in ("category", "month", "weekday", "hour")
    },
    "word": "(1 + ln count) × idf, over the root of the sum of squares for all the text's words",
    "empty": "1 if the cell is empty or a listed value. The column's other terms are then left out",
}
Term = dict[str, Any]


def coefficients_csv(found: Coefficients) -> bytes:
    """A row for each term. Their sum is the prediction, the log-odds, or each class's logit."""
    encoder = found.run.encoder
    errors = np.full_like(found.values, np.nan) if found.errors is None else found.errors
    both = np.stack([found.values, errors])  # (2, outputs, features + 1)
    terms: list[Term] = [{"term": "intercept", "kind": "intercept", "numbers": both[..., -1]}]
    for column, own in with_features(encoder.inputs, both):
        field = encoder.fields.get(column.name)
        unit, marks = (field.unit, ", ".join(field.gaps)) if field else ("", "")
        for term in _terms(column, own):
            term |= {"unit": unit} if term["kind"] == "number" else {}
            term |= {"value": marks} if term["kind"] == "empty" else {}
            terms.append(term | {"column": column.name})

    described = ["term", "column", "kind", "value", "unit", *["idf"] * bool(encoder.texts)]
    frame = pd.DataFrame(terms, columns=described)
    frame["multiply by"] = frame["kind"].map(MULTIPLIERS)
    values, errors = np.stack([term["numbers"] for term in terms], axis=-1)
    numbers = {heading: values[k] for k, heading in found.headings.items()}
    frame = side_by_side(frame, numbers)
    if found.errors is not None:
        several = len(found.headings) > 1
        named = {
            "Standard error" + f" ({h})" * several: errors[k] for k, h in found.headings.items()
        }
        frame = side_by_side(frame, named)
    return safe_csv(frame)


def _terms(column: Column | DateColumn | TextColumn, numbers: np.ndarray) -> Iterator[Term]:
    names = iter(column.feature_names)
    if isinstance(column, TextColumn):
        words = list(zip(names, column.words, column.idf, strict=True))
        for f in largest(effect_sizes(numbers[0])):
            name, word, idf = words[f]
            yield _term(name, "word", numbers[..., f], word) | {"idf": idf}
        return

    # An unknown value counts as the average training row's. So does a gap, without a feature.
    is_date = isinstance(column, DateColumn)
    parts = column.parts if isinstance(column, DateColumn) else (column,)
    average, empty = np.zeros(numbers.shape[:2]), None
    for part, own in with_features(parts, numbers):
        kind = part.name if is_date else "category" if part.categories else "number"
        for f, value in enumerate(part.categories or ["", EMPTY][: len(part.means)]):
            name = next(names)
            if value == EMPTY:
                empty = own[..., f]
            else:
                yield _term(name, kind, own[..., f], value)
        own_average = own @ part.means * [[1], [np.nan]]  # which has no standard error here
        average += own_average
        if part.categories:
            name = f"{column.name}: {part.name}" if is_date else column.name
            yield _term(f"{name} = (other)", f"other {kind}", own_average)
    yield _term(f"{column.name} = {EMPTY}", "empty", average if empty is None else empty)


def _term(name: str, kind: str, numbers: np.ndarray, value: str = "") -> Term:
    return {"term": name, "kind": kind, "value": value, "numbers": numbers}
