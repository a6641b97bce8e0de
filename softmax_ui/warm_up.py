"""Slow first-time work, done where it keeps nobody waiting."""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from softmax_core import training
from softmax_core.data.builtin import FULL, SAMPLE
from softmax_core.data.library import Library

TRAINING = Path(training.__file__).parent


def before_visitors(library: Library, also: Callable[[], object]) -> None:
    """While the browser loads the app. None of this holds Python's lock for long."""

    def load() -> None:
        if dataset := library.find(FULL):
            _ = dataset.fingerprint
        also()

    threading.Thread(target=load, daemon=True).start()
    if not any(Path(os.environ.get("NUMBA_CACHE_DIR") or TRAINING).rglob("kernel.*.nbi")):
        threading.Thread(target=_compile_elsewhere, daemon=True).start()


def _compile_elsewhere() -> None:
    """On the first start ever, another process fills Numba's cache, on another core."""

    def start(kind: str) -> subprocess.Popen:
        code = f"from softmax_core.training.kernel import compile_for; compile_for({kind!r})"
        command = [sys.executable, "-c", code]
        return subprocess.Popen(command, cwd=TRAINING.parents[1], stderr=subprocess.DEVNULL)

    for_pixels = start("uint8")
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:  # a run that starts now waits for that, and does not do it again
        for_pixels.wait()
    start("float32").wait()


@cache
def after_first_page(library: Library) -> None:
    """Load torch and the kernel while the first visitor is still reading."""

    def train_once() -> None:
        from softmax_core import TrainConfig, train

        train(library.get(SAMPLE), TrainConfig(epochs=1))
        gc.freeze()  # or every full collection would stall the pages to walk through torch

    threading.Thread(target=train_once, daemon=True).start()
