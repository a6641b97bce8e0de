"""A user's table or pictures as a Dataset, with a name of its own and settings that suit it."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from softmax_core.data.archives import decode_name, holds_pictures
from softmax_core.data.dataset import Dataset
from softmax_core.data.default_settings import default_settings
from softmax_core.data.images.image_folders import image_dataset
from softmax_core.data.tables import (
    Choices,
    Schema,
    Table,
    propose_schema,
    read_table,
    table_dataset,
)
from softmax_core.data.tables.sheet import Expected
from softmax_core.data.tables.table import memory_table
from softmax_core.digest import digest
from softmax_core.errors import LabError
from softmax_core.files import read_limited
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.progress import Progress, Work
from softmax_core.settings import TEST_FRACTION


class Source(NamedTuple):
    """A file, a folder, a frame or an array that the user gave."""

    name: str
    content: Any  # bytes, a Path, or the data itself
    labels: Any = None  # for a table that does not hold its own

    @classmethod
    def at(cls, path: Path) -> "Source":
        return cls(decode_name(os.fsencode(path.resolve().name)), path)

    @property
    def is_pictures(self) -> bool:
        return isinstance(self.content, bytes | Path) and holds_pictures(self.content, self.name)

    def table(self, limits: Limits, choices: Choices, expected: Expected | None = None) -> Table:
        content, sheet, header = self.content, choices.sheet, choices.header
        if not isinstance(content, bytes | Path):
            if (sheet, header) != (None, None):
                raise LabError("Only a file has a sheet or a header to choose. Leave those unset.")
            return memory_table(content, expected=expected, labels=self.labels)
        if isinstance(content, Path):
            content = read_limited(content, limits.table_bytes)
        given = {"expected": expected, "labels": self.labels}
        return read_table(content, self.name, limits, sheet=sheet, header=header, **given)


def from_source(
    source: Source, choices: Choices, test_fraction: float, test: Source | None = None
) -> Work[Dataset]:
    if source.is_pictures:
        target = next((name for name, role in choices.roles.items() if role == "target"), None)
        others = replace(choices, roles={n: r for n, r in choices.roles.items() if n != target})
        if others not in (Choices(), Choices(task="classify")) or source.labels is not None:
            raise LabError("Pictures are classified by their folders, so give no task or columns.")
        return (yield from from_images(source, test_fraction, test, target=target))
    yield Progress("Reading the table", 0.0)
    table = source.table(DEFAULT_LIMITS, choices)
    if source.labels is not None:
        choices = replace(choices, roles={**choices.roles, [*table.columns][-1]: "target"})
    yield Progress("Reading the table", 0.5)
    dataset = from_table(table, source.name, propose_schema(table, choices), test_fraction, test)
    yield Progress("Reading the table", 1.0)
    return dataset


def from_images(
    source: Source,
    test_fraction: float,
    test: Source | None = None,
    limits: Limits = DEFAULT_LIMITS,
    target: str | None = None,
) -> Work[Dataset]:
    """`target` names the column of classes, if a table among the pictures has them."""
    fraction = TEST_FRACTION.check(test_fraction)
    if test and not isinstance(test.content, bytes | Path):
        raise LabError("Pictures are tested on a folder or a zip of pictures.")
    second = (test.name, test.content) if test else None
    dataset = yield from image_dataset(
        source.content,
        source.name,
        test_fraction=fraction,
        limits=limits,
        test=second,
        target=target,
    )
    return _named_by_content(dataset, fraction, test)


def from_table(
    table: Table, title: str, schema: Schema, test_fraction: float, test: Source | None = None
) -> Dataset:
    fraction = TEST_FRACTION.check(test_fraction)
    read_test = partial(test.table, table.limits, Choices()) if test else None
    return _named_by_content(
        table_dataset(table, title, schema, fraction, read_test), fraction, test
    )


def _named_by_content(dataset: Dataset, fraction: float, test: Source | None) -> Dataset:
    """So the same data is the same data set wherever it lies, and other IDs make another."""
    shown: list[object] = []
    for originals in (split.originals for split in dataset.splits):
        if isinstance(originals, pd.DataFrame):
            shown.append(pd.util.hash_pandas_object(originals).to_numpy())
        elif originals is not None:
            shown.append([photo.name for photo in originals])
    dataset = replace(dataset, identity=digest(*shown) if shown else "")
    split = f" ({fraction * 100:g}% test)" if fraction != TEST_FRACTION.default else ""
    has_text = bool(dataset.encoder and dataset.encoder.texts)
    return replace(
        dataset,
        name=f"own-{dataset.fingerprint[:12]}",
        title=dataset.title + (f" (tested on {test.name})" if test else split),
        defaults={**default_settings(dataset.train, dataset.classes, has_text), **dataset.defaults},
    )
