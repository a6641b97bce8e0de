"""Inputs and targets as scikit-learn passes them: every row is used, and `y` is taken as it is."""

import warnings
from typing import Any

import numpy as np
from msgspec.structs import replace

from softmax_core.data.dataset import Dataset, Split
from softmax_core.data.default_settings import default_settings
from softmax_core.data.tables.building import fit_encoder
from softmax_core.data.tables.encoder import TableEncoder
from softmax_core.data.tables.new_rows import expected_by, read_new_rows
from softmax_core.data.tables.roles import propose_inputs
from softmax_core.data.tables.schema import Field, Schema
from softmax_core.data.tables.table import memory_table
from softmax_core.data.tables.values import Remarks, read_values


def frame_dataset(data: Any, y: Any, classes: tuple[str, ...] = ()) -> Dataset:
    """`y` holds indices into `classes` or, without any, the numbers to predict."""
    table, remarks, target = memory_table(data), Remarks(), "target"
    while target in table.columns:
        target += "_"
    schema = Schema(propose_inputs(table), "classify" if classes else "regress")
    values = read_values(table, schema, remarks)
    schema = replace(schema, fields=(*schema.fields, Field(target, "target")))
    encoder = fit_encoder(table, schema, values, len(classes), remarks)
    train = Split(encoder.encode(values), np.asarray(y, np.int64 if classes else float), values)
    return Dataset(
        "frame",
        train,
        Split(encoder.encode(values.iloc[:0]), train.targets[:0], values.iloc[:0]),
        classes,
        columns=encoder.feature_names,
        defaults=default_settings(train, classes, bool(encoder.texts)),
        preparation="table",
        target=target,
        encoder=encoder,
        notes=tuple(remarks.notes),
        warnings=tuple(remarks.warnings),
    )


def encode_rows(encoder: TableEncoder, data: Any) -> Any:
    """A frame's columns are matched by name, and an array's by position. Flagged rows warn."""
    table = memory_table(data, expected=expected_by(encoder))
    rows = read_new_rows(table, encoder)
    if warning := rows.warning:
        warnings.warn(warning, stacklevel=4)  # at the call of the estimator's method
    return encoder.encode(rows.values)
