"""Everything that is one visitor's. It outlives pages, reloads and dropped connections."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.files import folder_size
from softmax_core.progress import Work
from softmax_core.settings import TrainConfig
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import Upload, UploadStore
from softmax_core.training.run import Run
from softmax_core.training.sweep import Sweep
from softmax_ui.server.live_run import LiveRun
from softmax_ui.server.live_sweep import LiveSweep
from softmax_ui.server.scheduler import Job, Scheduler

T = TypeVar("T")

# How many of each are held in memory. Past that, the one unused for longest goes.
MAX_LIVE, MAX_RESULTS, MAX_OPEN_RUNS, MAX_OPEN_DATASETS = 6, 16, 12, 2


class Workspace:
    def __init__(self, scheduler: Scheduler, folder: Path, max_bytes: int = 0) -> None:
        """`max_bytes` bounds what is kept in the folder, unless it is 0."""
        self._scheduler, self._folder, self._max_bytes = scheduler, folder, max_bytes
        self._lock = threading.RLock()  # two tabs may act at once
        self.runs, self._uploads = RunStore(folder), UploadStore(folder)
        # Both by data set, so that a page never shows one set's model beside another's samples.
        self.live: dict[str, LiveRun] = {}
        self.previous: dict[str, Run] = {}
        self.sweeps: dict[str, LiveSweep] = {}
        self.save_errors: dict[str, str] = {}  # by run id or data set name
        self._results: dict[Hashable, Job] = {}
        self._open_runs: dict[str, Run] = {}
        self._open_datasets: dict[str, Dataset] = {}
        # What the disk would not take is held apart, so that browsing cannot push it out.
        self._unkept_runs: dict[str, Run] = {}
        self._unkept_datasets: dict[str, Dataset] = {}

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
            if last := self.live.get(dataset.name):
                if last.active and last.config == config:
                    return last
                last.stop()
                if last.result and last.result.steps:
                    self.previous[dataset.name] = last.result
            live = LiveRun(dataset, config, seconds, on_end=self.keep if keep else None)
            live.paused = paused
            for name, dropped in _remember(self.live, dataset.name, live, MAX_LIVE):
                dropped.stop()
                self.previous.pop(name, None)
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
            if (job := self._results.get(key)) is None:
                self._scheduler.submit(job := Job(make_work()), owner=self)
            for _, dropped in _remember(self._results, key, job, MAX_RESULTS):
                dropped.cancel()
            return job

    def forget(self, key: Hashable) -> None:
        with self._lock:
            if job := self._results.pop(key, None):
                job.cancel()

    def keep(self, run: Run, name: str = "") -> None:
        """Save a run. If that fails the run stays usable, and `save_errors` says why."""
        error = "" if self.runs.entry(run.id) else self._try(lambda: self.runs.save(run, name))
        self._note_save(self._unkept_runs, run.id, run, error, MAX_OPEN_RUNS)
        self.hold(run)

    def hold(self, run: Run) -> None:
        with self._lock:
            _remember(self._open_runs, run.id, run, MAX_OPEN_RUNS)

    def unsaved(self) -> list[Run]:
        """The runs that have ended and are only in memory, newest first."""
        with self._lock:
            ended = [live.result for live in self.live.values() if live.done]
            runs = {
                run.id: run for run in [*self._unkept_runs.values(), *ended] if run and run.steps
            }
        return [run for run in reversed(runs.values()) if not self.runs.entry(run.id)]

    def find_run(self, id: str) -> Run | None:
        with self._lock:
            ended = [live.result for live in self.live.values() if live.done]
            held = [*self._open_runs.values(), *self._unkept_runs.values(), *ended]
            run = next((run for run in held if run and run.id == id), None)
        if run := run or self.runs.load(id):
            self.hold(run)
        return run

    def delete_run(self, id: str) -> None:
        if self.runs.entry(id):  # one that was never saved needs no disk to be deleted
            self.runs.delete(id)
        with self._lock:
            for held in (self._open_runs, self._unkept_runs, self.save_errors):
                held.pop(id, None)
            self.live = {
                name: live
                for name, live in self.live.items()
                if not (live.done and live.result and live.result.id == id)
            }
            self.previous = {name: run for name, run in self.previous.items() if run.id != id}

    def add_dataset(self, dataset: Dataset) -> None:
        size = 0 if dataset.name in self._uploads else dataset.nbytes
        error = self._try(lambda: self._uploads.save(dataset), size)
        self._note_save(self._unkept_datasets, dataset.name, dataset, error, MAX_OPEN_DATASETS)
        with self._lock:
            _remember(self._open_datasets, dataset.name, dataset, MAX_OPEN_DATASETS)

    def uploads(self) -> list[Upload]:
        unkept = {d.name: Upload.of(d) for d in list(self._unkept_datasets.values())}
        return list((unkept | {upload.name: upload for upload in self._uploads.entries()}).values())

    def upload(self, name: str) -> Dataset:
        held = self._unkept_datasets.get(name) or self._open_datasets.get(name)
        dataset = held or self._uploads.load(name)
        with self._lock:
            _remember(self._open_datasets, name, dataset, MAX_OPEN_DATASETS)
        return dataset

    def delete_dataset(self, name: str) -> None:
        """Its saved runs stay: they hold no samples, and still predict."""
        self._uploads.delete(name)
        with self._lock:
            if live := self.live.pop(name, None):
                live.stop()
            for held in (
                self._unkept_datasets,
                self._open_datasets,
                self.previous,
                self.save_errors,
            ):
                held.pop(name, None)
            for slot, sweep in list(self.sweeps.items()):
                if sweep.sweep.dataset.name == name:
                    self.sweeps.pop(slot).cancel()
            for key in list(self._results):
                self.forget(key)

    def close(self) -> list[LiveRun]:
        """Stop all work. Returns the runs, which save themselves as they end."""
        with self._lock:
            cancellable: list[Job | LiveSweep] = [*self._results.values(), *self.sweeps.values()]
            for work in cancellable:
                work.cancel()
            for live in self.live.values():
                live.stop()
            return list(self.live.values())

    def _try(self, save: Callable[[], None], size: int = 0) -> str:
        """Returns why it could not be saved, or nothing."""
        if self._max_bytes and size + folder_size(self._folder) > self._max_bytes:
            return (
                f"This could not be saved: each visitor has {self._max_bytes / 1e6:.0f} MB "
                "here. Delete some runs or data sets."
            )
        try:
            save()
        except LabError as error:
            return str(error)
        return ""

    def _note_save(self, unkept: dict[str, T], key: str, value: T, error: str, most: int) -> None:
        with self._lock:
            unkept.pop(key, None)
            self.save_errors.pop(key, None)
            if error:
                self.save_errors[key] = error
                for dropped, _ in _remember(unkept, key, value, most):
                    del self.save_errors[dropped]


def _remember(held: dict[Any, T], key: Hashable, value: T, most: int) -> list[tuple[Any, T]]:
    """Put the value last, as the most recently used. Returns what had to go to make room."""
    held.pop(key, None)
    held[key] = value
    return [(old, held.pop(old)) for old in list(held)[:-most]]
