"""One sample as a picture or a card, and why the model answered as it did."""

from typing import Any

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.explanations import Explanation, explain
from softmax_core.analysis.ranking import largest
from softmax_core.data.dataset import Dataset, Split
from softmax_core.features import feature_kind
from softmax_core.formatting import digits
from softmax_core.messages import count
from softmax_core.training.run import Run
from softmax_ui.widgets import markup, pictures
from softmax_ui.widgets.markup import tag

MAX_BARS, MAX_TEXT = 10, 600
CARD_FIELDS = 4  # on a tile; its close-up has more


def is_row(split: Split) -> bool:
    return split.inputs.ndim == 2


def sample(dataset: Dataset, split: Split, row: int, fields: int = CARD_FIELDS) -> Markup:
    """An image, or the first few of a row's cells that the model reads."""
    if not is_row(split):
        return image(split, row)
    lines, encoder = [], dataset.encoder
    for column in [*encoder.texts, *encoder.dates, *encoder.columns][:fields]:
        name, value = column.name, cell(split.originals[column.name].iat[row])
        if column in encoder.texts:
            lines.append(_passage(value, fields // len(encoder.inputs)))
            continue
        lines.append(tag("span", tag("i.sl-clip", name, title=name), tag("span.sl-clip", value)))
    if fields > CARD_FIELDS and (rest := len(encoder.inputs) - len(lines)):
        lines.append(tag("span", tag("i", f"and {count(rest, 'more column')}")))
    return tag("span.sl-card", *lines)


def _passage(text: str, lines: int) -> Markup:
    style = f"display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:{max(lines, 1)}"
    style += ";overflow:hidden;white-space:normal;overflow-wrap:anywhere;text-align:left"
    return tag("span", text[:MAX_TEXT], title=text[:MAX_TEXT], style=style)


def image(split: Split, row: int) -> Markup:
    """In colour, if it came as a photo."""
    if split.originals is not None:
        return tag("img.photo", src=pictures.encoded(split.originals[row].content), alt="")
    return tag("img", src=pictures.grey(split.inputs[row]), alt="")


def sample_name(split: Split, row: int) -> str:
    if is_row(split):
        return f"Row {split.originals.index[row]}"
    return f"No. {row}" if split.originals is None else split.originals[row].name


def cell(value: Any) -> str:
    import pandas as pd  # slow to load, and only tables need it

    if pd.isna(value):
        return "–"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return digits(value, 8) if isinstance(value, float) else str(value)


def why(run: Run, inputs: np.ndarray, toward: int, away: int) -> Markup:
    """What pushed the model toward one class and away from another."""
    explanation = explain(run, inputs, toward, away)
    first, second = run.classes[toward], run.classes[away]
    parts = explanation.contributions
    if run.encoder or explanation.names:
        noun, shown = _noun(run), _bars(explanation)
    else:
        noun, source = feature_kind(run.config.features).region, pictures.signed(parts[None])[0]
        shown = tag("figure.sl-pushes", tag("img", src=source, alt="The pushes as a picture"))
    totals = parts.clip(min=0).sum(), parts.clip(max=0).sum(), explanation.bias, explanation.gap
    sums = {
        "": [f"The {noun}s for {first}", f"The {noun}s for {second}", "The biases", "Logit gap"],
        "Push": [f"{value:+z,.3f}" for value in totals],
    }
    legend = markup.note(f"Blue pushes toward {first}, and orange toward {second}.")
    body = tag("div.sl-detail", shown, tag("div.sl-sums", legend, markup.table(sums, marked=3)))
    heading = f"Why {first}, and not {second}" if explanation.gap else f"{first} ties with {second}"
    return tag("h4", heading) + body


def why_number(run: Run, inputs: np.ndarray) -> Markup:
    explanation = explain(run, inputs, 0)
    start = "the bias"
    if run.encoder.schema or any(column.means != (0,) for column in run.encoder.columns):
        start = "the prediction for an average row" + " with no words" * bool(run.encoder.texts)
    note = f"Each {_noun(run)} adds this much to {start}, {digits(explanation.bias)}."
    return markup.note(note) + _bars(explanation)


def _noun(run: Run) -> str:
    if not run.encoder or not (run.encoder.texts or run.encoder.dates):
        return "column" if run.encoder else "feature"
    return "word" if run.encoder.texts == run.encoder.inputs else "input"


def _bars(explanation: Explanation) -> Markup:
    parts = explanation.contributions
    if not parts.size:
        return markup.note("The model knows none of the words, so only the bias counts.")
    shown, rest = np.split(largest(np.abs(parts)), [MAX_BARS])
    rows = [(explanation.names[k], parts[k]) for k in shown]
    if len(rest):
        rows.append((count(len(rest), "other"), parts[rest].sum()))
    return markup.signed_bars(rows)
