"""From a name or a path to a Dataset."""

import os
from pathlib import Path

from softmax_core.data.builtin.mnist import TITLES, fetch_builtin
from softmax_core.data.builtin.synthetic import SYNTHETIC, Truth, is_synthetic, synthetic_regression
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.files import data_folder
from softmax_core.progress import OnProgress, finish
from softmax_core.settings import TEST_FRACTION
from softmax_core.storage.uploads import UploadStore, is_upload


def load_dataset(
    source: str | os.PathLike,
    *,
    target: str | None = None,
    task: str | None = None,
    test_fraction: float | None = None,
    on_progress: OnProgress | None = None,
) -> Dataset:
    """A built-in data set, one kept by the app, or your own table, zip or folder of pictures.

    `target`, `task` ("classify" or "regress") and `test_fraction` are for your own files.
    """
    if isinstance(source, str) and (source in TITLES or is_synthetic(source) or is_upload(source)):
        if (target, task, test_fraction) != (None, None, None):
            raise LabError(f"{source} has its own target, task and test split. Leave those unset.")
        if is_synthetic(source):
            return synthetic_regression(Truth.from_name(source))
        if is_upload(source):
            return UploadStore(data_folder()).load(source)
        return finish(fetch_builtin(source), on_progress)

    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's own raises for "~$lock.xlsx"
    if not source or not os.path.exists(path):  # noqa: PTH110 - and this for a name too long
        raise LabError(
            f"There is no data set or file called {os.fspath(source)!r}. "
            f"Give a path, or one of {', '.join([*TITLES, SYNTHETIC])}."
        )
    from softmax_core.data.own import read_path  # its readers take a moment to import

    fraction = TEST_FRACTION.default if test_fraction is None else test_fraction
    return finish(read_path(path, target, task, fraction), on_progress)
