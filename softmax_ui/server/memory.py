"""One budget for all that the server holds in memory and could load or compute again."""

import dataclasses
import gc
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from softmax_core.data.builtin.mnist import TITLES
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.features.cache import CACHE as FEATURES

DATASETS_SHARE = 0.25  # of the budget, for those that nobody is using
FEATURES_SHARE = 0.7  # by default, room for the patch features of Fashion-MNIST


class Memory:
    """Values lie on shelves, such as one visitor's open runs. The least recently used goes first.

    Users' data sets are counted for as long as anything refers to them, as a page or a run may
    hold on to one that has been evicted. For that long, it is also still found.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        FEATURES.max_bytes = int(FEATURES_SHARE * max_bytes)
        self._lock = threading.RLock()
        self._values: OrderedDict[tuple[Hashable, Hashable], tuple[Any, int]] = OrderedDict()
        self._alive: WeakValueDictionary[tuple, Dataset] = WeakValueDictionary()
        self._datasets: WeakKeyDictionary[Dataset, int] = WeakKeyDictionary()

    @property
    def used(self) -> int:
        with self._lock:
            held = sum(size for _, size in self._values.values()) + sum(self._datasets.values())
        return held + min(FEATURES.nbytes, FEATURES.max_bytes)

    def get(self, shelf: Hashable, key: Hashable) -> Any:
        with self._lock:
            if (shelf, key) not in self._values:
                return self._alive.get((shelf, key))
            self._values.move_to_end((shelf, key))
            return self._values[shelf, key][0]

    def put(self, shelf: Hashable, key: Hashable, value: Any, max_count: int) -> None:
        with self._lock:
            self.drop(shelf, key)
            self._values[shelf, key] = value, self._size(value)
            for old in [each for each in self._values if each[0] == shelf][:-max_count]:
                del self._values[old]
            if isinstance(value, Dataset):
                self._alive[shelf, key] = value
                self._evict_datasets()
            while len(self._values) > 1 and self.used > self.max_bytes:
                self._values.popitem(last=False)

    def drop(self, shelf: Hashable, key: Hashable) -> None:
        with self._lock:
            self._values.pop((shelf, key), None)
            self._alive.pop((shelf, key), None)

    def clear(self, shelf: Hashable) -> None:
        with self._lock:
            for each in [each for each in self._values if each[0] == shelf]:
                del self._values[each]

    def require_room(self, shelf: Hashable, key: Hashable) -> None:
        """After a `put`: take it back and refuse, if what is in use leaves no room for it."""
        if self.used > self.max_bytes:
            gc.collect()  # a data set that only garbage refers to is not in use
        if self.used > self.max_bytes:
            self.drop(shelf, key)
            raise LabError(
                f"The lab's {self.max_bytes / 1e6:,.0f} MB of memory is taken by the data that is "
                "in use. Try again when others have finished, or use a smaller file."
            )

    def _evict_datasets(self) -> None:
        """They are large and quick to load again, so they must not push everything else out."""
        held = [
            (k, self._datasets.get(v, 0))
            for k, (v, _) in self._values.items()
            if isinstance(v, Dataset)
        ]
        excess = sum(size for _, size in held) - DATASETS_SHARE * self.max_bytes
        for each, size in held[:-1]:
            if excess > 0:
                del self._values[each]
                excess -= size

    def _size(self, value: Any) -> int:
        """Roughly: arrays and frames count, and small objects do not."""
        if isinstance(value, Dataset):
            if value.name not in TITLES:  # those are loaded once, for everyone
                self._datasets.setdefault(value, value.nbytes)
            return 0
        if hasattr(value, "memory_usage"):  # a DataFrame
            return int(value.memory_usage().sum())
        if dataclasses.is_dataclass(value):
            value = [getattr(value, each.name) for each in dataclasses.fields(value)]
        if isinstance(value, list | tuple):
            return sum(map(self._size, value))
        return len(value) if isinstance(value, str | bytes) else getattr(value, "nbytes", 0)
