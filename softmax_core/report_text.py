"""A report as plain text, which `print` and the command line both show."""

from typing import TYPE_CHECKING

import numpy as np

from softmax_core.analysis.class_report import ClassReport
from softmax_core.analysis.coefficients import Coefficients
from softmax_core.analysis.metrics import ranking_scores
from softmax_core.analysis.predictions import Threshold
from softmax_core.formatting import baseline_text, digits, number
from softmax_core.messages import count, printable
from softmax_core.training.describe import describe
from softmax_core.training.run import Run

if TYPE_CHECKING:
    from softmax_core.reporting import Report

MAX_LINES = 20  # of history and of classes: the JSON has them all
MAX_TERMS, MAX_CLASS_COLUMNS = 40, 6


def as_text(report: "Report") -> str:
    result = report.run
    paragraphs = [[f"{result.title}: {describe(result)}"], _history(result)]
    if report.coefficients:
        paragraphs.append(_equation(report.coefficients))
    if report.class_reports:
        paragraphs.append(_by_class(report.class_reports[0]))
    if report.threshold:
        paragraphs += [_at_threshold(each, report.threshold) for each in report.class_reports]
    paragraphs.append(_scores(report))
    return "\n\n".join("\n".join(map(printable, filter(None, lines))) for lines in paragraphs)


def _cell(name: str, value: float) -> str:
    return f"{value:.2%}" if "accuracy" in name else number(value)


def _history(result: Run) -> list[str]:
    widths = {name: len(name) + 2 for name in result.scores if name != "epoch"}
    lines = ["epoch" + "".join(name.rjust(width) for name, width in widths.items())]
    every = len(result.epochs) // (MAX_LINES + 1) + 1
    for row in result.epochs[::-every][::-1]:
        cells = (_cell(name, row[name]).rjust(width) for name, width in widths.items())
        lines.append(f"{row['epoch']:5}" + "".join(cells))
    if result.classes and not result.config.is_exact:
        lines.append("The train columns are running means over each epoch, as the model changed.")
    return lines


def _table(columns: list[list[str]], names: list[str]) -> list[str]:
    """Each starts with its heading. The names come last, as they can be of any width."""
    padded = [[cell.rjust(max(map(len, column)) + 2) for cell in column] for column in columns]
    return [f"{''.join(cells)}  {name}" for *cells, name in zip(*padded, names, strict=True)]


def _equation(found: Coefficients) -> list[str]:
    everything = "For all the coefficients, use --coefficients FILE.csv, or in Python to_json()."
    if len(found.headings) > MAX_CLASS_COLUMNS:
        return [everything, found.about_errors]
    shown, columns = [-1, *found.strongest(MAX_TERMS)], []
    significant = 4 if found.run.classes else 8
    for k, heading in found.headings.items():
        columns.append([heading, *(digits(v, significant) for v in found.values[k, shown])])
        if found.errors is not None:
            errors = ("-" if np.isnan(e) else digits(e, 4) for e in found.errors[k, shown])
            columns.append(["Standard error", *errors])
    names = found.labels
    lines = _table(columns, ["Term", *(names[f] for f in shown)])
    if len(found.names) > MAX_TERMS:
        lines.append(f"These are the {MAX_TERMS} strongest of {len(found.names):,}. {everything}")
    return [*lines, found.meaning, found.about_errors]


def _by_class(report: ClassReport) -> list[str]:
    scores, total = report.scores, len(report.classes)
    shown = np.sort(np.argsort(scores.recall, kind="stable")[:MAX_LINES])
    columns = [
        [name, *("-" if np.isnan(share) else f"{share:.1%}" for share in shares[shown])]
        for name, shares in zip(["Precision", "Recall", "F1"], scores, strict=False)
    ]
    columns.append([f"{report.samples.capitalize()}s", *(f"{n:,}" for n in scores.support[shown])])
    lines = _table(columns, ["Class", *(report.classes[k] for k in shown)])
    if len(shown) < total:
        lines.append(f"These are the {len(shown)} of {total:,} classes with the lowest recall.")
    return lines


def _at_threshold(report: ClassReport, threshold: Threshold) -> list[str]:
    auc, precision = ranking_scores(report.predictions, threshold.positive)
    ranking = f"On the {report.samples}s: ROC-AUC {auc:.3f}, average precision {precision:.3f}."
    return ["" if np.isnan(auc) else ranking, report.threshold_sentence(threshold)]


def _scores(report: "Report") -> list[str]:
    result = report.run
    lines = [f"{result.status.title()} after {result.seconds:.2f} s of compute."]
    for n, part, scores in (
        (result.n_train, "training", result.train),
        (result.n_test, "test", result.test),
    ):
        if scores:
            figures = ", ".join(f"{name} {_cell(name, value)}" for name, value in scores.items())
            lines.append(f"The final model on {count(n, f'{part} sample')}: {figures}.")
    guessing = baseline_text(report.baseline) if report.baseline else ""
    return [*lines, guessing, *report.summary, *report.notes, report.missed, result.warning]
