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
from softmax_ui.server import environment
from softmax_ui.server.disk import Disk
from softmax_ui.server.workspace import Resources, Workspace

MAX_VISITORS = 150
CROWD = 10  # from this many visitors on, pages come before training
MAX_BYTES = 300_000_000  # on disk, for each visitor
AWAY_SECONDS = 5 * 60  # then their runs are stopped and saved, and their memory is released
GUEST = "guest:"  # starts the token of one whose cookie is dropped, and who so cannot come back
EXPIRED = ".expired"  # ends the name of a folder that goes as soon as it is not in use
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


def is_same_visitor(one: str, other: str) -> bool:
    """A guest is named anew on each connection, so only their tab's own secret marks them."""
    return one == other or (one.startswith(GUEST) and other.startswith(GUEST))


class Visitors:
    """A visitor is known by a secret token, which names their folder only through a hash."""

    def __init__(self, resources: Resources, folder: Path) -> None:
        self._resources, self._folder = resources, folder
        self._disk = Disk(folder, environment.disk_bytes(), MAX_BYTES)
        self._kept_seconds = environment.kept_days() * environment.DAY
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
                name = digest(token)[:32] + EXPIRED * token.startswith(GUEST)
                home = self._homes[token] = self._folder / name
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
            elif home.suffix == EXPIRED or time.time() - home.stat().st_mtime > self._kept_seconds:
                return home.rename(home.with_suffix(EXPIRED))
        return None

    def _release(self, away: float) -> None:
        for token, seen in list(self._last_seen.items()):
            if token not in self._connections and time.time() - seen >= away:
                self.workspaces.pop(token).close()
                del self._last_seen[token], self._homes[token]
