"""Background work: a few threads take turns at every job, one short slice at a time.

Short slices keep every job moving, let any of them be cancelled at once, and let Ctrl-C through.
"""

import itertools
import logging
import math
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar, cast
from weakref import WeakSet

from softmax_core.engines.cores import CORES, Worker
from softmax_core.errors import LabError
from softmax_core.progress import Progress, Work
from softmax_ui.server.tab import Tab

T = TypeVar("T")


class Job(Generic[T]):
    """Work, with its progress and outcome where other threads can read them."""

    def __init__(self, work: Work[T], idle_only: bool = False) -> None:
        """An `idle_only` job gets a turn only when no other job wants one."""
        self._work, self.idle_only = work, idle_only
        self._watchers: WeakSet[Tab] = WeakSet()
        self._watchers_lock = threading.Lock()
        self._cancelled = False
        self.progress = Progress("Getting ready", 0.0)
        self.result: T | None = None
        self.error = ""
        self.done = False
        self.due = 0.0  # no slice runs before this time
        self.scheduler: Scheduler | None = None

    @classmethod
    def finished(cls, result: T) -> "Job[T]":
        job = cls(cast("Work[T]", None))
        job.result, job.done = result, True
        return job

    @property
    def watchers(self) -> list[Tab]:
        with self._watchers_lock:
            return list(self._watchers)

    def watch(self, tab: Tab, watching: bool = True) -> None:
        """A tab that watches is notified of the job's progress."""
        with self._watchers_lock:
            (self._watchers.add if watching else self._watchers.discard)(tab)

    def notify(self, urgent: bool) -> None:
        for tab in self.watchers:
            tab.notify(urgent)

    def cancel(self) -> None:
        self._cancelled = True
        self.wake()

    def wake(self) -> None:
        if self.scheduler:
            self.scheduler.wake(self)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the end, or until the time is up. True if the job is done."""
        return self.scheduler.wait_for(lambda: self.done, timeout) if self.scheduler else self.done

    def take_turn(self) -> float:
        """Do one slice, and say when the next is due."""
        try:
            if not self._cancelled:
                before, self.progress = self.progress, next(self._work)
                if self.progress != before:
                    self.notify(urgent=False)
                return self.next_due()
            self._work.close()
        except StopIteration as end:
            self.result = end.value
        except LabError as error:
            self.error = str(error)
        except Exception as error:  # a fault in one job must not take the thread with it
            logging.getLogger(__name__).exception("A background job failed")
            self.error = f"The work failed unexpectedly ({type(error).__name__}: {error})."
        self.done = True
        self.notify(urgent=True)
        return math.inf

    def next_due(self) -> float:
        return 0.0


class Scheduler:
    def __init__(self, threads: int = CORES + 1) -> None:
        """No owner gets the last thread, so a slice that cannot be short never stalls the rest."""
        self._max_each = max(1, threads - 1)
        self._running: Counter[object] = Counter()
        self._changed = threading.Condition()
        self._waiting: dict[Job, object] = {}  # each job and its owner, longest waiting first
        self._woken: set[Job] = set()
        self._last_turn: dict[object, int] = {}
        self._turns = itertools.count()
        self._closed = False
        self._threads = [Worker(target=self._serve, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job, owner: object = None) -> None:
        with self._changed:
            job.scheduler = self
            self._waiting[job] = owner
            self._changed.notify_all()

    def wake(self, job: Job) -> None:
        with self._changed:
            if not job.done:
                job.due = 0.0
                self._woken.add(job)  # in case it is in mid-slice, and about to go to sleep
                self._changed.notify_all()

    def wait_for(self, condition: Callable[[], object], timeout: float | None) -> bool:
        """Wait until the condition holds. It is checked after every slice."""
        with self._changed:
            return bool(self._changed.wait_for(condition, timeout))

    def close(self, timeout: float = 1.0) -> None:
        """Let the slices in hand end, and start no more."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def lower_priority(self) -> None:
        """Let the workers give way to other threads, on Linux: elsewhere it is per process.

        Only a little, or any other busy program on the machine would starve them.
        """
        if sys.platform == "linux":
            for thread in self._threads:
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, thread.native_id or 0, 5)

    def _serve(self) -> None:
        while self._serve_one():
            pass

    def _serve_one(self) -> bool:
        with self._changed:
            job = self._next_job()
            if job is None:
                return False
            owner = self._waiting.pop(job)
            self._woken.discard(job)
            self._last_turn[owner] = next(self._turns)
            self._running[owner] += 1
        due = job.take_turn()
        with self._changed:
            self._running -= Counter([owner])
            job.due = 0.0 if job in self._woken else due
            self._woken.discard(job)
            if not job.done:
                self._waiting[job] = owner
            elif owner not in self._waiting.values():
                self._last_turn.pop(owner, None)
            self._changed.notify_all()
        return True

    def _next_job(self) -> Job | None:
        """Owners take turns, so one with many jobs gets no more time than one with a single job."""
        while not self._closed:
            now = time.monotonic()
            free = [
                j for j, owner in self._waiting.items() if self._running[owner] < self._max_each
            ]
            ready = [job for job in free if job.due <= now]
            if asked_for := [job for job in ready if not job.idle_only]:
                return min(asked_for, key=lambda job: self._last_turn.get(self._waiting[job], -1))
            if ready and not self._running:
                return ready[0]
            soonest = min((job.due for job in free if job.due > now), default=math.inf)
            self._changed.wait(None if soonest == math.inf else soonest - now)
        return None
