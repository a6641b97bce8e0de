"""From a name, a path, a frame or an array to a Dataset."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from softmax_core.data.builtin.mnist import TITLES, fetch_builtin
from softmax_core.data.builtin.synthetic import SYNTHETIC, Truth, is_synthetic, synthetic_regression
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.files import data_folder, read_limited
from softmax_core.limits import DEFAULT_LIMITS
from softmax_core.messages import quoted
from softmax_core.progress import OnProgress, finish
from softmax_core.settings import TEST_FRACTION
from softmax_core.storage.uploads import UploadStore, is_upload

if TYPE_CHECKING:
    from softmax_core.data.user_data import Source

Names = Iterable[str] | str


def load_dataset(
    source: Any,
    *,
    target: Any = None,
    task: str | None = None,
    test_fraction: float | None = None,
    test: Any = None,
    group: str | None = None,
    drop: Names = (),
    numbers: Names = (),
    categories: Names = (),
    text: Names = (),
    dates: Names = (),
    units: Mapping[str, str] | None = None,
    gaps: Mapping[str, Names] | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    on_progress: OnProgress | None = None,
) -> Dataset:
    """A built-in data set, one kept by the app, or your own table, zip or folder of pictures.

    A table is a path, a DataFrame, an array or a tensor. `target` is a column's name, or else the
    labels themselves or their .npy file; a pair (inputs, labels) does as well.

    The other arguments are for your own data. `test` is more of it to score on, in place of
    a `test_fraction`. The rest change the schema that is proposed for a table: the `task`
    ("classify" or "regress"), the columns' roles, and by column their `units` and `gaps`.
    """
    labels = None
    if not isinstance(target, str | int | None) or str(target).lower().endswith(".npy"):
        labels, target = target, None
    named: dict[Any, Any] = {"target": target, "group": group, "left out": drop}
    named |= {"number": numbers, "category": categories, "text": text, "date": dates}
    roles = [(name, role) for role, names in named.items() for name in _as_texts(names)]
    if isinstance(source, str) and (source in TITLES or is_synthetic(source) or is_upload(source)):
        others = (task, test_fraction, test, sheet, header, labels)
        if roles or units or gaps or any(each is not None for each in others):
            raise LabError(f"{source} has its own target, task and test split. Leave those unset.")
        if is_synthetic(source):
            return synthetic_regression(Truth.from_name(source))
        if is_upload(source):
            return UploadStore(data_folder()).load(source)
        return finish(fetch_builtin(source), on_progress)

    data = _source(source, labels, f"Give a path, or one of {', '.join([*TITLES, SYNTHETIC])}.")
    if data.labels is not None and target is not None:
        raise LabError("The labels are given, so no column is the target. Leave it unset.")
    if data.labels is None and hasattr(source, "to_frame"):
        raise LabError("A Series is only one column. Give its labels too, as target=labels.")
    if test is not None and test_fraction is not None:
        raise LabError("A test file is the whole test split. Give it or a test fraction, not both.")
    if twice := [name for name, role in roles if dict(roles)[name] != role]:
        raise LabError(f"The column {quoted(twice[0])} is given two roles. Choose one.")
    from softmax_core.data.user_data import Choices, from_source  # slow to import

    marks = {name: _as_texts(each) for name, each in (gaps or {}).items()}
    choices = Choices(dict(roles), units or {}, marks, task, sheet, header)
    held_out = None if test is None else _source(test, None, "Check the test file's path.")
    fraction = TEST_FRACTION.default if test_fraction is None else test_fraction
    return finish(from_source(data, choices, fraction, held_out), on_progress)


def _source(given: Any, labels: Any, remedy: str) -> "Source":
    if isinstance(given, tuple) and len(given) == 2 and labels is None:
        given, labels = given
    path = _existing(given, remedy) if isinstance(given, str | os.PathLike) else None
    from softmax_core.data.tables.formats import read_labels  # slow to import
    from softmax_core.data.user_data import Source

    if isinstance(labels, str | os.PathLike):
        file = _existing(labels, "Check the path of the labels.")
        labels = read_labels(read_limited(file, DEFAULT_LIMITS.table_bytes), file.name)
    source = Source.at(path) if path else Source(type(given).__name__, given)
    return source._replace(labels=labels)


def _as_texts(given: Any) -> tuple[str, ...]:
    """One name or mark, several, or none."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return tuple(str(each) for each in ([given] if is_one else given) if each is not None)


def _existing(source: str | os.PathLike, remedy: str) -> Path:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's own raises for "~$lock.xlsx"
    if not source or not os.path.exists(path):  # noqa: PTH110 - and this for a name too long
        raise LabError(f"There is no data set or file called {os.fspath(source)!r}. {remedy}")
    return path
