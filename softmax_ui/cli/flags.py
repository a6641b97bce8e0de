"""Checks of the flags that `train` and `predict` share."""

from collections.abc import Iterable
from pathlib import Path

from softmax_core.analysis.predictions import THRESHOLD, Threshold
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.files import check_writable
from softmax_core.training.run import Run


def parse_threshold(text: str | None, subject: Dataset | Run) -> Threshold | None:
    if text is None:
        return None
    name, equals, number = text.rpartition("=")
    probability = THRESHOLD.parse(number)
    return Threshold.of(subject, (name, probability) if equals else probability)


def check_csv_out(path: Path, inputs: Iterable[str | None], what: str, marks: list[bytes]) -> None:
    """Only an earlier file of the same kind is replaced, which has all the marks in its header."""
    if path.suffix.lower() != ".csv":
        raise LabError(f"{what.capitalize()} are written as CSV, so end {path} with .csv.")
    header = check_writable(path).partition(b"\n")[0]
    if path.resolve() in [Path(each).resolve() for each in inputs if each]:
        raise LabError(f"The {what} would overwrite the data, {path}. Choose another name.")
    if path.exists() and path.stat().st_size and not all(mark in header for mark in marks):
        raise LabError(f"{path} exists, and is not a file of {what}. Choose another name.")
