"""The one shape that data takes, whatever its source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softmax_core.errors import LabError


@dataclass(frozen=True, eq=False)
class Split:
    inputs: np.ndarray  # uint8 images (N, 1, height, width), or a table of numbers (N, features)
    targets: np.ndarray  # (N,) class indices, or the numbers to predict
    originals: Any = None  # a table's rows as read: a DataFrame, indexed by row number from 1

    def __len__(self) -> int:
        return len(self.targets)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str  # what `load_dataset`, `--data` and the URL call it
    train: Split
    test: Split  # may be empty
    classes: tuple[str, ...] = ()  # none for regression
    title: str = ""  # what people call it
    columns: tuple[str, ...] = ()  # a name for each feature of a table
    defaults: Mapping[str, Any] = field(default_factory=dict)  # settings that suit this data
    # What was worked out from this data, and should be forgotten along with it.
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    target: str = ""  # the column of a table that is predicted
    encoder: Any = None  # the TableEncoder that turns new rows into inputs
    notes: tuple[str, ...] = ()  # what was understood and what was left out, in plain text
    warnings: tuple[str, ...] = ()  # reasons to doubt the results

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)
        object.__setattr__(self, "classes", tuple(map(str, self.classes)))
        if len(self.classes) == 1:
            raise LabError("Classification needs two classes or more, but the data has only one.")
        if self.train.inputs.ndim < 2 or not self.train.inputs.size:
            raise LabError("The training inputs need at least one row and one column.")
        self._check(self.train, "training")
        self._check(self.test, "test")

    def _check(self, split: Split, part: str) -> None:
        """The kernel reads memory without bounds checks, so it relies on these."""
        inputs, targets = split.inputs, split.targets
        shape = (len(targets), *self.train.inputs.shape[1:])
        if targets.ndim != 1 or inputs.shape != shape:
            raise LabError(
                f"The {part} inputs have shape {inputs.shape} and the targets {targets.shape}. "
                f"They should be {shape} and {shape[:1]}."
            )
        if (inputs.dtype == np.uint8) != (self.train.inputs.dtype == np.uint8):
            raise LabError("The training and test inputs must both be uint8 pixels, or neither.")
        for values in (inputs, targets):
            kind = values.dtype.kind
            if kind not in "biuf" or (kind == "f" and not np.isfinite(values).all()):
                raise LabError(f"The {part} data holds values that are not finite numbers.")
        if self.classes and not np.isin(targets, range(len(self.classes))).all():
            last = len(self.classes) - 1
            raise LabError(f"The {part} targets must be class indices from 0 to {last}.")

    @property
    def is_images(self) -> bool:
        return self.train.inputs.ndim == 4
