"""Put counts, names and lists into a sentence."""

import re
from collections.abc import Callable, Iterable


def quoted(value: object) -> str:
    text = " ".join(str(value).split())
    return f'"{text[:57]}…"' if len(text) > 60 else f'"{text}"'


def listed(values: Iterable[object], most: int = 8, show: Callable[[object], str] = quoted) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(show, items[:most])) + rest


def split_list(text: str) -> tuple[str, ...]:
    """The items of a list that was typed with commas."""
    return tuple(filter(None, map(str.strip, text.split(","))))


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def printable(text: str) -> str:
    """For a terminal, which would obey control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
