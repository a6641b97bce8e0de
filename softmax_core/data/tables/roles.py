"""Propose a table's schema: each column's role, unit and gap marks, around the user's choices."""

from typing import Any, get_args

import numpy as np
from msgspec.structs import replace

from softmax_core.data.tables.categories import category_gaps
from softmax_core.data.tables.cells import GAP_MARKS, NUMBER_GAP_MARKS, Cells
from softmax_core.data.tables.dates import ORDERS, date_field
from softmax_core.data.tables.identifiers import (
    counts_rows,
    find_group,
    is_identifier,
    names_subjects,
)
from softmax_core.data.tables.numbers import number_field, read_numbers
from softmax_core.data.tables.numerals import is_number
from softmax_core.data.tables.pixels import pixel_layout
from softmax_core.data.tables.schema import (
    COUNTER,
    INPUTS,
    MIXED,
    SUBJECTS,
    Choices,
    Field,
    Role,
    Schema,
    Task,
)
from softmax_core.data.tables.table import Table
from softmax_core.data.tables.targets import guess_target, guess_task
from softmax_core.data.tables.words import has_common_words, is_prose
from softmax_core.errors import LabError
from softmax_core.limits import MAX_CATEGORIES
from softmax_core.messages import listed, quoted

IDENTIFIER = "identifier"


def propose_schema(table: Table, choices: Choices) -> Schema:
    if len(table.columns) < 2:
        raise LabError(
            "Training needs a target and at least one other column, but the table has only "
            f"{listed(table.columns)}. Separate the columns with commas, semicolons or tabs."
        )
    chosen = _chosen_roles(table, choices)
    pixels, pixel_label = pixel_layout(table)
    fields = {
        name: Field(name, "number") if name in pixels else _proposed(cells, table.decimal)
        for name, cells in table.columns.items()
    }
    free = {name: field for name, field in fields.items() if name not in chosen}
    target = next((name for name, role in chosen.items() if role == "target"), None)
    target = target or (pixel_label if pixel_label in free else guess_target(table, free))
    task: Any = choices.task or guess_task(table, target, is_label=target == pixel_label)
    if task not in get_args(Task):
        raise LabError(f'The task must be "classify" or "regress", not {quoted(task)}.')
    free.pop(target, None)

    if not pixels:
        if "group" not in chosen.values() and (group := find_group(table, free, target, task)):
            reason = "" if names_subjects(group) else SUBJECTS
            fields[group] = replace(_as("category", table, group), role="group", reason=reason)
        # Alone, or in a regression, 1, 2, 3 may as well be days or doses.
        for name in free:
            others = any(f.role in INPUTS for f in fields.values() if f.name not in (name, target))
            if fields[name].role == "number" and others and counts_rows(table, name, task):
                is_unnamed = name.startswith("column ") and table.header
                fields[name] = Field(
                    name, "left out", reason="row number" if is_unnamed else COUNTER
                )
        inputs = [each for each in fields.values() if each.name in free]
        if not set(chosen.values()) & set(INPUTS):
            fields |= {each.name: each for each in _texts_if_alone(table, inputs)}
    for name, role in chosen.items():
        kind = _as(role, table, name) if role != "left out" else Field(name, role)
        fields[name] = replace(kind, role=role)
    kind = _as("number" if task == "regress" else "category", table, target)
    fields[target] = replace(kind, role="target")
    for name, unit in choices.units.items():
        fields[table.require(name)] = replace(fields[table.require(name)], unit=unit.strip())
    for name, gaps in choices.gaps.items():
        fields[table.require(name)] = replace(fields[table.require(name)], gaps=gaps)
    return Schema(tuple(fields.values()), task, table.sheet, bool(table.header))


def propose_inputs(table: Table) -> tuple[Field, ...]:
    """For a table with no target in it. An array's numbers are all taken as they are."""
    fields = [
        _proposed(cells, table.decimal) if table.header or cells.is_text else Field(name, "number")
        for name, cells in table.columns.items()
    ]
    return tuple(_texts_if_alone(table, fields))


def _texts_if_alone(table: Table, fields: list[Field]) -> list[Field]:
    """With nothing else to learn from, even short titles or names are meant as the input."""
    if any(each.role in INPUTS for each in fields):
        return fields
    return [
        _as("text", table, each.name)
        if each.reason == IDENTIFIER and has_common_words(table.columns[each.name])
        else each
        for each in fields
    ]


def _chosen_roles(table: Table, choices: Choices) -> dict[str, Role]:
    chosen: dict[str, Role] = {}
    for name, role in choices.roles.items():
        if chosen.setdefault(table.require(name), role) != role:
            raise LabError(f"The column {quoted(name)} is given two roles. Choose one.")
    for name, unit in choices.units.items():
        if unit in ORDERS:
            chosen.setdefault(table.require(name), "date")
    return chosen


def _as(role: Role, table: Table, name: str) -> Field:
    """The unit and the gap marks of a column that must be read in this role."""
    cells = table.columns[name]
    if role == "text":
        return _text_field(cells)
    if role == "date" and (dates := date_field(cells, force=True)):
        return dates
    numbers = number_field(cells, table.decimal, force=True) if role == "number" else None
    return numbers or Field(name, "category", gaps=category_gaps(cells))


def _text_field(cells: Cells) -> Field:
    texts = set(cells.distinct[1])
    return Field(cells.name, "text", gaps=tuple(mark for mark in GAP_MARKS if mark in texts))


def _proposed(cells: Cells, decimal: str) -> Field:
    """What the column is by itself, whatever the target."""

    def left_out(reason: str) -> Field:
        return Field(cells.name, "left out", reason=reason)

    if cells.is_blank_or(NUMBER_GAP_MARKS).all():
        return left_out("empty")
    if not cells.categorical and (field := date_field(cells)):
        return field
    if not cells.categorical and (field := number_field(cells, decimal)):
        values = read_numbers(cells, field, decimal or ".").values
        known = values[~np.isnan(values)]
        if known.size and known.min() < known.max() and not is_identifier(cells.name, known):
            return field
    # What remains includes a column that is ticked or empty, which is two categories.
    gaps, (_, texts) = category_gaps(cells), cells.distinct
    filled = np.count_nonzero(~cells.is_blank_or(gaps))
    words = [text for text in texts if text not in ("", *gaps)]
    if len(words) + (filled < len(cells)) < 2:
        return left_out("constant")
    are_many = len(words) == filled > 2 or len(words) > max(20, filled / 2)
    could_be_text = (are_many or len(words) > MAX_CATEGORIES) and not cells.categorical
    if could_be_text and is_prose(cells) and has_common_words(cells):
        return _text_field(cells)
    if are_many:
        return left_out(IDENTIFIER)
    # A few ranks and "4+" are categories. A dozen doses and "pending" may not be.
    others = [word for word in words if not is_number(word)]
    is_mixed = 0 < 8 * len(others) <= len(words) - len(others) and not cells.categorical
    return Field(cells.name, "category", gaps=gaps, reason=MIXED if is_mixed else "")
