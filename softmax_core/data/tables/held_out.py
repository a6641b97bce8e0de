"""A table's test split: drawn from its own rows, or read from a second file."""

import numpy as np
import pandas as pd

from softmax_core.data.splitting import split_rows
from softmax_core.data.tables.categories import match_categories
from softmax_core.data.tables.cells import TEXT, Cells
from softmax_core.data.tables.encoder import TableEncoder
from softmax_core.data.tables.new_rows import match_columns, read_new_rows
from softmax_core.data.tables.numbers import read_numbers
from softmax_core.data.tables.schema import INPUTS, Schema
from softmax_core.data.tables.table import Table
from softmax_core.data.tables.values import Remarks, as_written, number_targets
from softmax_core.errors import LabError
from softmax_core.messages import count, listed, quoted

_USUAL = ("is missing", "is not a category", "has no word")  # in a few rows of any test file


def draw_split(
    keys: pd.DataFrame, targets: np.ndarray, schema: Schema, fraction: float, remarks: Remarks
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the training and the test rows. Rows with equal `keys` stay together."""
    by = schema.with_role("group")
    groups = group_numbers(keys, by_subject=bool(by))
    train, test = split_rows(targets, groups, fraction, stratify=schema.task == "classify")
    different = len(np.unique(groups[test]))
    if fraction and not len(test):
        kind = "groups" if by else "different rows"
        remarks.warnings.append(f"There are too few {kind} to hold any back for testing.")
    elif by and len(test):
        remarks.notes.append(
            f"Rows with the same {quoted(by[0].name)} stay on the same side of the split: "
            f"{different:,} of {len(np.unique(groups)):,} groups are held back."
        )
    elif len(test) and (repeats := len(groups) - len(np.unique(groups))):
        remarks.notes.append(
            f"The inputs of {count(repeats, 'row')} repeat an earlier row. "
            "Copies stay on the same side of the split."
        )
        if different < min(10, len(test) / 2):
            remarks.warnings.append(
                f"The test rows are all copies of {count(different, 'row')}, so their score says "
                "little. More input columns would tell the rows apart."
            )
    return train, test


def group_numbers(keys: pd.DataFrame, by_subject: bool) -> np.ndarray:
    groups = pd.factorize(pd.util.hash_pandas_object(keys, index=False))[0]
    if by_subject:  # a row with no subject is a group by itself
        return np.where(keys.iloc[:, 0].isna(), len(groups) + np.arange(len(groups)), groups)
    return groups


def split_keys(values: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The group, or else the inputs: a row that was entered twice is then one group."""
    return values[[each.name for each in schema.with_role("group") or schema.with_role(*INPUTS)]]


def read_test_values(
    table: Table, encoder: TableEncoder, schema: Schema, training: pd.DataFrame, remarks: Remarks
) -> pd.DataFrame:
    """The test file's rows, with the columns of `training`."""
    rows, found = read_new_rows(table, encoder), match_columns(table, encoder)
    remarks.notes += [f"Test file: {note}" for note in (*table.notes, *rows.notes)]
    for cells, flagged, problem, _ in rows.flags:
        cells_like_it = count(int(flagged.sum()), "such cell")
        is_usual = problem.startswith(_USUAL) and flagged.mean() < 0.2
        sentences = remarks.notes if is_usual else remarks.warnings
        sentences.append(f"Test file: {cells.locate(flagged)} {problem} ({cells_like_it}).")
    absent = pd.Series(None, table.rows, TEXT)
    columns = {name: as_written(found[name]) if name in found else absent for name in training}
    columns |= dict(rows.values.items())
    target = schema.target.name
    columns[target] = held_out_targets(
        found.get(target), schema, training[target], encoder.decimal, table
    )
    values = pd.DataFrame({name: each.array for name, each in columns.items()}, table.rows)

    keys, seen = split_keys(values, schema).dropna(how="all"), split_keys(training, schema)
    hashes = [pd.util.hash_pandas_object(each, index=False) for each in (keys, seen)]
    shared, by = int(hashes[0].isin(hashes[1]).sum()), schema.with_role("group")
    # Where inputs repeat within training too, they are few and are bound to recur.
    if shared > len(values) * (0 if by else max(0.01, 3 * hashes[1].duplicated().mean())):
        what = quoted(by[0].name) if by else "inputs"
        remarks.warnings.append(
            f"{count(shared, 'test row')} of {len(values):,} share their {what} with a training "
            "row, which flatters the score."
        )
    return values


def held_out_targets(
    cells: Cells | None, schema: Schema, training: pd.Series, decimal: str, table: Table
) -> pd.Series:
    """Labels take training's spelling, whatever their case, spaces or final full stop."""
    target = schema.target
    if cells is None:
        raise LabError(
            f"The test file has no column {quoted(target.name)}, so it cannot score a model. "
            "Train without it, and then predict its rows."
        )
    if schema.task == "regress":
        span = training.min(), training.max()
        return number_targets(read_numbers(cells, target, table.decimal or decimal, span), cells)
    known = training.unique().tolist()
    labels = match_categories(cells, known, target.gaps)
    if labels.notna().any() and not labels.isin(known).any():
        raise LabError(
            f"The test file's labels, {listed(labels.dropna().unique())}, match none of "
            f"training's, {listed(known)}. Spell them alike."
        )
    return labels
