"""The one shape that data takes, whatever its source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from softmax_core.data.default_settings import array_settings
from softmax_core.data.sparse import SparseRows
from softmax_core.digest import digest
from softmax_core.errors import LabError
from softmax_core.messages import listed

# How a new file becomes an input: by finding the garment or the character in a picture, by
# shrinking the picture, or by the table's encoder. Bare arrays from Python have no way.
PREPARATIONS = ("garment", "character", "thumbnail", "table", "")
MAX_VALUE = 1e15  # any larger, and a squared error could overflow float32 from the start


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    # uint8 images (N, 1, height, width), or numbers (N, features): with a text, as SparseRows.
    inputs: Any
    targets: np.ndarray  # (N,) class indices, or the numbers to predict
    # For users' data: a DataFrame of the rows as read, or an array with a Photo for each image.
    originals: Any = None

    def __len__(self) -> int:
        return len(self.targets)

    def __repr__(self) -> str:
        inputs = f"{self.inputs.dtype} inputs {self.inputs.shape}"
        return f"<Split: {inputs}, targets {self.targets.shape}>"


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    name: str  # what `load_dataset`, `--data` and the URL call it
    train: Split
    test: Split  # may be empty
    classes: tuple[str, ...] = ()  # none for regression
    title: str = ""  # what people call it
    columns: tuple[str, ...] = ()  # a name for each feature of a table
    defaults: Mapping[str, Any] = field(default_factory=dict)  # settings that suit this data
    preparation: str = ""  # one of PREPARATIONS
    target: str = ""  # the column of a table that is predicted
    encoder: Any = None  # the TableEncoder that turns new rows into inputs
    notes: tuple[str, ...] = ()  # what was understood and what was left out, in plain text
    warnings: tuple[str, ...] = ()  # reasons to doubt the results
    leaks: tuple[str, ...] = ()  # the columns that a warning says give the target away
    identity: str = ""  # a digest of what names the samples: IDs, row numbers, file names
    # Results derived from this data, which are freed along with it.
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)
        object.__setattr__(self, "classes", tuple(map(str, self.classes)))
        if len(self.classes) == 1:
            raise LabError("Classification needs two classes or more, but the data has only one.")
        if len(set(self.classes)) < len(self.classes):
            raise LabError("Two classes have the same name. Give each a name of its own.")
        if self.train.inputs.ndim < 2 or not self.train.inputs.size:
            raise LabError("The training inputs need at least one row and one column.")
        self._check(self.train, "training")
        self._check(self.test, "test")
        if not (self.defaults or self.preparation or self.is_images):
            object.__setattr__(self, "defaults", array_settings(self.train, self.classes))

    def __repr__(self) -> str:
        shape = " × ".join(map(str, self.train.inputs.shape[1:]))
        classes = f"{len(self.classes):,} classes: {listed(self.classes, 10, str)}"
        task = ", ".join(filter(None, [self.target, classes if self.classes else "a number"]))
        return (
            f"<Dataset {self.title}: {len(self.train):,} training and {len(self.test):,} test "
            f"samples of {shape} values\n predicts {task}>"
        )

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
        for values in (_stored(inputs)[0], targets):
            if not _is_bounded(values):
                raise LabError(
                    f"The {part} data holds values that are not finite numbers below "
                    f"{MAX_VALUE:g}. Correct them, or use larger units."
                )
        if self.classes and not np.isin(targets, range(len(self.classes))).all():
            last = len(self.classes) - 1
            raise LabError(f"The {part} targets must be class indices from 0 to {last}.")

    @property
    def is_images(self) -> bool:
        return self.train.inputs.shape[1:] == (1, 28, 28) and self.train.inputs.dtype == np.uint8

    @property
    def positive(self) -> int | None:
        """Of two classes, the one to find: the second, unless the first is clearly the rarer."""
        return int(self.train.targets.mean() <= 0.6) if len(self.classes) == 2 else None

    @property
    def has_photos(self) -> bool:
        return isinstance(self.train.originals, np.ndarray)

    @property
    def nbytes(self) -> int:
        """The memory that the samples take, as inputs and as they are shown."""
        arrays = sum(split.inputs.nbytes + split.targets.nbytes for split in self.splits)
        return arrays + sum(map(_originals_bytes, self.splits))

    @property
    def splits(self) -> tuple[Split, Split]:
        return self.train, self.test

    @cached_property
    def fingerprint(self) -> str:
        """The same only for the same samples, split and encoded in the same way."""
        parts: list[Any] = [
            part for s in self.splits for part in (*_stored(s.inputs), s.targets, *_photos(s))
        ]
        parts += [self.identity] if self.identity else []  # format 1 had none
        return digest(self.classes, self.encoder and self.encoder.to_json(), *parts)


def _stored(inputs: Any) -> tuple[np.ndarray, ...]:
    """The arrays that hold them, with the values first."""
    return inputs.arrays if isinstance(inputs, SparseRows) else (inputs,)


def _is_bounded(values: np.ndarray) -> bool:
    if values.dtype == np.uint8:  # images are large, and need no look
        return True
    is_numeric = values.dtype.kind in "biuf"
    return is_numeric and -MAX_VALUE < values.min(initial=0) <= values.max(initial=0) < MAX_VALUE


def _originals_bytes(split: Split) -> int:
    if hasattr(split.originals, "memory_usage"):
        return int(split.originals.memory_usage(deep=True).sum())
    return sum(map(len, _photos(split)))


def _photos(split: Split) -> list[bytes]:
    is_photos = isinstance(split.originals, np.ndarray)
    return [photo.content for photo in split.originals] if is_photos else []
