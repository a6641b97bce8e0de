"""Split free text into the terms that are counted, and tell free text from names and codes."""

import re
import unicodedata

import pandas as pd

from softmax_core.data.tables.cells import GAP_MARKS, TEXT, Cells

# Thai, Lao, Burmese, Khmer, kana, Chinese characters and Hangul: spaces do not set words apart.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af"
)
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # which \w lacks
_SIGNS = "?!$€£¥%\u2600-\u27bf\U0001f300-\U0001faff"  # each is a word, as is an emoji
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])"
_WORD = re.compile(rf"[{_UNSPACED}{_SIGNS}]|{_LETTER}+(?:'{_LETTER}+)*")
_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_CHARACTER = re.compile(f"[{_UNSPACED}]")


def terms(text: str) -> list[str]:
    """The words. Where spaces do not show them, each character and each pair of neighbours.

    Stored models depend on this never changing.
    """
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return _WORD.findall(text) + _PAIR.findall(text)


def is_prose(cells: Cells) -> bool:
    """Several words to a cell. Names and addresses have fewer, each with a capital."""
    sample = [text for text in cells.sample[:200] if text not in GAP_MARKS]
    words = sum(len(text.split()) + len(_CHARACTER.findall(text)) / 2 for text in sample)
    has_letters = sum(bool(re.search(r"[^\W\d]{2}", text)) for text in sample)
    are_names = 2 * sum(text.istitle() or text.isupper() for text in sample) > len(sample)
    return 2 * has_letters > len(sample) and words >= (6 if are_names else 3) * len(sample)


def has_common_words(cells: Cells) -> bool:
    """Whether most cells share a word with another, so that there is something to learn."""
    found = [{term for term in terms(text) if term.isalpha()} for text in cells.sample]
    counts = pd.Series([term for each in found for term in each], dtype=object).value_counts()
    shared = set(counts.index[(counts > 1) & (counts < len(found))])
    return 2 * sum(bool(each & shared) for each in found) > len(found)


def read_texts(cells: Cells, gaps: tuple[str, ...]) -> pd.Series:
    values = pd.Series(pd.array(cells.texts(), TEXT), cells.rows, name=cells.name)
    return values.mask(cells.is_blank_or(gaps))
