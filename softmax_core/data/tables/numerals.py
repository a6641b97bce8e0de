"""One number as people write it: 1.5, 1,5, $1,234.50, (12), 12 kg."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

_NUMBER = re.compile(
    r"(?P<sign>[-+(]?)(?:(?P<currency>[A-Z]{0,2}[$€£¥₹₩₽]) ?(?P<inner_sign>[-(]?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]{0,60}\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<minus>-?)"
    r" ?(?P<unit>(?:[%°$€£¥₹₩₽]|[^\W\d_]){1,8}(?:/[a-zA-Z]+\d?|(?<=m)[23])?)?\)?"
)
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3})(\.\d*)?")
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?")


class Parsed(NamedTuple):
    readings: dict[str, float]  # by decimal mark: "1,234" has two, "1,5" has one, a word has none
    unit: str


def parse(text: str) -> Parsed:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    match = _NUMBER.fullmatch(text)
    if not match or ("(" in text) != (")" in text):
        return Parsed({}, "")
    negative = {"-", "("} & {match["sign"], match["inner_sign"], match["minus"]}
    readings = {}
    for mark, pattern in ((".", _WITH_POINT), (",", _WITH_COMMA)):
        if pattern.fullmatch(match["digits"]):
            plain = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            readings[mark] = float(plain + (match["exponent"] or "")) * (-1 if negative else 1)
    return Parsed(readings, (match["currency"] or "") + (match["unit"] or ""))


def decimal_mark(texts: Iterable[str]) -> str:
    """The mark that most of the first unambiguous numbers use, or "" if there are none."""
    readings = (parse(text).readings for text in texts if "." in text or "," in text)
    marks = Counter(islice((next(iter(ways)) for ways in readings if len(ways) == 1), 5))
    return max(marks, key=marks.__getitem__, default="")


def is_number(text: str) -> bool:
    is_plain = text.removeprefix("-").replace(".", "", 1).isdecimal()  # much quicker than parsing
    return is_plain or bool(parse(text).readings)
