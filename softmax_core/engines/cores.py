"""How many cores there are, and when one run may have a second."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker(threading.Thread):
    """A scheduler's thread. It keeps to one core: the others have pages and jobs of their own."""


@contextmanager
def on_a_spare_core(optional_work: Callable[[], None]) -> Iterator[None]:
    """Do this work too while the block runs, if there is a core for it."""
    if CORES == 1 or isinstance(threading.current_thread(), Worker):
        yield
        return
    placed = threading.Event()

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
