"""A run is computed once, however many visitors watch it and however often they come back."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from softmax_core.data.dataset import Dataset
from softmax_core.progress import Work
from softmax_core.settings import TrainConfig
from softmax_core.training.run import Run
from softmax_core.training.run_name import RunName
from softmax_ui.server.memory import Memory

if TYPE_CHECKING:
    from softmax_core.training.trainer import Trainer

FIRST_STEPS = 8  # the first slice is short, to have something to show at once
MAX_UPDATE_GAP = 0.09  # seconds: a slow run shows where it is between its points too
SLOW = 1.5  # seconds of compute: too long to repeat for a visitor who pauses at an earlier step
MAX_FINISHED = 200  # runs held for each owner


class SharedRun:
    """One trainer, which everyone who waits for its run advances. `run` is the run so far."""

    def __init__(
        self, dataset: Dataset, config: TrainConfig, on_end: Callable[[Run], None]
    ) -> None:
        self.dataset, self.config, self._on_end = dataset, config, on_end
        self.run: Run | None = None
        self.trainer: Trainer | None = None
        self._lock = threading.Lock()
        self._published = 0.0

    @property
    def ended(self) -> bool:
        return self.run is not None and self.run.status != "running"

    @property
    def slow(self) -> bool:
        return self.run is not None and self.run.seconds > SLOW

    def prepare(self) -> Work[None]:
        if self.run is not None:
            return
        # Imported here, so that torch loads on a worker's time and not on a page's.
        from softmax_core.features.extraction import featured
        from softmax_core.training.trainer import Trainer

        data = yield from featured(self.dataset, self.config.features)
        with self._lock:
            if self.trainer is None:
                # A point costs a pass over the test set, so a large model gets fewer.
                points = 30 if math.prod(data.train.inputs.shape) > 1_000_000 else 60
                self.trainer = Trainer(self.dataset, self.config, points)
                self._publish()

    def advance(self, until: int | None = None) -> bool:
        """Take one slice of steps, but not past `until`. False if another thread is at it."""
        if not self._lock.acquire(timeout=0.002):
            return False
        try:
            trainer, run = self.trainer, self.run
            if trainer and run and not self.ended:
                first = not trainer.steps
                trainer.advance(until - trainer.steps if until else FIRST_STEPS if first else None)
                new_point = trainer.scores["epoch"] > run.scores["epoch"]
                overdue = time.monotonic() - self._published > MAX_UPDATE_GAP
                ended = trainer.status != "running"
                if first or new_point or overdue or ended or trainer.steps == until:
                    self._publish()
        finally:
            self._lock.release()
        return True

    def after(self, steps: int) -> Run:
        """The run as it stood at its first snapshot past this step, or else as it is now."""
        run = self.run
        assert run
        for n, model in enumerate(run.snapshots[:-1], start=1):
            if (then := round(model.epoch * run.steps_per_epoch)) > steps:
                curve = tuple(row for row in run.curve if row["epoch"] <= model.epoch)
                return replace(
                    run,
                    status="running",
                    unstable=False,
                    train=None,
                    steps=then,
                    seconds=run.seconds * then / run.steps,
                    epochs=run.epochs[: int(model.epoch)],
                    curve=curve,
                    scores=curve[-1],
                    snapshots=run.snapshots[:n],
                )
        return run

    def private_copy(self, steps: float, config: TrainConfig | None = None) -> "SharedRun":
        """For a visitor who goes their own way from this step, perhaps with steered settings.

        If the trainer is already past it, the copy starts afresh, and must be advanced to it.
        """
        copy = SharedRun(self.dataset, config or self.config, self._on_end)
        with self._lock:
            if self.trainer and self.trainer.steps <= steps:
                copy.trainer = self.trainer.fork(config)
                copy._publish()
        return copy

    def _publish(self) -> None:
        assert self.trainer
        self.run, self._published = self.trainer.result(), time.monotonic()
        if self.ended:
            self._on_end(self.run)


class SharedRuns:
    """By what fixes them. Runs with another `owner`, as on a visitor's own data, are kept apart."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._lock = memory, threading.Lock()
        # A trainer holds its data's features, so it lasts only while someone is watching.
        self._training: WeakValueDictionary[Hashable, SharedRun] = WeakValueDictionary()

    def get(self, dataset: Dataset, config: TrainConfig, owner: Hashable = None) -> SharedRun:
        def on_end(run: Run) -> None:
            self._memory.put(owner, RunName(run.config).key(dataset), run, MAX_FINISHED)

        key = RunName(config).key(dataset)
        with self._lock:
            if (shared := self._training.get((owner, key))) is None:
                shared = self._training[owner, key] = SharedRun(dataset, config, on_end)
                shared.run = self._memory.get(owner, key)
        return shared
