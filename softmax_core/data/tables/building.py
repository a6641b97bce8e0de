"""From a Table and its schema to a Dataset: read the values, split the rows, fit the encoding."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd
from msgspec.structs import replace

from softmax_core.data.dataset import Dataset, Split
from softmax_core.data.splitting import TINY_CLASS_ROWS, tiny_class_warnings
from softmax_core.data.tables.columns import Column, DateColumn
from softmax_core.data.tables.dates import UNCLEAR, order_question, serials
from softmax_core.data.tables.encoder import TableEncoder, fit_columns
from softmax_core.data.tables.held_out import (
    draw_split,
    held_out_targets,
    read_test_values,
    split_keys,
)
from softmax_core.data.tables.leaks import find_leaks
from softmax_core.data.tables.new_rows import expected_by
from softmax_core.data.tables.pixels import pixel_layout, pixel_rows
from softmax_core.data.tables.schema import INPUTS, Field, Schema
from softmax_core.data.tables.sheet import Expected
from softmax_core.data.tables.table import Table
from softmax_core.data.tables.targets import sorted_classes
from softmax_core.data.tables.values import Remarks, read_values, with_target
from softmax_core.errors import LabError
from softmax_core.limits import MAX_WORD_WEIGHTS, MAX_WORDS, check_limit
from softmax_core.messages import count, listed, quoted

_HEADINGS = {"number": "Numbers", "category": "Categories", "text": "Text", "date": "Dates"}
_HEADINGS["left out"] = "Left out"


def table_dataset(
    table: Table,
    name: str,
    schema: Schema,
    test_fraction: float = 0.2,
    read_test: Callable[[Expected | None], Table] | None = None,
) -> Dataset:
    """`read_test` reads a second file to be the test split, in place of `test_fraction`."""
    if len(table) < 2:
        raise LabError("Training needs at least two rows of data below the header. Add more rows.")
    remarks, fraction = Remarks(list(table.notes)), 0 if read_test else test_fraction
    pixels, label = pixel_layout(table)
    inputs = [each.name for each in schema.with_role("number")]
    if pixels == inputs and schema.task == "classify" and schema.target.name == label:
        if (images := pixel_rows(table)) is not None:
            test = read_test(None) if read_test else None
            return _image_dataset(table, name, schema, images, fraction, test, remarks)
        remarks.notes.append(
            "The rows are not read as images, as some cells are not from 0 to 255."
        )

    target = schema.target.name
    values = with_target(read_values(table, schema, remarks), schema.target, remarks, "row")
    classes = _classes(schema, values[target])
    if not schema.with_role(*INPUTS):
        raise _nothing_to_learn(table, schema)
    targets = _targets(values[target], classes)
    rows = draw_split(split_keys(values, schema), targets, schema, fraction, remarks)
    training, held_out = (values.iloc[part] for part in rows)
    encoder = fit_encoder(table, schema, training, len(classes), remarks)
    schema = encoder.schema or schema
    if read_test:
        test = read_test(expected_by(encoder))
        held_out = read_test_values(test, encoder, schema, training, remarks)
        held_out = with_target(held_out, schema.target, remarks, "test row")
        classes = _classes(schema, training[target], held_out[target])
    size = (len(training) + len(held_out)) * (len(encoder.feature_columns) - encoder.word_count)
    check_limit(size, table.limits.cells, "cells after encoding")
    splits = [
        Split(encoder.encode(p), _targets(p[target], classes), p) for p in (training, held_out)
    ]

    used = training[[column.name for column in encoder.inputs]]
    used = used.assign(**{column.name: serials(used[column.name]) for column in encoder.dates})
    if leaks := find_leaks(used, splits[0].targets, bool(classes)):
        remarks.warnings.append(
            f"{quoted(target)} can be told almost perfectly from one column alone: "
            f"{listed(leaks)}. If that would not be known when you predict, the scores are too "
            "good, and you should leave it out."
        )
    averaged: list[Column | DateColumn] = [*encoder.columns, *encoder.dates]
    filled = [c.name for c in averaged if not c.has_gap_feature and used[c.name].hasnans]
    if gaps := int(values[filled].isna().sum().sum()):
        remarks.notes.append(
            f"Filled {count(gaps, 'gap')} with the training average, in {listed(filled)}."
        )
    return Dataset(
        name,
        splits[0],
        splits[1],
        classes,
        columns=encoder.feature_names,
        preparation="table",
        target=target,
        encoder=encoder,
        notes=tuple(remarks.notes),
        warnings=(*remarks.warnings, *_class_warnings(splits, classes)),
        leaks=tuple(leaks),
    )


def schema_notes(schema: Schema) -> list[str]:
    """The schema in a few sentences, for where its table cannot be shown."""
    kind = "as classes" if schema.task == "classify" else "as a number"
    names = defaultdict(list)
    for each in schema.with_role(*INPUTS, "left out"):
        heading = _HEADINGS[each.role]
        unit = {"number": f" in {each.unit}", "date": f" ({each.unit})"}.get(each.role, "")
        unit *= bool(each.unit)
        names[heading + (f" ({each.reason})" if each.reason else "")].append(
            quoted(each.name) + unit
        )
    lists = (f"{heading}: {listed(each, 20, str)}." for heading, each in sorted(names.items()))
    return [f"The target is {quoted(schema.target.name)}, {kind}.", *lists]


def _image_dataset(
    table: Table,
    name: str,
    schema: Schema,
    images: np.ndarray,
    fraction: float,
    test: Table | None,
    remarks: Remarks,
) -> Dataset:
    target = schema.target
    values = read_values(table, replace(schema, fields=(target,)), remarks)
    images = images[values[target.name].notna()]
    labels = with_target(values, target, remarks, "row")[target.name]
    classes = _classes(schema, labels)
    keys = pd.DataFrame({"image": [image.tobytes() for image in images]}, dtype=object)
    rows = draw_split(
        keys, _targets(labels, classes), replace(schema, fields=()), fraction, remarks
    )
    parts = [(images[part], labels.iloc[part]) for part in rows]
    if test:
        if (images_to_test := pixel_rows(test)) is None:
            raise LabError("The test file is not a table of 784 pixel columns and a label.")
        cells = test.columns.get(pixel_layout(test)[1] or "")
        found = held_out_targets(cells, schema, labels, table.decimal, test).to_frame(target.name)
        known = found[target.name].notna()
        parts[1] = (
            images_to_test[known],
            with_target(found, target, remarks, "test row")[target.name],
        )
        classes = _classes(schema, labels, parts[1][1])
    splits = [Split(x, _targets(y, classes)) for x, y in parts]
    note = f"Each row is read as an image of 28×28 pixels, with its class in {quoted(target.name)}."
    return Dataset(
        name,
        splits[0],
        splits[1],
        classes,
        preparation="thumbnail",
        target=target.name,
        notes=(*remarks.notes, note),
        warnings=(*remarks.warnings, *_class_warnings(splits, classes)),
    )


def _classes(schema: Schema, *parts: pd.Series) -> tuple[str, ...]:
    if schema.task == "regress":
        return ()
    return sorted_classes(schema.target.name, (name for part in parts for name in part.unique()))


def _targets(values: pd.Series, classes: tuple[str, ...]) -> np.ndarray:
    if not classes:
        return values.to_numpy(np.float64)
    return pd.Index(classes).get_indexer(pd.Index(values)).astype(np.int64)


def _class_warnings(splits: list[Split], classes: tuple[str, ...]) -> list[str]:
    if not classes:
        return []
    train, test = (split.targets for split in splits)
    warnings = tiny_class_warnings(np.concatenate([train, test]), classes)
    if untrained := [classes[k] for k in np.setdiff1d(test, train)]:
        warnings.append(f"Test labels that training lacks cannot be learned: {listed(untrained)}.")
    usual = np.flatnonzero(np.bincount(train) >= TINY_CLASS_ROWS)  # the others are named above
    if len(test) and (untested := [classes[k] for k in np.setdiff1d(usual, test)]):
        warnings.append(
            f"The test set has no row of {listed(untested)}, so its scores are only for the other "
            "classes. To test them all, hold back more rows, or add more groups if you use them."
        )
    return warnings


def fit_encoder(
    table: Table, schema: Schema, training: pd.DataFrame, classes: int, remarks: Remarks
) -> TableEncoder:
    """Means, scales, categories and words come from the training rows alone."""
    roles: dict[str, str] = {each.name: each.role for each in schema.with_role(*INPUTS)}
    words = min(MAX_WORDS, 4 * table.limits.features, MAX_WORD_WEIGHTS // max(classes, 1))
    fitted = fit_columns(training, roles, words)
    columns = [column for kind in fitted.values() for column in kind]
    constant = set(roles) - {column.name for column in columns}
    fields = (
        Field(each.name, "left out", reason="constant") if each.name in constant else each
        for each in schema.fields
    )
    schema = replace(schema, fields=tuple(fields))
    if not columns:
        raise _nothing_to_learn(table, schema)
    features = sum(len(column.part_names) for column in (*fitted["columns"], *fitted["dates"]))
    check_limit(features, table.limits.features, "columns after encoding")
    for text in fitted["texts"]:
        remarks.notes.append(
            f"{quoted(text.name)} is read as {count(len(text.words), 'different word')}."
        )
    for dates in fitted["dates"]:
        parts = (name.rpartition(": ")[2] for name in dict.fromkeys(dates.part_names))
        remarks.notes.append(f"The dates in {quoted(dates.name)} give: {listed(parts, show=str)}.")
    positions = () if table.header else tuple(each.name for each in schema.fields)
    return TableEncoder(
        **fitted,
        target=schema.target.name,
        decimal=table.decimal,
        positions=positions,
        schema=schema,
    )


def _nothing_to_learn(table: Table, schema: Schema) -> LabError:
    if unclear := [each.name for each in schema.fields if each.reason == UNCLEAR]:
        return LabError(order_question(table.columns[unclear[0]]))
    return LabError(
        f"No column is left to learn from. {' '.join(schema_notes(schema))} Give a column the "
        "role of number, category or text, or add more rows."
    )
