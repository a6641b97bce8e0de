"""Progress on standard error, which leaves standard output to the result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from softmax_core.progress import OnProgress, Progress
from softmax_ui.cli import print_notes

FORMAT = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"


@contextmanager
def progress_bar(only: str = "") -> Iterator[OnProgress]:
    """A bar for each task that reports, or `only` for that one. A log gets a plain line instead."""
    bar, logged = tqdm(disable=True), set()

    def show(progress: Progress) -> None:
        nonlocal bar
        if only not in ("", progress.task):
            return
        if sys.stderr.isatty():
            if bar.disable or bar.desc != progress.task:
                bar.close()
                bar = tqdm(desc=progress.task, total=1000, bar_format=FORMAT, file=sys.stderr)
            bar.update(round(1000 * progress.fraction) - bar.n)
        elif progress.task not in logged:
            logged.add(progress.task)
            print_notes(f"{progress.task}...")

    try:
        yield show
    finally:
        bar.close()
