"""Extracted features are kept for later runs, within one budget for the whole process."""

import threading
import time
import weakref
from collections.abc import Callable, Hashable

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.progress import Work, once, remember


class _Entry:
    """One split's features. Its data set holds it, so the two are forgotten together."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes, self.last_used, self.callers = nbytes, 0.0, 0
        self.kept: dict = {}  # the extraction, for `once`, and then its result
        # After eviction, this still finds the array for as long as a run or a page uses it.
        self.in_use: Callable[[], np.ndarray | None] = lambda: None

    @property
    def in_memory(self) -> bool:
        return bool(self.callers or self.kept) or self.in_use() is not None


class FeatureCache:
    """The least recently used go first. Features being extracted or used may exceed the budget."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes  # call `evict` after lowering it
        self._entries: weakref.WeakSet[_Entry] = weakref.WeakSet()
        self._lock = threading.RLock()

    @property
    def nbytes(self) -> int:
        """Of all the features in memory, those unfinished or in use included."""
        with self._lock:
            return sum(entry.nbytes for entry in self._entries if entry.in_memory)

    def get(
        self, dataset: Dataset, key: Hashable, nbytes: int, extract: Callable[[], Work[np.ndarray]]
    ) -> Work[np.ndarray]:
        """Hold on to the result for as long as it is needed: that is what marks it as in use."""
        with self._lock:
            entry = dataset.cache.setdefault(key, _Entry(nbytes))
            self._entries.add(entry)
            entry.callers += 1
        try:
            if (rows := entry.in_use()) is None:
                self.evict()
                rows = yield from once(entry.kept, "rows", extract)
            remember(entry.kept, "rows", rows)
            entry.in_use = weakref.ref(rows)
            return rows
        finally:
            with self._lock:
                entry.callers, entry.last_used = entry.callers - 1, time.monotonic()

    def evict(self) -> None:
        with self._lock:
            for entry in sorted(self._entries, key=lambda entry: entry.last_used):
                if not entry.callers and self.nbytes > self.max_bytes:
                    entry.kept.clear()


CACHE = FeatureCache(max_bytes=2_000_000_000)
