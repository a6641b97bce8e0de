"""Part of a training split as a data set of its own, for cross-validation."""

from dataclasses import replace

import msgspec
import numpy as np

from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError


def refit(dataset: Dataset, train_rows: np.ndarray, test_rows: np.ndarray) -> Dataset:
    """Both are positions in `dataset.train`. A table's encoder is fitted to `train_rows` alone."""
    whole, parts = dataset.train, (train_rows, test_rows)
    if not _has_rows(dataset):
        photos = whole.originals
        train, test = (
            Split(whole.inputs[p], whole.targets[p], None if photos is None else photos[p])
            for p in parts
        )
        return replace(dataset, train=train, test=test)
    from softmax_core.data.tables.encoder import fit_columns

    old = dataset.encoder
    roles = {c.name: old.fields[c.name].role if old.schema else "" for c in old.inputs}
    fitted = fit_columns(whole.originals.iloc[train_rows], roles, old.word_count)
    if not any(fitted.values()):
        raise LabError("Every column is constant within one of the folds. Add more rows.")
    encoder = msgspec.structs.replace(old, **fitted)
    train, test = (
        Split(encoder.encode(rows := whole.originals.iloc[p]), whole.targets[p], rows)
        for p in parts
    )
    return replace(dataset, train=train, test=test, encoder=encoder, columns=encoder.feature_names)


def group_name(dataset: Dataset) -> str:
    schema = dataset.encoder and dataset.encoder.schema
    return next((each.name for each in schema.with_role("group")), "") if schema else ""


def groups_of(dataset: Dataset) -> np.ndarray:
    """A number for each training row. Rows that share one belong on the same side of a split."""
    if not _has_rows(dataset):
        return np.arange(len(dataset.train))
    from softmax_core.data.tables.held_out import group_numbers

    group = group_name(dataset)
    names = [group] if group else [column.name for column in dataset.encoder.inputs]
    return group_numbers(dataset.train.originals[names], by_subject=bool(group))


def _has_rows(dataset: Dataset) -> bool:
    return bool(dataset.encoder) and dataset.train.originals is not None
