"""Read a column as categories: which cells are gaps, and which spellings are the same value."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from softmax_core.data.tables.cells import GAP_MARKS, TEXT, Cells

_YES = "1 true t yes y ja oui si sí sim да wahr vrai verdadero vero истина 是 はい"
_NO = "0 false f no n nein non não nee нет falsch faux falso ложь 否 いいえ"
TRUTH = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_REGIONS = {"EMEA", "APAC", "LATAM", "APJ", "ANZ", "MENA"}  # beside these, NA is North America
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")
_DECIMAL = re.compile(r"-?\d+([.,]\d+)?")


def spelling_key(text: str) -> str:
    """The same for all ways to write one value: "Male." and "male", or "07" and "7.0"."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").split())
    if _DECIMAL.fullmatch(text):  # 1.1 and 1.10 stay apart, as they may be versions
        return re.sub(r"^0+(?=\d)", "", _without_zero_decimals(text)).replace(",", ".")
    # In short codes the case is often the meaning: the letters a and A, the genotypes Aa and AA.
    is_word = len(text) > 2 or text.casefold() == "no"
    return text.casefold().removesuffix(".") if is_word else text


def category_gaps(cells: Cells) -> tuple[str, ...]:
    """The gap marks in this column. Among codes such as EU and AS, NA is one more code."""
    texts = set(cells.distinct[1])
    values = texts - {"", *GAP_MARKS}
    are_codes = any(len(value) == 2 for value in values) and not _is_yes_no(values)
    are_codes |= bool(values & _REGIONS)
    codes = [
        mark
        for mark, has_its_case in (("NA", str.isupper), ("na", str.islower))
        if are_codes and all(value.isalpha() and has_its_case(value) for value in values)
    ]
    return tuple(mark for mark in GAP_MARKS if mark in texts and mark not in codes)


def read_categories(cells: Cells, gaps: Sequence[str]) -> tuple[pd.Series, dict[str, str]]:
    """Each cell under its value's commonest spelling, and the other spellings that were changed."""
    codes, texts = cells.distinct
    gap_keys = {"", *gaps, *(spelling_key(gap) for gap in gaps if _DECIMAL.fullmatch(gap))}
    keys = {text: spelling_key(text) for text in texts if text not in gap_keys}
    keys = {text: key for text, key in keys.items() if not (key in gap_keys and key[-1:].isdigit())}
    letters = {key.casefold() for key in keys.values() if len(key) == 1 and key.isalpha()}
    if _is_yes_no(keys.values()) and len(letters) <= 2:  # f, t and y may be three codes
        keys = {text: str(TRUTH[key.casefold()]) for text, key in keys.items()}
    usual: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        if texts[code] in keys:
            usual.setdefault(keys[texts[code]], _without_zero_decimals(texts[code]))
    names = {text: usual[key] for text, key in keys.items()}
    changed = {text: name for text, name in names.items() if _without_zero_decimals(text) != name}
    return _series(cells, names), changed


def match_categories(cells: Cells, known: Sequence[str], gaps: Sequence[str]) -> pd.Series:
    """New cells under the names that training gave them. Any others stay as they are."""
    by_key = {spelling_key(name): name for name in known}
    is_yes_no = _is_yes_no(by_key)
    meanings = Counter(_meaning(key, is_yes_no) for key in by_key)
    by_meaning = {_meaning(key, is_yes_no): name for key, name in by_key.items()}
    names, exact = {}, set(known)
    for text in cells.distinct[1]:
        key = spelling_key(text)
        meaning = _meaning(key, is_yes_no)
        if text in exact:
            names[text] = text
        elif text not in ("", *gaps, *GAP_MARKS) and key not in gaps:
            names[text] = by_key.get(key, by_meaning[meaning] if meanings[meaning] == 1 else text)
    return _series(cells, names)


def _meaning(key: str, is_yes_no: bool) -> object:
    """Looser than the key, as another file may write TRUE as 1, 2.50 as 2.5, or M as "m."."""
    key = key.casefold().removesuffix(".")
    if is_yes_no:
        return TRUTH.get(key)
    return float(key) if _DECIMAL.fullmatch(key) and "." in key else key.replace(" ", "")


def _is_yes_no(texts: Iterable[str]) -> bool:
    return {TRUTH.get(text.casefold()) for text in texts} == {True, False}


def _without_zero_decimals(text: str) -> str:
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def _series(cells: Cells, names: dict[str, str]) -> pd.Series:
    codes, texts = cells.distinct
    values = pd.array([names.get(text) for text in texts], TEXT)
    return pd.Series(values.take(codes), cells.rows, name=cells.name)
