"""Small pieces of HTML. `tag` escapes everything that it is given, so users' text stays text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup, escape

from softmax_core.analysis.ranking import largest
from softmax_core.messages import count
from softmax_ui.charts.colours import BLUE, GREY, ORANGE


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


def cut(shown: int, total: int, which: str) -> Markup:
    """Under a list: that it is cut, if it is."""
    return note(f"These are the {shown:,} {which} of {total:,}.") if shown < total else Markup()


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


def picture(image: Markup, caption: str) -> Markup:
    return tag("figure", image, tag("figcaption.sl-clip", caption, title=caption))


def strip(explanation: str, images: Iterable[Markup], captions: Iterable[str]) -> Markup:
    return note(explanation) + tag("div.sl-strip", *map(picture, images, captions))


def tint(strength: float) -> str:
    """A background from orange at −1, through almost clear, to blue at 1."""
    colour = BLUE if strength > 0 else ORANGE if strength < 0 else GREY
    return f"background:{colour}{round(15 + 153 * abs(float(strength)) ** 0.6):02x}"


def matrix(
    corner: str,
    rows: Sequence[str],
    columns: Sequence[str],
    cells: list[list[Markup]],
    wide: bool = False,
) -> Markup:
    """A heat map. Its column names stand upright, unless it is `wide`."""
    parts = [tag("span.corner.sl-note", corner)]
    parts += [tag("span.top.sl-clip", name, title=name) for name in columns]
    for name, row in zip(rows, cells, strict=True):
        parts += [tag("span.side.sl-clip", name, title=name), *row]
    widths = "3.1rem,8rem" if wide else "1.4rem,4rem"
    style = (
        f"grid-template-columns:minmax(3.5rem,max-content) repeat({len(columns)},minmax({widths}))"
    )
    return tag("div.sl-matrix.wide" if wide else "div.sl-matrix", *parts, style=style)


def signed_bars(rows: Sequence[tuple[str, float]]) -> Markup:
    top, cells = max(abs(value) for _, value in rows) or 1, []
    decimals = max(0, 2 - math.floor(math.log10(top)))  # three digits of the largest
    for name, value in rows:
        side = "div.sl-signed.for" if value > 0 else "div.sl-signed.against"
        length = tag(side, tag("div", style=f"width:{abs(value) / top / 2:.1%}"))
        figure = tag("span.value", f"{value:+z,.{decimals}f}")
        cells += [tag("span.sl-clip", name, title=name), length, figure]
    return tag("div.sl-odds", *cells)


def odds(
    probabilities: np.ndarray, classes: Sequence[str], true: int | None = None, most: int = 10
) -> Markup:
    """A bar for each of the likeliest classes, for the true one, and for the rest together."""
    shown = largest(probabilities, most).tolist()
    shown += [true] * (true is not None and true not in shown)
    rows = [(classes[k], probabilities[k], k == true) for k in shown]
    if others := len(classes) - len(shown):
        rows.append((count(others, "other"), np.delete(probabilities, shown).sum(), False))
    cells = []
    for name, p, is_true in rows:
        label = tag("span.sl-clip", tag("b", name, " (true)") if is_true else name, title=name)
        cells += [label, bar(p), tag("span.value", f"{p:.1%}")]
    return tag("div.sl-odds", *cells)
