"""Everything that is one visitor's. It outlives pages, reloads and dropped connections."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from softmax_core.data.dataset import Dataset
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.progress import Progress, Work
from softmax_core.settings import TrainConfig
from softmax_core.storage.uploads import Upload, UploadStore, dataset_bytes, is_upload
from softmax_core.training.run import Run
from softmax_core.training.run_name import RunName
from softmax_core.training.sweep import Sweep
from softmax_ui.server.disk import Disk
from softmax_ui.server.live_run import LiveRun, State
from softmax_ui.server.live_sweep import LiveSweep
from softmax_ui.server.memory import Memory
from softmax_ui.server.run_history import RunHistory
from softmax_ui.server.scheduler import Job, Scheduler
from softmax_ui.server.shared_run import SharedRun, SharedRuns
from softmax_ui.server.store_cache import StoreCache
from softmax_ui.server.tab import Tab

T = TypeVar("T")

# How many of each are held in memory. Past that, the oldest goes.
MAX_LIVE, MAX_RESULTS, MAX_OPEN_DATASETS = 6, 16, 2


class Resources(NamedTuple):
    """What all the workspaces of a server share."""

    scheduler: Scheduler
    memory: Memory
    runs: SharedRuns


class Workspace:
    def __init__(
        self,
        resources: Resources,
        folder: Path,
        limits: Limits = DEFAULT_LIMITS,
        disk: Disk | None = None,
    ) -> None:
        """With no `disk` budget, this is the owner's, who is never refused disk or memory."""
        self._scheduler, self._memory, self._shared_runs = resources
        self._folder, self._disk, self.limits = folder, disk, limits
        self._lock = threading.RLock()  # two tabs may act at once
        self.runs = RunHistory(folder, self._memory, self._require_disk)
        self._uploads = UploadStore(folder)
        self._datasets = StoreCache[Dataset](self._memory, MAX_OPEN_DATASETS)
        self._live: list[LiveRun] = []  # oldest first
        self._jobs: dict[Hashable, Job] = {}  # under way; their results move to the memory budget
        self.sweeps: dict[str, LiveSweep] = {}

    def train(
        self,
        dataset: Dataset,
        name: RunName,
        seconds: float = 0.0,
        *,
        keep: bool = False,
        paused: bool = False,
        after: tuple[Run, LiveRun | None] | None = None,
    ) -> LiveRun:
        """Asking twice starts it once. `after` is the run that it takes over from, if any."""

        def on_end(run: Run) -> None:
            if dataset.preparation:  # no other page could open the lesson's toy points
                self.runs.add(run, live.keep)

        with self._lock:
            if under_way := self.active_run(dataset, name):
                under_way.keep |= keep
                return under_way
            start, old = after or (None, None)
            if start and old:
                shared = old.shared.private_copy(start.steps, name.config)
                if old.active:
                    old.cancel()
            else:
                shared = self._shared(dataset, name.config)
            live = LiveRun(shared, name, on_end, seconds, start, paused)
            live.keep = keep
            self._live = [*(each for each in self._live if not each.done), live]
            for oldest in self._live[:-MAX_LIVE]:
                oldest.stop()
            self._scheduler.submit(live, owner=self)
            return live

    def active_run(self, dataset: Dataset, name: RunName | None = None) -> LiveRun | None:
        """The one of this name, or else the newest on this data set."""
        for live in reversed(self._live):
            named = name is None or live.name.key(dataset) == name.key(dataset)
            if live.active and live.dataset.name == dataset.name and named:
                return live
        return None

    def leave(self, live: LiveRun, tab: Tab) -> None:
        """The tab has moved on. Unless another is watching, the run ends where it is."""
        live.watch(tab, False)
        if live.active and not any(other.listener for other in live.watchers):
            worth_keeping = live.seconds or live.shared.slow or live.state is State.PAUSED
            live.stop() if worth_keeping else live.cancel()

    def prefetch(
        self, dataset: Dataset, configs: Sequence[TrainConfig], wanted: Callable[[], bool]
    ) -> Job[None]:
        """Compute runs while the server is idle. They join no history until they are asked for."""

        def work() -> Work[None]:
            for config in configs:
                shared = self._shared(dataset, config)
                yield from shared.prepare()
                while wanted() and not shared.ended:
                    shared.advance()
                    yield Progress("Training", 0)

        self._scheduler.submit(job := Job(work(), idle_only=True), owner=self)
        return job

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

        def then_remember(work: Work[T]) -> Work[T]:
            result = yield from work
            with self._lock:
                if key in self._jobs:  # where a refusal stays, for the page to show
                    self._memory.put((self, "results"), key, result, MAX_RESULTS)
                    self._require_memory((self, "results"), key)
                    del self._jobs[key]
            return result

        with self._lock:
            if (result := self._memory.get((self, "results"), key)) is not None:
                return Job.finished(result)
            if key not in self._jobs:
                self._jobs[key] = Job(then_remember(make_work()))
                self._scheduler.submit(self._jobs[key], owner=self)
                for oldest in list(self._jobs)[:-MAX_RESULTS]:
                    self.forget(oldest)
            return self._jobs[key]

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._memory.drop((self, "results"), key)
            if job := self._jobs.pop(key, None):
                job.cancel()

    def save_error(self, key: str) -> str:
        """Why the run with this id, or the data set with this name, is not on disk."""
        return self.runs.cache.error(key) or self._datasets.error(key)

    def add_dataset(self, dataset: Dataset) -> None:
        write = partial(self._uploads.save, dataset, self._require_disk)
        self._datasets.save(dataset.name, dataset, write)

    def uploads(self) -> list[Upload]:
        unsaved = {dataset.name: Upload.of(dataset) for dataset in self._datasets.unsaved()}
        return list((unsaved | {each.name: each for each in self._uploads.entries()}).values())

    def upload(self, name: str) -> Dataset:
        def load(name: str) -> Dataset:
            self._datasets.hold(name, dataset := self._uploads.load(name))
            self._require_memory(self._datasets, name)
            return dataset

        return self._datasets.get(name, load)

    def upload_bytes(self, name: str) -> bytes:
        """As it is stored, or would be if the disk had taken it."""
        is_stored = name in self._uploads
        return self._uploads.content(name) if is_stored else dataset_bytes(self.upload(name))

    def delete_dataset(self, name: str) -> None:
        """Its runs stay: they hold no samples, and still predict."""
        self._uploads.delete(name)
        self._datasets.drop(name)
        self._stop_work(lambda dataset: dataset.name == name)

    def close(self) -> list[LiveRun]:
        """Stop all work. Returns the runs, which save themselves as they end."""
        self._stop_work(lambda _: True)
        for shelf in (self._datasets, self.runs.cache):
            self._memory.clear(shelf)
        return self._live

    def _stop_work(self, on: Callable[[Dataset], bool]) -> None:
        with self._lock:
            for live in (live for live in self._live if on(live.dataset)):
                live.stop()
            for slot in [slot for slot, each in self.sweeps.items() if on(each.sweep.dataset)]:
                self.sweeps.pop(slot).cancel()
            for key in list(self._jobs):
                self.forget(key)
            for shelf in (self, (self, "results")):
                self._memory.clear(shelf)

    def _shared(self, dataset: Dataset, config: TrainConfig) -> SharedRun:
        return self._shared_runs.get(dataset, config, self if is_upload(dataset.name) else None)

    def _require_disk(self, size: int) -> None:
        if self._disk:
            self._disk.require_room(self._folder, size)

    def _require_memory(self, shelf: Hashable, key: Hashable) -> None:
        if self._disk:
            self._memory.require_room(shelf, key)
