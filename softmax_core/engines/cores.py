"""How many cores there are, and when one run may have a second."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import psutil
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker(threading.Thread):
    """A scheduler's thread. It keeps to one core: the others have pages and jobs of their own."""


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def without_openmp_threads() -> Any:
    """A context for torch, once it is loaded, in which this thread starts no others.

    Once their work is done, OpenMP's threads spin for milliseconds, on cores that are needed.
    """
    return _openmp().limit(limits=1)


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


@contextmanager
def on_a_spare_core(optional_work: Callable[[], None]) -> Iterator[None]:
    """Do this work too while the block runs, if there is a core for it."""
    if CORES == 1 or isinstance(threading.current_thread(), Worker) or _backoff.skips():
        yield
        return
    placed, began, cpu_began = threading.Event(), time.perf_counter(), time.thread_time()

    def work_once_placed() -> None:
        if placed.wait(timeout=1):
            optional_work()

    (thread := threading.Thread(target=work_once_placed)).start()
    if sys.platform == "linux" and thread.native_id:  # or so brief a thread may share our core
        with suppress(OSError, psutil.Error):
            ours = psutil.Process(threading.get_native_id()).cpu_num()
            os.sched_setaffinity(thread.native_id, os.sched_getaffinity(0) - {ours})
    placed.set()
    try:
        yield
    finally:
        thread.join()
        working = time.thread_time() - cpu_began
        _backoff.report(kept_waiting=time.perf_counter() - began > 1.25 * working + 0.001)
