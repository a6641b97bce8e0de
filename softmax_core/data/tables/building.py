"""From a Table to a Dataset: pick the target, split the rows, then fit the encoding."""

import numpy as np
import pandas as pd

from softmax_core.data.dataset import Dataset, Split
from softmax_core.data.splitting import split_rows, tiny_class_warnings
from softmax_core.data.tables.encoder import Column, TableEncoder
from softmax_core.data.tables.leaks import leak_warnings
from softmax_core.data.tables.limits import check_limit
from softmax_core.data.tables.numbers import as_numbers
from softmax_core.data.tables.pixels import pixel_layout, pixel_rows
from softmax_core.data.tables.roles import INPUTS, Role, role
from softmax_core.data.tables.table import Table
from softmax_core.data.tables.targets import (
    class_targets,
    find_target,
    guess_target,
    guess_task,
    number_targets,
)
from softmax_core.errors import LabError
from softmax_core.messages import count, listed, quoted


def table_dataset(
    table: Table,
    name: str,
    *,
    target: str | None = None,
    task: str | None = None,
    test_fraction: float = 0.2,
) -> Dataset:
    """The target and the task ("classify" or "regress") are guessed unless they are given."""
    _check_shape(table.frame)
    target = guess_target(table) if target is None else find_target(table, target)
    notes, warnings = list(table.notes), list[str]()
    frame, targets, classes = _read_targets(table, target, task, warnings)
    if classes:
        notes.append(f"The target is {quoted(target)}, with {len(classes):,} classes.")
        warnings += tiny_class_warnings(targets, classes)
    else:
        notes.append(f"The target is {quoted(target)}, a number.")

    pixel_names, pixel_label = pixel_layout(table)
    images = pixel_rows(Table(frame)) if classes and target == pixel_label else None
    if images is not None:
        notes.append("Each row is read as an image of 28×28 pixels.")
        rows = _split(frame[pixel_names], targets, True, test_fraction, notes, warnings)
        train, test = (Split(images[part], targets[part]) for part in rows)
        encoder = None
    else:
        if classes and target == pixel_label:
            notes.append("The rows are not read as images, as some cells are not from 0 to 255.")
        roles = _input_roles(frame.drop(columns=target))
        used = frame[[column for column in roles if roles[column] in INPUTS]]
        rows = _split(used, targets, bool(classes), test_fraction, notes, warnings)
        parts = [frame.iloc[part] for part in rows]
        encoder = _fit_encoder(table, parts[0], target, roles, notes)
        inputs, problems = encoder.encode_rows(frame, table.decimal, table.limits)
        train, test = (
            Split(inputs[part], targets[part], originals)
            for part, originals in zip(rows, parts, strict=True)
        )
        notes += encoder.gap_notes(frame)
        for column, problem in problems.items():
            (warnings if roles[column] is Role.NUMBER else notes).append(problem)
        warnings += leak_warnings(encoder, parts[0], train.targets, bool(classes))
    return Dataset(
        name,
        train,
        test,
        classes,
        columns=encoder.feature_names if encoder else (),
        target=target,
        encoder=encoder,
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def _check_shape(frame: pd.DataFrame) -> None:
    if frame.shape[1] < 2:
        raise LabError(
            "Training needs a target and at least one other column, but the table has only "
            f"{listed(frame.columns)}. Separate the columns with commas, semicolons or tabs."
        )
    if len(frame) < 2:
        raise LabError("Training needs at least two rows of data below the header. Add more rows.")


def _read_targets(
    table: Table, target: str, task: str | None, warnings: list[str]
) -> tuple[pd.DataFrame, np.ndarray, tuple[str, ...]]:
    """The rows that have a target, those targets, and the names of any classes."""
    task = task or guess_task(table, target)
    if task not in ("classify", "regress"):
        raise LabError(f'The task must be "classify" or "regress", not {quoted(task)}.')
    column = table.frame[target]
    if task == "regress":
        column = pd.Series(number_targets(column, table.decimal), column.index)
    known = column.notna()
    if not known.any():
        raise LabError(f"The target {quoted(target)} is empty in every row. Choose another.")
    frame = table.frame
    if not known.all():
        frame, lacking = frame[known], frame.index[~known]
        warnings.append(
            f"Left out {count(len(lacking), 'row')} with no value for {quoted(target)}, "
            f"starting at row {lacking[0]}."
        )
    if task == "regress":
        return frame, column[known].to_numpy(), ()
    return frame, *class_targets(column[known])


def _input_roles(frame: pd.DataFrame) -> dict[str, Role]:
    roles = {name: role(frame[name]) for name in frame.columns}
    if list(roles) == ["column 1"] and pd.api.types.is_integer_dtype(frame["column 1"]):
        return {"column 1": Role.NUMBER}  # 1, 2, 3 as the only input is an x, not a row number
    if not any(kind in INPUTS for kind in roles.values()):
        raise _nothing_to_learn(roles)
    return roles


def _split(
    inputs: pd.DataFrame,
    targets: np.ndarray,
    stratify: bool,
    test_fraction: float,
    notes: list[str],
    warnings: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    # Identifiers are already left out, so a row that was entered twice counts as a duplicate.
    groups, distinct = pd.factorize(pd.util.hash_pandas_object(inputs, index=False))
    train, test = split_rows(targets, groups, test_fraction, stratify=stratify)
    if len(test) and (repeats := len(groups) - len(distinct)):
        notes.append(
            f"The inputs of {count(repeats, 'row')} repeat an earlier row. "
            "Copies stay on the same side of the split."
        )
    if test_fraction and not len(test):
        warnings.append("There are too few different rows to hold any back for testing.")
    elif (different := len(np.unique(groups[test]))) < min(10, len(test) / 2):
        warnings.append(
            f"The test rows are all copies of {count(different, 'row')}, so their score says "
            "little. More input columns would tell the rows apart."
        )
    return train, test


def _fit_encoder(
    table: Table, training: pd.DataFrame, target: str, roles: dict[str, Role], notes: list[str]
) -> TableEncoder:
    """Means, scales and categories come from the training rows alone."""
    roles, columns = dict(roles), []
    for name, kind in roles.items():
        if kind not in INPUTS:
            continue
        if kind is Role.NUMBER:
            column = Column.of_numbers(name, as_numbers(training[name], table.decimal))
        else:
            column = Column.of_categories(name, training[name])
        if column is None:
            roles[name] = Role.CONSTANT
        else:
            columns.append(column)
    if not columns:
        raise _nothing_to_learn(roles)
    features = sum(len(column.means) for column in columns)
    check_limit(features, table.limits.features, "columns after encoding")
    notes += _role_notes(roles)
    positions = () if table.header else tuple(table.frame.columns)
    return TableEncoder(tuple(columns), target, table.decimal, positions)


def _role_notes(roles: dict[str, Role]) -> list[str]:
    by_role = {kind: [name for name in roles if roles[name] is kind] for kind in Role}
    return [f"{kind.value}: {listed(names, 20)}." for kind, names in by_role.items() if names]


def _nothing_to_learn(roles: dict[str, Role]) -> LabError:
    return LabError(
        f"No column is left to learn from. {' '.join(_role_notes(roles))} "
        "Add more rows, or a column of numbers or categories."
    )
