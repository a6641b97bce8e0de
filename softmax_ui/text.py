"""Numbers as people read them, and users' words kept as plain text."""

import html
import itertools
import math
import re
from collections.abc import Container

JOINER = "\N{WORD JOINER}"  # invisible


def plain(text: str) -> str:
    """For anything that Streamlit reads as Markdown: labels, captions, alerts and options."""
    # Links, emoji codes and icons are found after unescaping, so those patterns are broken up.
    text = re.sub(r"(:(?=[^\s\d])|www(?=\.)|@|-(?=[->])|<(?=[-=]))", rf"\1{JOINER}", text)
    return re.sub(r"([\\`*_{}\[\]<>#|~$&!]|^[-+]|(?<=^\d)\.)", r"\\\1", " ".join(text.split()))


def chart_text(text: str) -> str:
    """For Plotly, which reads its own subset of HTML, and %{...} in hover templates."""
    return html.escape(text, quote=False).replace("%{", f"%{JOINER}{{")


def printable(text: str) -> str:
    """For a terminal, which would obey control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)


def number(value: float) -> str:
    """About three decimals' worth, whatever the size."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞"
    if value == 0 or 0.1 <= abs(value) < 100:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def setting_text(value: float | str) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def numbered(label: str, taken: Container[str]) -> str:
    """The label, with a number after it if that is needed to tell it from the others."""
    numbers = (f"{label} ({n})" for n in itertools.count(2))
    return next(each for each in itertools.chain([label], numbers) if each not in taken)


def baseline_text(score: dict[str, float]) -> str:
    if "accuracy" in score:
        return f"Always guessing the commonest class scores {score['accuracy']:.1%}."
    return f"Always guessing the mean has an RMSE of {number(score['rmse'])}."
