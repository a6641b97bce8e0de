"""A user's table or pictures as a Dataset, with a name of its own and settings that suit it."""

import os
from dataclasses import replace
from pathlib import Path

from softmax_core.data.archives import decode_name, is_zip
from softmax_core.data.dataset import Dataset
from softmax_core.data.default_settings import default_settings
from softmax_core.data.images.image_folders import image_dataset
from softmax_core.data.tables import Table, read_table, table_dataset
from softmax_core.errors import LabError
from softmax_core.files import read_limited
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.progress import Progress, Work
from softmax_core.settings import TEST_FRACTION


def read_path(path: Path, target: str | None, task: str | None, fraction: float) -> Work[Dataset]:
    name = decode_name(os.fsencode(path.resolve().name))
    if path.is_dir() or is_zip(name):
        if target or task == "regress":
            raise LabError("Pictures are classified by their folders, so give no target or task.")
        return (yield from from_images(path, name, fraction))
    yield Progress("Reading the table", 0.0)
    table = read_table(read_limited(path, DEFAULT_LIMITS.table_bytes), name)
    yield Progress("Reading the table", 0.6)
    dataset = from_table(table, name, target, task, fraction)
    yield Progress("Reading the table", 1.0)
    return dataset


def from_images(
    source: bytes | Path, title: str, test_fraction: float, limits: Limits = DEFAULT_LIMITS
) -> Work[Dataset]:
    fraction = TEST_FRACTION.check(test_fraction)
    return _named((yield from image_dataset(source, title, test_fraction=fraction, limits=limits)))


def from_table(
    table: Table, title: str, target: str | None, task: str | None, test_fraction: float
) -> Dataset:
    fraction = TEST_FRACTION.check(test_fraction)
    return _named(table_dataset(table, title, target=target, task=task, test_fraction=fraction))


def _named(dataset: Dataset) -> Dataset:
    """The name comes from the content, so the same data is the same data set wherever it lies."""
    return replace(
        dataset,
        name=f"own-{dataset.fingerprint[:12]}",
        preparation="thumbnail" if dataset.is_images else "table",
        defaults=default_settings(dataset),
    )
