"""Tables that are arrays already: DataFrames, NumPy arrays, tensors, and .npy or .npz files."""

import io
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from softmax_core.data.archives import File
from softmax_core.data.tables.cells import label
from softmax_core.data.tables.sheet import Expected, Request, Sheet, name_key
from softmax_core.errors import LabError
from softmax_core.limits import MAX_COLUMNS, Limits, check_limit, check_shape
from softmax_core.messages import count, listed, quoted

_SPLIT = re.compile(r"[_ -]?(train|test|val(?:id)?)(?:ing|ation)?[_ -]?", re.IGNORECASE)


def as_array(data: Any) -> np.ndarray:
    if hasattr(data, "detach"):  # a tensor, which may be on a GPU or of a type that NumPy lacks
        data = data.detach().cpu().to_dense()
        data = data.float() if data.is_floating_point() and data.element_size() < 4 else data
    elif hasattr(data, "toarray"):
        raise LabError("Sparse matrices are not read. Give its .toarray(), or the text itself.")
    try:
        return np.asarray(data)
    except ValueError:
        raise LabError("The rows of an array must all have the same length.") from None


def memory_sheet(data: Any, request: Request) -> Sheet:
    """Rows are numbered by a frame's index, if it has whole numbers, or else from 0."""
    if isinstance(data, Mapping):  # columns, or one record
        try:
            data = pd.DataFrame([data] if all(map(pd.api.types.is_scalar, data.values())) else data)
        except ValueError:
            raise LabError("The columns must all have the same length.") from None
    elif isinstance(data, list) and data and all(isinstance(each, Mapping) for each in data):
        data = pd.DataFrame(data)
    elif isinstance(data, pd.Series) and _is_row(data, request.expected):
        data = pd.DataFrame([data])
    elif isinstance(data, pd.Series) and data.name is not None:
        data = data.to_frame()
    elif hasattr(data, "to_pandas"):  # Polars and Arrow
        data = data.to_pandas()
    if not isinstance(data, pd.DataFrame):
        return _array_sheet(as_array(data), {}, request)
    check_shape(len(data), data.shape[1], request.limits)
    header = [label(name) for name in data.columns]
    declared = (isinstance(kind, pd.CategoricalDtype) for kind in data.dtypes)
    is_numbered = data.index.dtype.kind in "iu" and data.index.is_unique
    return Sheet(
        header,
        [_column(values) for _, values in data.items()],
        np.asarray(data.index) if is_numbered else np.arange(len(data)),
        categorical=frozenset(name for name, is_so in zip(header, declared, strict=True) if is_so),
    )


def _is_row(series: pd.Series, expected: Expected | None) -> bool:
    """As from `frame.iloc[0]`: its index, and not its name, has the model's columns."""
    if not expected or len(series) > MAX_COLUMNS:
        return False
    wanted = expected.names - {name_key(label(series.name))}
    return any(name_key(label(each)) in wanted for each in series.index)


def read_numpy(files: list[File], request: Request) -> Sheet:
    """A matrix with a row for each sample, and any vectors of its length as further columns.

    Several matrices, such as X_train and X_test, are like the sheets of a workbook.
    """
    check_limit(sum(file.size for file in files), request.limits.table_bytes, "bytes when unpacked")
    arrays = {file.name.removesuffix(".npy"): read_npy(file.read()) for file in files}
    if len(arrays) == 1:
        return _array_sheet(next(iter(arrays.values())), {}, request)
    if {"indices", "indptr"} <= set(arrays):
        raise LabError("This is a sparse matrix, which is not read. Save its .toarray().")
    matrices = tuple(key for key, a in arrays.items() if a.ndim > 1 and a.size > len(a))
    if request.sheet not in (None, *matrices):
        raise LabError(
            f"There is no array {quoted(request.sheet)}. Choose from {listed(matrices)}."
        )

    def suitability(key: str) -> tuple[bool, int]:
        return _split_of(key) == ("test" if request.expected else "train"), arrays[key].size

    name = request.sheet or max(matrices or arrays, key=suitability)
    rows = len(arrays[name]) if arrays[name].ndim else 0
    vectors = {
        _SPLIT.sub("", key) or key: a.ravel()
        for key, a in arrays.items()
        if a.shape in ((rows,), (rows, 1)) and _split_of(key) in ("", _split_of(name))
    }
    sheet = _array_sheet(arrays[name] if matrices else np.empty((rows, 0)), vectors, request)
    notes = [f"Of {listed(matrices)}, the array {quoted(name)} is used."] * (len(matrices) > 1)
    return replace(sheet, notes=notes, name=name, names=matrices)


