"""Progress on standard error, which leaves standard output to the result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from softmax_core.progress import OnProgress, Progress

FORMAT = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """A bar for each task that reports."""
    bars: list[tqdm] = []

    def show(progress: Progress) -> None:
        if not bars or bars[-1].desc != progress.task:
            if bars:
                bars[-1].close()
            bars.append(tqdm(desc=progress.task, total=1000, bar_format=FORMAT, file=sys.stderr))
        bars[-1].update(round(1000 * progress.fraction) - bars[-1].n)

    try:
        yield show
    finally:
        if bars:
            bars[-1].close()
