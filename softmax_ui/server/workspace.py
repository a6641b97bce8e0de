"""Everything that is one visitor's. It outlives pages, reloads and dropped connections."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache

from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.files import folder_size
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.progress import Work
from softmax_core.settings import TrainConfig
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import Upload, UploadStore
from softmax_core.training.run import Run
from softmax_core.training.sweep import Sweep
from softmax_ui.server.live_run import LiveRun
from softmax_ui.server.live_sweep import LiveSweep
from softmax_ui.server.scheduler import Job, JobCache, Scheduler
from softmax_ui.server.store_cache import StoreCache

T = TypeVar("T")

# How many of each are held in memory. Past that, the least recently used goes.
MAX_LIVE, MAX_RESULTS, MAX_OPEN_RUNS, MAX_OPEN_DATASETS = 6, 16, 12, 2


class Workspace:
    def __init__(
        self,
        scheduler: Scheduler,
        folder: Path,
        limits: Limits = DEFAULT_LIMITS,
        max_bytes: int = 0,
    ) -> None:
        """`max_bytes` bounds what is kept in the folder, unless it is 0."""
        self._scheduler, self._folder, self._max_bytes = scheduler, folder, max_bytes
        self._lock = threading.RLock()  # two tabs may act at once
        self.limits = limits
        self.runs, self._uploads = RunStore(folder), UploadStore(folder)
        self._runs = StoreCache[Any](MAX_OPEN_RUNS)
        self._datasets = StoreCache[Dataset](MAX_OPEN_DATASETS)
        # By data set, so that a page never shows one set's model beside another's samples.
        self.live: LRUCache[str, LiveRun] = JobCache(MAX_LIVE)
        self.sweeps: dict[str, LiveSweep] = {}
        self._results: LRUCache[Hashable, Job] = JobCache(MAX_RESULTS)

    def train(
        self,
        dataset: Dataset,
        config: TrainConfig,
        *,
        seconds: float = 0.0,
        paused: bool = False,
        keep: bool = False,
    ) -> LiveRun:
        """Start a run in place of this data set's last one. Asking twice starts it once."""
        with self._lock:
            live = LiveRun(dataset, config, seconds, on_end=self.keep if keep else None)
            live.paused = paused
            if last := self.live.get(dataset.name):
                if last.active and last.config == config:
                    return last
                last.stop()
                live.previous = last.result if last.result and last.result.steps else last.previous
            self.live[dataset.name] = live
            self._scheduler.submit(live, owner=self)
            return live

    def sweep(self, slot: str, sweep: Sweep) -> None:
        """Only one sweep runs at a time. The last result in each slot stays on show."""
        with self._lock:
            for other in self.sweeps.values():
                other.cancel()
            self.sweeps[slot] = live = LiveSweep(sweep)
            for job in live.jobs:
                self._scheduler.submit(job, owner=self)

    def compute(self, key: Hashable, make_work: Callable[[], Work[T]]) -> Job[T]:
        """Start background work, or find the job that was started under this key."""
        with self._lock:
            if key not in self._results:
                self._results[key] = Job(make_work())
                self._scheduler.submit(self._results[key], owner=self)
            return self._results[key]

    def forget(self, key: Hashable) -> None:
        with self._lock:
            if job := self._results.pop(key, None):
                job.stop()

    def keep(self, run: Run, name: str = "") -> None:
        """Save a run. If that fails the run stays usable, and `save_error` says why."""

        def write() -> None:
            if not self.runs.entry(run.id):
                self._check_room(0)
                self.runs.save(run, name)

        self._runs.save(run.id, run, write)

    def save_error(self, key: str) -> str:
        """Why the run with this id, or the data set with this name, is not on disk."""
        return self._runs.error(key) or self._datasets.error(key)

    def unsaved(self) -> list[Run]:
        """The runs that have ended and are only in memory, newest first."""
        runs = {run.id: run for run in self._runs.unsaved()} | self._ended()
        return [run for run in reversed(runs.values()) if not self.runs.entry(run.id)]

    def find_run(self, id: str) -> Run | None:
        return self._runs.get(id, lambda id: self._ended().get(id) or self.runs.load(id))

    def delete_run(self, id: str) -> None:
        if self.runs.entry(id):  # one that was never saved needs no disk to be deleted
            self.runs.delete(id)
        self._runs.drop(id)
        with self._lock:
            for name, live in list(self.live.items()):
                if live.previous and live.previous.id == id:
                    live.previous = None
                if live.done and live.result and live.result.id == id:
                    del self.live[name]

    def add_dataset(self, dataset: Dataset) -> None:
        def write() -> None:
            self._check_room(0 if dataset.name in self._uploads else dataset.nbytes)
            self._uploads.save(dataset)

        self._datasets.save(dataset.name, dataset, write)

    def uploads(self) -> list[Upload]:
        unsaved = {dataset.name: Upload.of(dataset) for dataset in self._datasets.unsaved()}
        return list((unsaved | {each.name: each for each in self._uploads.entries()}).values())

    def upload(self, name: str) -> Dataset:
        return self._datasets.get(name, self._uploads.load)

    def delete_dataset(self, name: str) -> None:
        """Its saved runs stay: they hold no samples, and still predict."""
        self._uploads.delete(name)
        self._datasets.drop(name)
        with self._lock:
            if live := self.live.pop(name, None):
                live.stop()
            for slot in [s for s, each in self.sweeps.items() if each.sweep.dataset.name == name]:
                self.sweeps.pop(slot).cancel()
            for key in list(self._results):
                self.forget(key)

    def close(self) -> list[LiveRun]:
        """Stop all work. Returns the runs, which save themselves as they end."""
        with self._lock:
            for sweep in self.sweeps.values():
                sweep.cancel()
            for job in [*self._results.values(), *self.live.values()]:
                job.stop()
            return list(self.live.values())

    def _ended(self) -> dict[str, Run]:
        with self._lock:
            ended = [live.result for live in self.live.values() if live.done]
        return {run.id: run for run in ended if run and run.steps}

    def _check_room(self, size: int) -> None:
        if self._max_bytes and size + folder_size(self._folder) > self._max_bytes:
            raise LabError(
                f"This could not be saved: each visitor has {self._max_bytes / 1e6:.0f} MB "
                "here. Delete some runs or data sets."
            )
