"""From a name to a Dataset."""

from softmax_core.data.builtin import TITLES, fetch_builtin
from softmax_core.data.dataset import Dataset
from softmax_core.data.synthetic import SYNTHETIC, Truth, is_synthetic, synthetic_regression
from softmax_core.errors import LabError
from softmax_core.progress import OnProgress, finish


def load_dataset(name: str, *, on_progress: OnProgress | None = None) -> Dataset:
    """A built-in data set, downloaded first if this machine has no copy."""
    if is_synthetic(name):
        return synthetic_regression(Truth.from_name(name))
    if name not in TITLES:
        names = ", ".join([*TITLES, SYNTHETIC])
        raise LabError(f"There is no data set called {name!r}. Choose from {names}.")
    return finish(fetch_builtin(name), on_progress)
