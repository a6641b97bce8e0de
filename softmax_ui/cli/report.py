"""What `softmax-lab train` prints: JSON for programs, or a few lines for people."""

import json
from dataclasses import asdict
from typing import Any

from softmax_core.analysis.metrics import baseline
from softmax_core.data.dataset import Dataset
from softmax_core.formatting import digits
from softmax_core.messages import count
from softmax_core.training.describe import describe
from softmax_core.training.run import Run
from softmax_ui.text import baseline_text, number, printable

MAX_LINES = 20  # of history in the report: --json has it all


def all_notes(dataset: Dataset) -> list[str]:
    """With the schema, which the app shows as a table."""
    if not (dataset.encoder and dataset.encoder.schema):
        return list(dataset.notes)
    from softmax_core.data.tables import schema_notes

    return [*dataset.notes, *schema_notes(dataset.encoder.schema)]


def as_json(result: Run, dataset: Dataset) -> str:
    summary = {
        "data": result.data,
        "status": result.status,
        "unstable": result.unstable,
        "warning": result.warning,
        "config": asdict(result.config),
        "classes": result.classes,
        "n_train": result.n_train,
        "n_test": result.n_test,
        "history": result.epochs,
        "train": result.train,
        "test": result.test,
        "baseline": baseline(dataset),
        "seconds": result.seconds,
        "schema": dataset.encoder and dataset.encoder.to_json().get("schema"),
        "notes": all_notes(dataset),
        "warnings": dataset.warnings,
        **_equation(result, dataset),
    }
    return json.dumps(summary, indent=2)


def as_text(result: Run, dataset: Dataset) -> str:
    def cell(name: str, value: float) -> str:
        return f"{value:.2%}" if "accuracy" in name else number(value)

    widths = {name: len(name) + 2 for name in result.scores if name != "epoch"}
    lines = [f"{dataset.title}: {describe(result)}", ""]
    lines.append("epoch" + "".join(name.rjust(width) for name, width in widths.items()))
    every = len(result.epochs) // (MAX_LINES + 1) + 1
    for row in result.epochs[::-every][::-1]:
        cells = (cell(name, row[name]).rjust(width) for name, width in widths.items())
        lines.append(f"{row['epoch']:5}" + "".join(cells))
    if result.classes and not result.config.is_exact:
        lines.append("The train columns are running means over each epoch, as the model changed.")
    if equation := _equation(result, dataset):
        terms = [("intercept", equation["intercept"]), *equation["coefficients"].items()]
        lines += ["", *(f"{digits(value, 8):>16}  {name}" for name, value in terms)]
    lines += ["", f"{result.status.title()} after {result.seconds:.2f} s of compute."]
    for n, part, scores in (
        (result.n_train, "training", result.train),
        (result.n_test, "test", result.test),
    ):
        if scores:
            figures = ", ".join(f"{name} {cell(name, value)}" for name, value in scores.items())
            lines.append(f"The final model on {count(n, f'{part} sample')}: {figures}.")
    lines += filter(None, [result.warning])
    if guessing := baseline(dataset):
        lines.append(baseline_text(guessing))
    return "\n".join(map(printable, lines))


def _equation(result: Run, dataset: Dataset) -> dict[str, Any]:
    if result.classes:
        return {}
    weight, bias = result.encoder.in_original_units(result.weight, result.bias)
    coefficients = dict(zip(dataset.columns, weight[0].tolist(), strict=True))
    return {"intercept": bias.item(), "coefficients": coefficients}
