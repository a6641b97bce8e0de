"""Columns that say which row or which subject this is, and so nothing about a new one."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from softmax_core.data.tables.cells import GAP_MARKS
from softmax_core.data.tables.dates import UNCLEAR
from softmax_core.data.tables.numbers import bare_numbers, read_numbers
from softmax_core.data.tables.schema import Field
from softmax_core.data.tables.sheet import name_words
from softmax_core.data.tables.table import Table

MANY_SUBJECTS = 20  # a column with fewer values is more likely to be a category
_ID = re.compile(r"(.* )?id|.*(编号|編號|番号|번호)")
_COUNTER = re.compile(
    r"id .*|(user|customer|row)id|index( level \d)?|idx|obs(ervation)?|#|unnamed: 0|row ?(names?)?"
    r"|(row|serial|sl|s|lfd)? ?(no|nr|number)|序号|序號|連番"
)
_SUBJECT = re.compile(
    r"(patient|subject|participant|respondent|individual|person|speaker|user|customer|student)"
    r" ?(id|no|nr|#|code|number)?"
)
_COUNTED = ("person", "individual", "user", "customer", "student")  # 1 to 6 may say how many
_CODED = re.compile(r"\D{1,12}\d+")  # P007


def is_identifier(name: str, numbers: np.ndarray) -> bool:
    """Going by its name, a column of numbers that identify rows or subjects."""
    words = name_words(name)
    if _ID.fullmatch(words) or (numbers != numbers.round()).any():
        return bool(_ID.fullmatch(words))
    return bool(_COUNTER.fullmatch(words)) and len(np.unique(numbers)) == len(numbers)


def names_subjects(name: str) -> bool:
    return bool(_SUBJECT.fullmatch(words := name_words(name))) or words == "id"


def counts_rows(table: Table, name: str, task: str) -> bool:
    """Going by its values, so in any language: whole numbers that give each row its own."""
    x = bare_numbers(table.columns[name], table.decimal)
    if x is None or not (x == x.round()).all() or x.min() < 0 or 1800 <= x.min() <= x.max() <= 2100:
        return False
    steps = np.diff(x)
    if task == "regress" or len(x) < 20:  # only a column with no name, as pandas and R write it
        return bool(re.fullmatch(r"column \d+", name) and x[0] in (0, 1) and (steps == 1).all())
    is_filtered = (steps > 0).all() and np.median(steps) == 1
    return bool(is_filtered or (np.diff(np.sort(x)) == 1).all())


def find_group(table: Table, fields: Mapping[str, Field], target: str, task: str) -> str | None:
    """The first column that names subjects with several rows each.

    With a subject on both sides of the split, a model scores by recognising the subject.
    """
    for name, field in fields.items():
        words = name_words(name)
        is_other = field.reason in ("empty", "constant", UNCLEAR) or field.role in ("date", "text")
        if is_other or table.columns[name].categorical:
            continue
        if field.role == "number" and not (_SUBJECT.fullmatch(words) or _is_in_runs(table, name)):
            continue
        codes, texts = table.columns[name].distinct
        sizes = np.bincount(codes) * [text not in ("", *GAP_MARKS) for text in texts]
        subjects, repeated = np.count_nonzero(sizes), sizes[codes] > 1
        if subjects < 5 or repeated.mean() < 0.1:
            continue
        is_coded = all(map(_CODED.fullmatch, filter(None, texts[:100])))
        many = subjects >= MANY_SUBJECTS
        is_numbered = texts[0].isdecimal() and words not in _COUNTED
        if _SUBJECT.fullmatch(words) and (many or is_coded or is_numbered):
            return name
        if _ID.fullmatch(words) and (many or words == "id"):
            return name
        could_be = (is_coded and subjects >= 10) or (task == "classify" and many)
        if field.role == "number":  # classes that follow its order are a real effect, as of age
            classes, labels = table.columns[target].distinct
            could_be &= np.count_nonzero(np.diff(classes)) > 2 * len(labels)
        if could_be and _fixes_target(table, codes, repeated, target, task):
            return name
    return None


def _is_in_runs(table: Table, name: str) -> bool:
    """1, 1, 1, 2, 2, 3: subjects that were numbered in the order of the rows."""
    x = bare_numbers(table.columns[name], table.decimal)
    return x is not None and x[0] <= 1001 and np.isin(np.diff(x), (0, 1)).all().item()


def _fixes_target(
    table: Table, codes: np.ndarray, rows: np.ndarray, target: str, task: str
) -> bool:
    """Whether the target hardly varies within a subject."""
    cells = table.columns[target]
    if task == "classify":
        y = pd.Series(cells.distinct[0])[rows]
        first = y.groupby(codes[rows]).transform("first")
        errors, baseline = (y != first).mean(), 1 - y.value_counts(normalize=True).max()
        return bool(errors < 0.05 * baseline)
    y = pd.Series(read_numbers(cells, Field(target, "number"), table.decimal or ".").values)[rows]
    within = y - y.groupby(codes[rows]).transform("mean")
    return len(np.unique(codes[rows])) >= MANY_SUBJECTS and bool(within.var() < 0.1 * y.var())
