"""History and predictions as CSV that is safe to open in a spreadsheet."""

import csv
from typing import Any

import numpy as np
import pandas as pd

from softmax_core.analysis.predictions import Threshold, decide, logits_of, rows_at_once
from softmax_core.data.dataset import Dataset
from softmax_core.from_scratch import softmax
from softmax_core.progress import Progress, Work
from softmax_core.training.run import Run

MAX_PROBABILITIES = 20_000_000  # past this many rows × classes, only the predicted class has one

# Where a spreadsheet would see a formula begin. A signed number, or a dash, is left alone.
_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_AT_START = rf"^(?!(?:[-+]?[$€£]?[\d.,]+(?:[eE][-+]?\d+| ?%)?|-+)$)(?=\s*{_SIGN}|[\t\r])"
# One that is set to semicolons ignores our quotes, and also starts cells inside ours.
_INSIDE = rf'(?<=[;\r\n])(?=[ \t"]*{_SIGN})'


def safe_csv(frame: pd.DataFrame, is_start: bool = True) -> bytes:
    """A leading apostrophe keeps text as text, and the byte-order mark tells Excel it is UTF-8.

    Only the start of a file has that mark and the header.
    """

    def escaped(cells: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(cells):
            return cells
        return cells.astype("string[python]").str.replace(f"{_AT_START}|{_INSIDE}", "'", regex=True)

    safe = pd.concat([escaped(cells) for _, cells in frame.items()], axis=1)
    header = escaped(pd.Series(frame.columns, dtype=object)).tolist()
    text = safe.to_csv(index=False, header=is_start and header, quoting=csv.QUOTE_NONNUMERIC)
    return text.encode("utf-8-sig" if is_start else "utf-8", "replace")


def history_csv(run: Run) -> bytes:
    return safe_csv(run.history_to_end)


def predictions_csv(run: Run, dataset: Dataset) -> Work[bytes]:
    """A row for each test sample: what it was, its true target, then the prediction."""
    from softmax_core.features.extraction import features_of

    test, classes, outputs = dataset.test, run.classes, len(run.bias)
    if isinstance(test.originals, pd.DataFrame):
        given = test.originals.reset_index(names="row", allow_duplicates=True)
    else:
        given = pd.DataFrame({"index": range(len(test))})
        if test.originals is not None:
            given["file"] = [photo.name for photo in test.originals]
    true = np.array(classes, object)[test.targets] if classes else test.targets
    seen = yield from features_of(dataset, "test", run.features)
    every_class, step, parts = len(test) * outputs <= MAX_PROBABILITIES, rows_at_once(run), []
    for start in range(0, len(test), step):
        rows = np.arange(start, min(start + step, len(test)))
        ours = prediction_columns(logits_of(run, seen, rows), classes, every_class)
        frame = side_by_side(given.iloc[rows], {"true": true[rows]} | ours)
        parts.append(safe_csv(frame, is_start=not start))
        yield Progress("Predicting", start / len(test))
    return b"".join(parts)


def prediction_columns(
    outputs: np.ndarray,
    classes: tuple[str, ...],
    every_class: bool = True,
    threshold: Threshold | None = None,
) -> dict[str, Any]:
    if not classes:
        return {"predicted": outputs[:, 0]}
    p, chosen = softmax(outputs.astype(np.float64)), decide(outputs, threshold)
    best = {"predicted": np.array(classes, object)[chosen], "confidence": p[range(len(p)), chosen]}
    return best | {f"p({name})": p[:, k] for k, name in enumerate(classes) if every_class}


def side_by_side(given: pd.DataFrame, ours: dict[str, Any]) -> pd.DataFrame:
    """The user's columns keep their names, so one of ours with the same name gets another."""
    taken, renamed = set(given.columns), {}
    for name, cells in ours.items():
        while name in taken:
            name += " (model)"
        renamed[name] = cells
    return pd.concat([given.reset_index(drop=True), pd.DataFrame(renamed)], axis=1)
