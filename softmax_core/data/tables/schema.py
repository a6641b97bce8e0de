"""What a table means. We propose it, the user changes it, and prediction reads new rows by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import msgspec

Role = Literal["number", "category", "text", "date", "target", "group", "left out"]
Task = Literal["classify", "regress"]
INPUTS = ("number", "category", "text", "date")

# Reasons for a proposal that the file leaves open to doubt, and the warning that each one gets.
COUNTER, SUBJECTS, MIXED = "counts the rows", "repeated subjects", "numbers and words"
DOUBTFUL = {
    COUNTER: "is left out, as it seems to number the rows. If it is a measure, make it a number.",
    SUBJECTS: "is no input, as it seems to name subjects that new rows will not share. If they "
    "will, make it a category.",
    MIXED: "is read as categories, as it has words among its numbers. If they mark gaps, make it a "
    "number.",
}


class Field(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How one column is read."""

    name: str
    role: Role
    unit: str = ""  # of its numbers, such as "kg", "$" or "%"; or of its dates, as "day first"
    gaps: tuple[str, ...] = ()  # what marks a missing value, besides an empty cell
    reason: str = ""  # why we proposed this role, where that is not plain


class Schema(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    fields: tuple[Field, ...]
    task: Task
    sheet: str = ""  # of a workbook
    header: bool = True

    def with_role(self, *roles: str) -> list[Field]:
        return [each for each in self.fields if each.role in roles]

    def holds_numbers(self, field: Field) -> bool:
        return field.role == "number" or (field.role == "target" and self.task == "regress")

    @property
    def target(self) -> Field:
        return self.with_role("target")[0]


@dataclass(frozen=True)
class Choices:
    """What the user has decided, by column name. The rest of the schema is proposed."""

    roles: Mapping[str, Role] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    gaps: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    task: str | None = None
    sheet: str | None = None
    header: bool | None = None
