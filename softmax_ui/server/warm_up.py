"""Slow first-time work, done where it keeps nobody waiting."""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module

from softmax_core.data.builtin.mnist import FULL
from softmax_ui.server.builtin_data import BuiltinData


def before_visitors(builtin: BuiltinData, also: Callable[[], object]) -> None:
    """While the browser loads the app. None of this holds the GIL for long."""

    def load() -> None:
        if dataset := builtin.find(FULL):
            _ = dataset.fingerprint
        also()

    threading.Thread(target=load, daemon=True).start()


@cache
def after_first_page() -> None:
    """Load torch and the kernel while the first visitor is still reading."""

    def load() -> None:
        gc.disable()  # these imports make no garbage, and searching them for it is slow
        try:
            import_module("softmax_core.training.trainer")
            with suppress(ImportError):  # without Numba, the torch engine still works
                import_module("softmax_core.engines.fused.kernel").compile_for_pixels()
            gc.freeze()  # or every full collection would stall the pages to walk through torch
        finally:
            gc.enable()

    threading.Thread(target=load, daemon=True).start()
