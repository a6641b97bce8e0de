"""Small pieces of HTML. `tag` escapes everything that it is given, so users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup, escape

MOST_BARS = 30


def tag(name: str, *children: Any, **attributes: Any) -> Markup:
    """tag("div.sl-note", "Hi", aria_label="x") is <div aria-label="x" class="sl-note">Hi</div>."""
    name, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    written = "".join(f' {key.replace("_", "-")}="{escape(v)}"' for key, v in attributes.items())
    closing = "" if name in ("img", "br") else f"{''.join(map(escape, children))}</{name}>"
    return Markup(f"<{name}{written}>{closing}")


def note(text: str) -> Markup:
    return tag("div.sl-note", text)


def bar(fraction: float) -> Markup:
    return tag("div.sl-bar", tag("div", style=f"width:{fraction:.1%}"))


def figures(values: Mapping[str, str]) -> Markup:
    """Headline numbers, each under its name."""
    return tag("div.sl-figures", *(tag("div", note(n), tag("b", v)) for n, v in values.items()))


def table(columns: Mapping[str, Iterable[Any]], marked: int | None = None) -> Markup:
    """The first column names the rows. Row number `marked` stands out."""
    head = tag("tr", *(tag("th", name, scope="col") for name in columns))
    rows = [
        tag(f"tr{'.marked' * (i == marked)}", tag("th", first), *(tag("td", c) for c in rest))
        for i, (first, *rest) in enumerate(zip(*columns.values(), strict=True))
    ]
    return tag("div.sl-table", tag("table", tag("thead", head), tag("tbody", *rows)))


def share(fraction: float) -> Markup:
    """A probability as a bar and a figure."""
    return tag("div.sl-share", bar(fraction), tag("span", f"{fraction:.1%}"))


def picture(source: str, caption: str) -> Markup:
    label = tag("figcaption.sl-clip", caption, title=caption)
    return tag("figure", tag("img", src=source, alt=caption), label)


def strip(explanation: str, sources: Iterable[str], captions: Iterable[str]) -> Markup:
    return note(explanation) + tag("div.sl-strip", *map(picture, sources, captions))


def odds(probabilities: np.ndarray, classes: Sequence[str], true: int | None = None) -> Markup:
    """A bar for each class, likeliest first."""
    cells = []
    for rank, k in enumerate(np.argsort(-probabilities, kind="stable")):
        if rank < MOST_BARS or k == true:
            name = tag("b", classes[k], " (true)") if k == true else classes[k]
            value = tag("span.value", f"{probabilities[k]:.1%}")
            cells += [tag("span.sl-clip", name, title=classes[k]), bar(probabilities[k]), value]
    return tag("div.sl-odds", *cells)
