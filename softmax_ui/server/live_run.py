"""A run that can be watched, paced, paused, stepped and stopped while it trains."""

import math
import time
from collections.abc import Callable

from softmax_core.data.dataset import Dataset
from softmax_core.progress import Work
from softmax_core.settings import TrainConfig
from softmax_core.training.run import Run
from softmax_ui.server.scheduler import Job

WATCHABLE_SECONDS = 5.0  # how long a paced run lasts, unless it needs longer
FIRST_STEPS = 8
PAUSE_FOR_PAGE = 0.03  # seconds after those steps, so that a core is free to show them
QUICK_RUN = 0.65  # seconds: in a run this short, drawing the middle would only delay the end
MAX_START_TIME = 0.3  # seconds, when nothing is left to prepare
MAX_UPDATE_GAP = 0.09  # seconds: a slow run shows where it is between points too


class LiveRun(Job[Run]):
    """`result` is always the run so far. Commands only set flags, so any thread may give them."""

    def __init__(
        self,
        dataset: Dataset,
        config: TrainConfig,
        seconds: float = 0.0,
        on_end: Callable[[Run], None] | None = None,
    ) -> None:
        super().__init__(self._train())
        self.dataset, self.config = dataset, config
        self.seconds = seconds  # the pace: 0 is full speed
        self.on_end = on_end
        self.large = dataset.train.inputs.size > 1_000_000 or config.features != "pixels"
        self.previous: Run | None = None  # the run that this one replaced
        self.paused = False
        self._stopping = False
        self._steps_asked = self._steps_given = 0
        self._resting = False  # paused, with everything shown
        self._next_due, self._first_turn = 0.0, math.inf

    @property
    def active(self) -> bool:
        """Running or paused, and not about to end."""
        return not self.done and not self._stopping

    @property
    def busy(self) -> bool:
        """Whether `result` is still going to change without another command."""
        at_rest = self._resting and self.paused and self._steps_asked == self._steps_given
        return not self.done and (self._stopping or not at_rest)

    @property
    def preparing(self) -> bool:
        """Held up by first-time work: loading torch, compiling, or extracting features."""
        return self.result is None and time.monotonic() - self._first_turn > MAX_START_TIME

    def pause(self) -> None:
        self.paused = True
        self.wake()

    def resume(self) -> None:
        self.paused = False
        self.wake()

    def step(self) -> None:
        """Take one batch, and stay paused."""
        self._steps_asked += 1
        self.pause()

    def stop(self) -> None:
        self._stopping = True
        if self.result is None:  # still extracting features, so there is no model to keep
            self.cancel()
        self.wake()

    def set_pace(self, seconds: float) -> None:
        self.seconds = seconds
        self.wake()

    def settle(self, timeout: float) -> None:
        """Give a command a moment to take effect."""
        assert self.scheduler
        self.scheduler.wait_for(lambda: not self.busy, timeout)

    def await_news(self, timeout: float) -> None:
        """Wait for a command to take effect or, in a run worth watching, for its first steps."""

        def ready() -> bool:
            watched = (self.large or self.seconds) and self.active and not self.paused
            return not self.busy or bool(watched and self.result and self.result.steps)

        assert self.scheduler
        self.scheduler.wait_for(ready, timeout)

    def await_end(self, within: float) -> None:
        """Wait for the end if it looks that near: better than showing a state that is stale."""
        fraction, elapsed = self.progress.fraction, time.monotonic() - self._first_turn
        within = max(within, QUICK_RUN - elapsed)
        if self.result and elapsed * (1 - fraction) < within * fraction:
            self.settle(within)

    def next_due(self) -> float:
        return self._next_due

    def _train(self) -> Work[Run]:
        self._first_turn = time.monotonic()
        # Imported here, so that torch loads on a worker's time and not on the page's.
        from softmax_core.features.extraction import featured
        from softmax_core.training.trainer import Trainer

        yield from featured(self.dataset, self.config.features)
        # A point costs a pass over the test set. A paced run can spare one for every redraw.
        points = (50 if self.large else 200) if self.seconds else (20 if self.large else 60)
        trainer = Trainer(self.dataset, self.config, points)
        self.result = run = trainer.result()
        shown_at = due = time.monotonic()
        while trainer.status == "running" and not self._stopping:
            before, paused, owed = trainer.steps, self.paused, self._steps_asked > self._steps_given
            self._resting = False
            if owed or not paused:
                # The first slice is short too, to have something to show at once.
                trainer.advance(1 if owed else None if before else FIRST_STEPS)
            now = time.monotonic()
            news = trainer.scores["epoch"] > run.scores["epoch"] or now - shown_at > MAX_UPDATE_GAP
            if (
                trainer.steps > run.steps
                and trainer.status == "running"
                and (news or paused or not before)
            ):
                self.result = run = trainer.result()
                shown_at = now
            self._steps_given += owed
            self._resting = paused and not owed
            # Time lost to a pause or a busy machine is not made up in a rush.
            share = (trainer.steps - before) / trainer.total_steps
            due = max(due + self.seconds * share, now) if self.seconds and not paused else now
            if self.large and not before and not paused:
                due += PAUSE_FOR_PAGE
            self._next_due = math.inf if self._resting else due
            if trainer.status == "running":
                yield trainer.progress
        trainer.stop()
        run = trainer.result()
        if self.on_end and run.steps:
            self.on_end(run)
        return run
