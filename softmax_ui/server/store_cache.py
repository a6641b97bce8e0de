"""Memory in front of a store on disk: what was used lately, and what the disk would not take."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import LRUCache

from softmax_core.errors import LabError
from softmax_ui.server.memory import Memory

T = TypeVar("T")


class StoreCache(Generic[T]):
    def __init__(self, memory: Memory, size: int) -> None:
        self._memory, self._size, self._lock = memory, size, threading.Lock()
        # Held apart, each with the reason, so that nothing can evict the only copy.
        self._unsaved: LRUCache[str, tuple[T, str]] = LRUCache(size)

    def get(self, key: str, load: Callable[[str], T]) -> T:
        with self._lock:
            value = self._unsaved[key][0] if key in self._unsaved else self._memory.get(self, key)
        if value is None and (value := load(key)):
            self.hold(key, value)
        return value

    def hold(self, key: str, value: T) -> None:
        self._memory.put(self, key, value, self._size)

    def save(self, key: str, value: T, write: Callable[[], None]) -> None:
        """If `write` fails, the value stays usable and `error` says why it is not on disk."""
        try:
            write()
        except LabError as error:
            with self._lock:
                self._unsaved[key] = value, str(error)
        else:
            self.drop(key)
            self.hold(key, value)

    def error(self, key: str) -> str:
        with self._lock:
            return self._unsaved.get(key, (None, ""))[1]

    def unsaved(self) -> list[T]:
        with self._lock:
            return [value for value, _ in self._unsaved.values()]

    def drop(self, key: str) -> None:
        self._memory.drop(self, key)
        with self._lock:
            self._unsaved.pop(key, None)
