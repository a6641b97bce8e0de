"""A shared server's workspaces: one for each visitor, in memory only while they are active."""

import shutil
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from softmax_core.digest import digest
from softmax_core.errors import LabError
from softmax_core.limits import Limits
from softmax_ui.server.disk import Disk
from softmax_ui.server.memory import budget
from softmax_ui.server.workspace import Resources, Workspace

MAX_VISITORS = 150
CROWD = 10  # from this many visitors on, pages come before training
MAX_BYTES = 300_000_000  # on disk, for each visitor
DISK_MB = 2_000  # for all of them together
AWAY_SECONDS = 5 * 60  # then their runs are stopped and saved, and their memory is released
KEPT_SECONDS = 7 * 24 * 3600  # then their folder is deleted
# Many people's files must fit in one laptop, so visitors may bring only smaller ones.
LIMITS = Limits(
    table_bytes=150_000_000,
    cells=10_000_000,
    features=1_000,
    workbook_bytes=50_000_000,
    workbook_cells=2_000_000,
    images=5_000,
    image_bytes=50_000_000,
)


class Visitors:
    """A visitor is known by a secret token, which names their folder only through a hash."""

    def __init__(self, resources: Resources, folder: Path) -> None:
        self._resources, self._folder = resources, folder
        self._disk = Disk(folder, budget("SOFTMAX_LAB_DISK_MB", DISK_MB), MAX_BYTES)
        self._lock = threading.Lock()
        self.workspaces: dict[str, Workspace] = {}
        self._homes: dict[str, Path] = {}
        self._connections: Counter[str] = Counter()
        self._last_seen: dict[str, float] = {}

    def workspace(self, token: str) -> Workspace:
        with self._lock:
            if token not in self.workspaces:
                if len(self.workspaces) >= MAX_VISITORS:
                    self._release(away=0)
                if len(self.workspaces) >= MAX_VISITORS:
                    raise LabError(
                        f"The lab is full, with {MAX_VISITORS} visitors. Try again soon."
                    )
                if len(self.workspaces) >= CROWD:
                    self._resources.scheduler.lower_priority()
                home = self._homes[token] = self._folder / digest(token)[:32]
                self.workspaces[token] = Workspace(self._resources, home, LIMITS, self._disk)
            self._last_seen[token] = time.time()
            return self.workspaces[token]

    def connected(self, token: str, change: int) -> None:
        """+1 when a tab connects, and −1 when it goes."""
        with self._lock:
            self._connections += Counter({token: change})  # which drops the counts that reach 0
            if token in self.workspaces:
                self._last_seen[token] = time.time()

    def tidy(self) -> None:
        """Release the visitors who have left, and delete the folders of those long gone."""
        with self._lock:
            self._release(AWAY_SECONDS)
        for home in self._folder.glob("*"):
            with suppress(OSError):  # one that will not go must not keep the rest
                if expired := self._retire_if_expired(home):
                    shutil.rmtree(expired)  # outside the lock, which every request takes
        self._disk.measure()

    def _retire_if_expired(self, home: Path) -> Path | None:
        """Renaming is quick, and a visitor who returns just then gets a new folder."""
        with self._lock:
            if home in self._homes.values():
                home.touch()
            elif home.suffix == ".expired" or time.time() - home.stat().st_mtime > KEPT_SECONDS:
                return home.rename(home.with_suffix(".expired"))
        return None

    def _release(self, away: float) -> None:
        for token, seen in list(self._last_seen.items()):
            if token not in self._connections and time.time() - seen >= away:
                self.workspaces.pop(token).close()
                del self._last_seen[token], self._homes[token]
