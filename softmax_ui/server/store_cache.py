"""Memory in front of a store on disk: what was used lately, and what the disk would not take."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import LRUCache

from softmax_core.errors import LabError

T = TypeVar("T")


class StoreCache(Generic[T]):
    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._used: LRUCache[str, T] = LRUCache(size)
        # Held apart, each with the reason, so that browsing cannot push out the only copy.
        self._unsaved: LRUCache[str, tuple[T, str]] = LRUCache(size)

    def get(self, key: str, load: Callable[[str], T]) -> T:
        with self._lock:
            value = self._unsaved[key][0] if key in self._unsaved else self._used.get(key)
        found = value or load(key)
        if found:
            with self._lock:
                self._used[key] = found
        return found

    def save(self, key: str, value: T, write: Callable[[], None]) -> None:
        """If `write` fails, the value stays usable and `error` says why it is not on disk."""
        try:
            write()
        except LabError as error:
            with self._lock:
                self._unsaved[key] = value, str(error)
        else:
            self.drop(key)
            self.get(key, lambda _: value)

    def error(self, key: str) -> str:
        with self._lock:
            return self._unsaved.get(key, (None, ""))[1]

    def unsaved(self) -> list[T]:
        with self._lock:
            return [value for value, _ in self._unsaved.values()]

    def drop(self, key: str) -> None:
        with self._lock:
            self._used.pop(key, None)
            self._unsaved.pop(key, None)
