"""What follows or precedes a number: a unit, a currency, or a multiplier such as the k in 25k."""

import re
from collections import Counter
from collections.abc import Collection

CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽]"
_MULTIPLIERS = {
    **dict.fromkeys(["k", "K", "千", "тыс"], 1e3),
    **dict.fromkeys(["万", "萬", "만"], 1e4),
    **dict.fromkeys(["M", "m", "mn", "Mio", "млн"], 1e6),
    **dict.fromkeys(["億", "亿", "억"], 1e8),
    **dict.fromkeys(["B", "bn", "Mrd"], 1e9),
}
_MULTIPLIED = re.compile(f"({CURRENCY})?({'|'.join(_MULTIPLIERS)})({CURRENCY}|[元円원])?")
_PREFIXES = {"n": 1e-9, "μ": 1e-6, "m": 1e-3, "c": 0.01, "": 1.0, "k": 1e3}
_LARGE = ("W", "Wh", "V", "Hz", "B", "Pa", "J")  # elsewhere a capital M is a careless m, as in ML
_BASES = ("g", "m", "l", "L", "s", *_LARGE)
# Each unit as a multiple of its base unit.
METRIC = {p + base: (size, base.lower()) for p, size in _PREFIXES.items() for base in _BASES}
METRIC |= {p + base: (n, base.lower()) for p, n in (("M", 1e6), ("G", 1e9)) for base in _LARGE}
METRIC |= {"t": (1e6, "g"), "TB": (1e12, "b"), "min": (60.0, "s"), "h": (3600.0, "s")}


def common_unit(counts: Counter[str]) -> str:
    """The unit to read a column in, from how many cells have each. "" stands for none."""
    if len(counts) == 1:
        # With nothing to compare it to, 10k may be a race, so it stays 10 in a unit called k.
        (unit,) = counts
        return _split(unit, counts)[1] or unit
    bases: Counter[str] = Counter()
    for unit, n in counts.items():
        bases[_split(unit, counts)[1]] += n
    return max(filter(None, bases), key=bases.__getitem__, default="")


def conversion(written: str, unit: str, others: Collection[str]) -> float | None:
    """The factor from a cell's unit to its column's, or None. `others` are the column's units."""
    if written in ("", unit):
        return 1.0
    if written in METRIC and unit in METRIC and METRIC[written][1] == METRIC[unit][1]:
        return METRIC[written][0] / METRIC[unit][0]
    (times, rest), (unit_times, base) = _split(written, others), _split(unit, ())
    if rest == base or (not rest and re.fullmatch(f"{CURRENCY}|[元円원]", base)):
        return times / unit_times
    return 1.0 if written.casefold() == unit.casefold() else None


def is_multiplied(unit: str, others: Collection[str]) -> bool:
    return _split(unit, others)[0] != 1


def _split(unit: str, others: Collection[str]) -> tuple[float, str]:
    """The multiplier in a unit, and the rest of it: $k is 1,000 and $."""
    match = _MULTIPLIED.fullmatch(unit)
    # Alone, m is metres. It is millions only with a currency, or beside thousands.
    if not match or (unit == "m" and not {"k", "K", "bn"} & set(others)):
        return 1.0, unit
    return _MULTIPLIERS[match[2]], match[1] or match[3] or ""
