"""Weights and biases as a table, in the data's own units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.coefficients import Coefficients, in_own_units, with_units
from softmax_core.analysis.ranking import largest
from softmax_core.formatting import digits
from softmax_core.training.run import Run
from softmax_ui.widgets import markup

MAX_WEIGHTS, MAX_CLASSES = 40, 10
READABLE = 4  # significant digits. The CSV has them all


def of_run(run: Run) -> Markup:
    """The run alone is enough: its data set need not be here."""
    return view(
        Coefficients.of(run), READABLE if run.classes else _significant(run.config.is_exact)
    )


def view(found: Coefficients, significant: int = READABLE) -> Markup:
    strongest = found.strongest(MAX_WEIGHTS)
    shown, names = [*strongest, -1], found.labels
    columns = {}
    for k, heading in list(found.headings.items())[:MAX_CLASSES]:
        columns[heading] = [digits(value, significant) for value in found.values[k, shown]]
        if found.errors is not None:
            errors = ["–" if np.isnan(e) else digits(e, READABLE) for e in found.errors[k, shown]]
            columns["Standard error" + f" ({heading})" * (len(found.headings) > 1)] = errors
    # A class could be called "Term" too.
    first = "Term" + " " * ("Term" in columns)
    table = markup.table({first: [names[f] for f in shown], **columns})
    table += _cut(len(strongest), len(found.names))
    table += markup.cut(min(MAX_CLASSES, len(found.headings)), len(found.headings), "first classes")
    return markup.tag("div.sl-narrow" if len(columns) < 4 else "div", table)


def table(
    names: list[str], columns: Mapping[str, np.ndarray | None], encoder: Any, exact: bool
) -> Markup:
    """Each column holds the weights, then the bias. The last one ranks a wide table's weights."""
    *_, ranking = columns.values()
    assert ranking is not None
    strongest = largest(np.abs(ranking[:-1]), MAX_WEIGHTS)
    shown, names = [*np.sort(strongest), -1], with_units(encoder, names)

    def cells(parameters: np.ndarray | None) -> list[str]:
        if parameters is None:
            return ["–"] * len(shown)
        values = in_own_units(encoder, parameters[np.newaxis])[0, shown]
        return [digits(value, _significant(exact)) for value in values]

    text = {name: cells(parameters) for name, parameters in columns.items()}
    rows = markup.table({"Parameter": [names[k] for k in shown], **text})
    return rows + _cut(len(strongest), len(names) - 1)


def _significant(exact: bool) -> int:
    return 10 if exact else 5  # SGD is float32


def _cut(shown: int, total: int) -> Markup:
    text = f"These are the {shown} strongest of {total:,} weights."
    return markup.note(text) if shown < total else Markup()
