"""A regression's weights and bias as a table, in the data's own units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.ranking import largest
from softmax_core.formatting import digits
from softmax_core.training.run import Run
from softmax_ui.widgets import markup

MAX_WEIGHTS = 40


def of_run(run: Run) -> Markup:
    """The run alone is enough: its data set need not be here."""
    parameters = run.snapshots[-1].parameters
    unnamed = [f"feature {f}" for f in range(len(parameters) - 1)]
    names = [*(run.encoder.feature_names if run.encoder else unnamed), "bias"]
    view = table(names, {"Coefficient": parameters}, run.encoder, run.config.is_exact)
    return markup.tag("div.sl-narrow", view)


def table(
    names: list[str], columns: Mapping[str, np.ndarray | None], encoder: Any, exact: bool
) -> Markup:
    """Each column holds the weights, then the bias. The last one ranks a wide table's weights."""
    *_, ranking = columns.values()
    assert ranking is not None
    strongest = largest(np.abs(ranking[:-1]), MAX_WEIGHTS)
    shown = [*np.sort(strongest), -1]

    def cells(parameters: np.ndarray | None) -> list[str]:
        if parameters is None:
            return ["–"] * len(shown)
        if encoder:
            parameters = np.append(
                *encoder.in_original_units(parameters[None, :-1], parameters[-1:])
            )
        return [digits(value, 10 if exact else 5) for value in parameters[shown]]  # SGD is float32

    text = {name: cells(parameters) for name, parameters in columns.items()}
    view = markup.table({"Parameter": [names[k] for k in shown], **text})
    if len(shown) < len(names):
        view += markup.note(
            f"These are the {len(strongest)} strongest of {len(names) - 1:,} weights."
        )
    return view
