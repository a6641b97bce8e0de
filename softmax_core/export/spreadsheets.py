"""History and predictions as CSV that is safe to open in a spreadsheet."""

import csv

import numpy as np
import pandas as pd

from softmax_core.data.dataset import Split
from softmax_core.from_scratch import softmax
from softmax_core.training.run import Run

# Where a spreadsheet would see a formula begin. A plain negative number is left alone.
_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_AT_START = rf"^(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?$)(?=\s*{_SIGN}|[\t\r])"
# One that is set to semicolons ignores our quotes, and also starts cells inside ours.
_INSIDE = rf'(?<=[;\r\n])(?=[ \t"]*{_SIGN})'


def safe_csv(frame: pd.DataFrame) -> bytes:
    """A leading apostrophe keeps text as text, and the byte-order mark tells Excel it is UTF-8."""

    def escaped(cells: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(cells):
            return cells
        return cells.astype("string[python]").str.replace(f"{_AT_START}|{_INSIDE}", "'", regex=True)

    safe = pd.concat([escaped(cells) for _, cells in frame.items()], axis=1)
    header = escaped(pd.Series(frame.columns, dtype=object)).tolist()
    return safe.to_csv(index=False, header=header, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def history_csv(run: Run) -> bytes:
    return safe_csv(run.history)


def predictions_csv(
    split: Split, outputs: np.ndarray, classes: tuple[str, ...], labelled: bool = True
) -> bytes:
    """A row for each sample: what it was, then the prediction."""
    if isinstance(split.originals, pd.DataFrame):
        given = split.originals.reset_index(names="row", allow_duplicates=True)
    else:
        given = pd.DataFrame({"index": range(len(split))})
        if split.originals is not None:
            given["file"] = [photo.name for photo in split.originals]
    if classes:
        names, p = np.array(classes, object), softmax(outputs.astype(np.float64))
        columns = {"true": names[split.targets]} if labelled else {}
        columns |= {"predicted": names[outputs.argmax(axis=1)], "confidence": p.max(axis=1)}
        columns |= {f"p({name})": p[:, k] for k, name in enumerate(classes)}
    else:
        columns = {"true": split.targets} if labelled else {}
        columns |= {"predicted": outputs[:, 0]}
    return safe_csv(pd.concat([given, pd.DataFrame(columns)], axis=1))
