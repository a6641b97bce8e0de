"""How many cores there are, how long work takes on one, and when a run may have two."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
CPU_CLOCK_TICK = 1 / 64 if sys.platform == "win32" else 0.0  # seconds


def stopwatch() -> Callable[[], float]:
    """Returns a function that gives the seconds that this thread has computed since now.

    The wall clock also counts waiting for a core, and the thread's own clock can be up to a tick
    behind. Each gives an upper bound, and the lower of them is taken.
    """
    began, cpu_began = time.perf_counter(), time.thread_time()
    return lambda: min(time.perf_counter() - began, time.thread_time() - cpu_began + CPU_CLOCK_TICK)


class Worker(threading.Thread):
    """A scheduler's thread. It keeps to one core: the others have pages and jobs of their own."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Within this context, BLAS and torch's OpenMP work on the calling thread alone.

    Their threads spin while they wait, so on a busy machine they slow a run several times over.
    And their number changes the rounding, and with it a run's id.
    """
    if torch := sys.modules.get("torch"):
        torch.get_num_threads()  # it sets a thread's limit on first use, which must precede ours
    blas, openmp = _libraries(bool(torch), "scipy.linalg" in sys.modules)
    blas_limit = blas.limit(limits=1)
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        # BLAS has one limit for the whole process, which the other workers still need.
        if not isinstance(threading.current_thread(), Worker):
            blas_limit.restore_original_limits()


@cache
def _libraries(*loaded: bool) -> list[ThreadpoolController]:
    """They are looked for again once a module that brings its own has been `loaded`."""
    found = ThreadpoolController()
    return [found.select(user_api=api) for api in ("blas", "openmp")]


class Backoff:
    """On a busy machine a second thread only gets in the way, so it is tried ever less often."""

    def __init__(self) -> None:
        self._pause = self._left = 0  # in chances to start one

    def skips(self) -> bool:
        self._left -= 1
        return self._left >= 0

    def report(self, kept_waiting: bool) -> None:
        self._pause = min(2 * self._pause + 1, 32) if kept_waiting else 0
        self._left = self._pause - 1  # once can be chance


_backoff = Backoff()
_partners = ThreadPoolExecutor(1)  # waking its thread is quicker than starting one


@contextmanager
def on_a_spare_core(optional_work: Callable[[], None]) -> Iterator[None]:
    """Do this work too while the block runs, if there is a core for it."""
    if CORES == 1 or isinstance(threading.current_thread(), Worker) or _backoff.skips():
        yield
        return
    began, working = time.perf_counter(), stopwatch()
    partner = _partners.submit(optional_work)
    try:
        yield
    finally:
        if not partner.cancel():
            partner.result()
        _backoff.report(kept_waiting=time.perf_counter() - began > 1.25 * working() + 0.001)
