"""One sample as a picture or a card, and why the model answered as it did."""

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.explanations import explain
from softmax_core.data.dataset import Split
from softmax_core.training.run import Run
from softmax_ui import markup, pictures
from softmax_ui.markup import tag

MOST_PUSHES = 10


def is_row(split: Split) -> bool:
    return split.inputs.ndim == 2


def sample(split: Split, row: int, fields: int = 4) -> Markup:
    """An image, a colour photo, or the first few cells of a table's row."""
    if is_row(split):
        cells = split.originals.iloc[row : row + 1, :fields].to_dict("records")[0]
        lines = (tag("span.sl-clip", tag("i", name), " ", cell(v)) for name, v in cells.items())
        return tag("span.sl-card", *lines)
    if split.originals is not None:
        return tag("img.photo", src=pictures.encoded(split.originals[row].content), alt="")
    return tag("img", src=pictures.grey(split.inputs[row]), alt="")


def sample_name(split: Split, row: int) -> str:
    if is_row(split):
        return f"Row {split.originals.index[row]}"
    return f"No. {row}" if split.originals is None else split.originals[row].name


def cell(value: object) -> str:
    if value is None or value != value:
        return "–"
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def why(run: Run, inputs: np.ndarray, toward: int, away: int) -> Markup:
    """What pushed the model toward one class and away from another."""
    explanation, first, second = (
        explain(run, inputs, toward, away),
        run.classes[toward],
        run.classes[away],
    )
    pushes = explanation.pushes
    if explanation.names:
        parts, shown = (
            "columns" if run.encoder else "features",
            _push_bars(pushes, explanation.names),
        )
    else:
        parts = "pooled cells" if run.features else "pixels"
        image = tag(
            "img", src=pictures.signed(pushes[np.newaxis])[0], alt="The pushes as a picture"
        )
        shown = tag("figure.sl-pushes", image)
    sums = {
        "": [f"The {parts} for {first}", f"The {parts} for {second}", "The biases", "Logit gap"],
        "Push": [
            f"{value:+.3f}"
            for value in (
                pushes.clip(min=0).sum(),
                pushes.clip(max=0).sum(),
                explanation.bias,
                explanation.gap,
            )
        ],
    }
    legend = markup.note(f"Blue pushes toward {first}, and orange toward {second}.")
    body = tag("div.sl-detail", shown, tag("div.sl-sums", legend, markup.table(sums, marked=3)))
    return tag("h4", f"Why {first}, and not {second}") + body


def why_number(run: Run, inputs: np.ndarray) -> Markup:
    explanation = explain(run, inputs, 0)
    note = f"Each column adds this much to the bias, {explanation.bias:.6g}."
    return markup.note(note) + _push_bars(explanation.pushes, explanation.names)


def _push_bars(pushes: np.ndarray, names: tuple[str, ...]) -> Markup:
    order = np.argsort(-np.abs(pushes), kind="stable")
    rows = [(names[k], pushes[k]) for k in order[:MOST_PUSHES]]
    if len(order) > MOST_PUSHES:
        rows.append((f"{len(order) - MOST_PUSHES:,} others", pushes[order[MOST_PUSHES:]].sum()))
    return markup.signed_bars(rows)
