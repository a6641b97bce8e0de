"""Numbers as people read them, and users' words kept as plain text."""

import html
import itertools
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


def setting_text(value: float | str) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def numbered(label: str, taken: Container[str]) -> str:
    """The label, with a number after it if that is needed to tell it from the others."""
    numbers = (f"{label} ({n})" for n in itertools.count(2))
    return next(each for each in itertools.chain([label], numbers) if each not in taken)
