"""One budget for the folders of a shared server's visitors."""

import threading
from contextlib import suppress
from pathlib import Path

from softmax_core.errors import LabError
from softmax_core.files import folder_size
from softmax_core.storage.runs import RECENT


class Disk:
    """Recent runs can be trained again, so they make room. Saved runs and data never do."""

    def __init__(self, folder: Path, max_bytes: int, max_each: int) -> None:
        self._folder, self._max_bytes, self._max_each = folder, max_bytes, max_each
        self._lock = threading.Lock()
        self._sizes: dict[Path, int] = {}

    def measure(self) -> None:
        sizes = {home: folder_size(home) for home in self._folder.glob("*")}
        with self._lock:
            self._sizes = sizes

    def require_room(self, home: Path, size: int) -> None:
        with self._lock:
            self._sizes[home] = folder_size(home)
            if self._sizes[home] + size > self._max_each:
                self._evict([home], self._sizes[home] + size - self._max_each, self._each_is_full)
            if (excess := sum(self._sizes.values()) + size - self._max_bytes) > 0:
                self._evict(list(self._sizes), excess, self._all_is_full)
            self._sizes[home] += size

    def _evict(self, homes: list[Path], excess: int, refusal: str) -> None:
        """The recent runs of those who trained longest ago go first, and only if that will do."""
        stores = []
        for home in homes:
            with suppress(OSError):
                about = (home / RECENT).stat()
                stores.append((about.st_mtime, about.st_size, home))
        if sum(size for _, size, _ in stores) < excess:
            raise LabError(f"This could not be saved: {refusal}")
        for _, size, home in sorted(stores):
            if excess > 0:
                with suppress(OSError):
                    (home / RECENT).unlink()
                    self._sizes[home], excess = self._sizes[home] - size, excess - size

    @property
    def _each_is_full(self) -> str:
        return f"each visitor has {self._max_each / 1e6:,.0f} MB here. Delete some runs or data."

    @property
    def _all_is_full(self) -> str:
        return (
            f"the lab's {self._max_bytes / 1e6:,.0f} MB of disk is full. Delete some runs or data, "
            "or ask whoever runs it to raise SOFTMAX_LAB_DISK_MB."
        )
