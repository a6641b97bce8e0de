"""Long work as a generator: it pauses at each `yield`, so it can be shown, shared and cancelled."""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Progress(NamedTuple):
    task: str  # such as "Downloading Fashion-MNIST"
    fraction: float  # 0 to 1


Work = Generator[Progress, None, T]
OnProgress = Callable[[Progress], None]


def finish(work: Work[T], on_progress: OnProgress | None = None) -> T:
    """Do all of the work now, and return its result."""
    while True:
        try:
            progress = next(work)
        except StopIteration as end:
            return end.value
        if on_progress:
            on_progress(progress)
