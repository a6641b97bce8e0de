"""What `softmax-lab train` prints: JSON for programs, or a few lines for people."""

import json
from dataclasses import asdict
from typing import Any

from softmax_core.analysis.metrics import baseline
from softmax_core.data.dataset import Dataset
from softmax_core.training.run import Run
from softmax_ui.text import baseline_text, number, printable, recipe

MAX_LINES = 20  # of history in the report: --json has it all


def as_json(result: Run, dataset: Dataset) -> str:
    summary = {
        "data": result.data,
        "status": result.status,
        "unstable": result.unstable,
        "config": asdict(result.config),
        "classes": result.classes,
        "n_train": result.n_train,
        "n_test": result.n_test,
        "history": result.epochs,
        "test": result.test,
        "baseline": baseline(dataset),
        "seconds": result.seconds,
        "notes": dataset.notes,
        "warnings": dataset.warnings,
        **_equation(result, dataset),
    }
    return json.dumps(summary, indent=2)


def as_text(result: Run, dataset: Dataset) -> str:
    def cell(name: str, value: float) -> str:
        return f"{value:.2%}" if "accuracy" in name else number(value)

    widths = {name: len(name) + 2 for name in result.scores if name != "epoch"}
    lines = [f"{dataset.title}: {recipe(result.config)}", ""]
    lines.append("epoch" + "".join(name.rjust(width) for name, width in widths.items()))
    every = len(result.epochs) // (MAX_LINES + 1) + 1
    for row in result.epochs[::-every][::-1]:
        cells = (cell(name, row[name]).rjust(width) for name, width in widths.items())
        lines.append(f"{row['epoch']:5}" + "".join(cells))
    if equation := _equation(result, dataset):
        terms = [("intercept", equation["intercept"]), *equation["coefficients"].items()]
        lines += ["", *(f"{value:16.8g}  {name}" for name, value in terms)]
    ending = f"{result.status.title()} after {result.seconds:.2f} s of compute."
    if result.test:
        scores = ", ".join(f"{name} {cell(name, value)}" for name, value in result.test.items())
        ending += f" On {result.n_test:,} test samples: {scores}."
    lines += ["", ending]
    if guessing := baseline(dataset):
        lines.append(baseline_text(guessing))
    return "\n".join(map(printable, lines))


def _equation(result: Run, dataset: Dataset) -> dict[str, Any]:
    if result.classes:
        return {}
    weight, bias = result.encoder.in_original_units(result.weight, result.bias)
    coefficients = dict(zip(dataset.columns, weight[0].tolist(), strict=True))
    return {"intercept": bias.item(), "coefficients": coefficients}
