"""A visitor's ended runs: those that are saved for good, and the most recent of the rest."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from softmax_core.data.dataset import Dataset
from softmax_core.errors import DamageError
from softmax_core.storage.runs import RECENT, Entry, RunStore
from softmax_core.training.run import Run
from softmax_core.training.run_name import RunName
from softmax_ui.server.memory import Memory
from softmax_ui.server.store_cache import StoreCache

MAX_RECENT, MAX_OPEN = 50, 12
MAX_STORED_BYTES = 400_000  # of a run's snapshots, if that leaves at least ten


def _with_fewer_snapshots(run: Run) -> Run:
    """As it is written to a file."""
    *earlier, final = snapshots = run.snapshots
    skipped = min(len(snapshots) * run.weight.nbytes // MAX_STORED_BYTES, len(snapshots) // 10)
    return replace(run, snapshots=(*earlier[:: skipped + 1], final))


class RunHistory:
    def __init__(self, folder: Path, memory: Memory, require_room: Callable[[int], None]) -> None:
        self._saved, self._recent = RunStore(folder), RunStore(folder, RECENT)
        self._require_room, self._lock = require_room, threading.Lock()
        self.cache = StoreCache[Any](memory, MAX_OPEN)
        self._deleted: set[str] = set()  # so that tabs which still show one can let it go

    def add(self, run: Run, keep: bool = False, name: str = "") -> None:
        """Make this the latest run. If that fails it stays usable, and `cache.error` says why."""
        stored = _with_fewer_snapshots(run)

        def write() -> None:
            if not (kept := self.is_kept(run.id)):
                self._require_room(len(stored.snapshots) * run.weight.nbytes)
            if keep or kept:
                self._saved.save(stored, name)
                if self._recent.entry(run.id):
                    self._recent.delete(run.id)
            else:
                self._recent.save(stored, name)
                for old in self._recent.entries(offset=MAX_RECENT):
                    self._recent.delete(old.id)

        with self._lock:
            self.cache.save(run.id, run, write)

    def find(self, id: str) -> Run | None:
        return self.cache.get(id, self._load)

    def as_stored(self, id: str) -> Run | None:
        """Or as it would be, if the disk had taken it. No open run is evicted for it."""
        if unsaved := [run for run in self.cache.unsaved() if run.id == id]:
            return _with_fewer_snapshots(unsaved[0])
        return self._load(id)

    def _load(self, id: str) -> Run | None:
        return self._saved.load(id) or self._recent.load(id)

    def named(self, dataset: Dataset, name: RunName) -> Run | None:
        ids = [id for store in self._stores for id in store.ids_with(dataset.name, name.config)]
        runs = (self.find(id) for id in [*(run.id for run in self.cache.unsaved()), *ids])
        return next((run for run in runs if run and run.train and name.is_of(run, dataset)), None)

    def latest(self, dataset: Dataset, most: int) -> list[Run]:
        runs = []
        for entry in self.entries(limit=most, data=dataset.name):
            with suppress(DamageError):  # which opening it on the Compare page will report
                runs.append(self.find(entry.id))
        return [run for run in runs if run and run.fingerprint == dataset.fingerprint]

    def entries(
        self, search: str = "", limit: int = 1_000_000, offset: int = 0, **equal: str
    ) -> list[Entry]:
        """Latest first, after any that the disk would not take."""
        saved, recent = (each.entries(search, offset + limit, 0, **equal) for each in self._stores)
        stored = [*saved, *(entry._replace(kept=False) for entry in recent)]
        found = self._unsaved(search, equal) + sorted(stored, key=lambda entry: -entry.saved)
        return list({entry.id: entry for entry in found}.values())[offset : offset + limit]

    def entry(self, id: str) -> Entry | None:
        return next(iter(self.entries(id=id)), None)

    def is_kept(self, id: str) -> bool:
        return self._saved.entry(id) is not None

    def is_deleted(self, id: str) -> bool:
        return id in self._deleted and not self.entry(id)

    def count(self, search: str = "") -> int:
        return len(self._unsaved(search, {})) + sum(each.count(search) for each in self._stores)

    def rename(self, id: str, name: str) -> None:
        self._saved.rename(id, name)

    def delete(self, id: str) -> None:
        with self._lock:
            for store in self._stores:
                if store.entry(id):  # one that never reached the disk needs no disk to go
                    store.delete(id)
            self.cache.drop(id)
            self._deleted.add(id)

    @property
    def nbytes(self) -> int:
        """On disk."""
        return sum(store.path.stat().st_size for store in self._stores if store.count())

    @property
    def notices(self) -> list[str]:
        return [store.notice for store in self._stores if store.notice]

    @property
    def _stores(self) -> tuple[RunStore, RunStore]:
        return self._saved, self._recent

    def _unsaved(self, search: str, equal: dict[str, str]) -> list[Entry]:
        entries = [Entry.of(run)._replace(kept=False) for run in reversed(self.cache.unsaved())]
        return [e for e in entries if not search and equal.items() <= e._asdict().items()]