def read_npy(content: bytes) -> np.ndarray:
    file, npy = io.BytesIO(content), np.lib.format
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise LabError(
            "This NumPy file holds pickled objects, which are never loaded as they can run code. "
            "Save arrays of numbers, or of text with .astype(str)."
        )
    if max([*shape, math.prod(shape) * max(dtype.itemsize, 1)]) > len(content):
        raise ValueError("it is shorter than its header says")
    return np.load(io.BytesIO(content), allow_pickle=False)


def with_labels(sheet: Sheet, labels: Any, expected: Expected | None) -> Sheet:
    """With one more column, which is the last unless training had it elsewhere."""
    if np.ndim(labels) == 2 and hasattr(labels, "columns"):
        labels = labels.squeeze(axis=1)
    name = label(getattr(labels, "name", None)) or "target"
    if not isinstance(labels, pd.Series):
        labels = as_array(labels)
    rows = len(sheet.rows)
    if labels.shape not in ((rows,), (rows, 1)):
        raise LabError(
            f"The data has {count(rows, 'row')}, but the labels have the shape {labels.shape}. "
            "Give one label for each row."
        )
    labels = labels if isinstance(labels, pd.Series) else labels.ravel()
    header, columns = sheet.header or _numbered(len(sheet.columns)), sheet.columns
    name, at = (expected.target, expected.position) if expected else (name, len(columns))
    if name in header:
        raise LabError(f"The data has a column {quoted(name)} as well as labels. Give one of them.")
    return replace(
        sheet,
        header=[*header[:at], name, *header[at:]],
        columns=[*columns[:at], _column(labels), *columns[at:]],
        units=[*sheet.units[:at], "", *sheet.units[at:]],
        categorical=sheet.categorical | ({name} if _are_classes(labels) else set()),
    )


def _array_sheet(array: np.ndarray, vectors: dict[str, np.ndarray], request: Request) -> Sheet:
    expected = request.expected
    if array.dtype.names and array.ndim == 1:
        return memory_sheet(pd.DataFrame(array), request)
    if not array.ndim or not len(array):
        raise LabError("The data is not a table. Give a DataFrame, or an array with some rows.")
    if array.ndim == 1 and expected and len(expected.layouts[-1]) > 1:
        array = array[np.newaxis]  # one sample
    matrix = array.reshape(len(array), math.prod(array.shape[1:]))
    _check_size(matrix, request.limits)
    header = _names(matrix.shape[1], set(vectors), expected) if expected else []
    header = [*(header or _numbered(matrix.shape[1])), *vectors] if vectors else header
    columns = [_column(values) for values in (*matrix.T, *vectors.values())]
    classes = frozenset(name for name, values in vectors.items() if _are_classes(values))
    return Sheet(header, columns, np.arange(len(matrix)), categorical=classes)


def _check_size(matrix: np.ndarray, limits: Limits) -> None:
    check_shape(len(matrix), matrix.shape[1], limits)
    if matrix.dtype.kind in "cV":
        raise LabError(f"An array of {matrix.dtype} cannot be read. Give real numbers or text.")


def _names(width: int, taken: set[str], expected: Expected) -> list[str]:
    """An array's columns have no names, so they are matched to a model's by position."""
    layouts = [[name for name in layout if name not in taken] for layout in expected.layouts]
    if found := next((names for names in layouts if len(names) == width), None):
        return found
    raise LabError(
        f"The array has {count(width, 'column')}, but the model needs {len(layouts[1])} in "
        f"training's order: {listed(layouts[1])}."
    )


def _numbered(width: int) -> list[str]:
    return [f"column {position}" for position in range(1, width + 1)]


def _split_of(key: str) -> str:
    return found[1].lower() if (found := _SPLIT.search(key)) else ""


def _are_classes(values: Any) -> bool:
    """Declared so, or class indices: whole numbers from 0 that repeat, with none left out."""
    if not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu"):
        return isinstance(values.dtype, pd.CategoricalDtype)
    found = np.unique(values)
    return bool(found[0] == 0 and found[-1] == len(found) - 1 < len(values) / 3)


def _column(values: Any) -> pa.ChunkedArray:
    """Numbers stay numbers, and all else becomes the text that a file would hold."""
    if not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf"):
        values = pd.Series(values).infer_objects()
    kind = values.dtype.kind
    if kind in "iu" and isinstance(values.dtype, np.dtype):
        return pa.chunked_array([np.asarray(values, values.dtype.newbyteorder("="))])
    if kind in "iuf":
        return pa.chunked_array([pa.array(np.asarray(values, np.float64), from_pandas=True)])
    if isinstance(values.dtype, pd.StringDtype):
        return pa.table([pa.array(values)], [""]).column(0).cast(pa.string())
    if values.dtype == object:  # which may hold lists, or both 1 and True
        values = values.map(_text, na_action="ignore")
    codes, distinct = pd.factorize(values)
    texts = pa.array([_text(value) for value in distinct], pa.string())
    return pa.chunked_array([texts.take(pa.array(codes, mask=codes < 0))])


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else label(value)
