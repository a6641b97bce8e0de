"""One visitor's view of a run, which they can pace, pause, step and stop."""

import math
import time
from collections.abc import Callable
from enum import Enum

from softmax_core.progress import Progress, Work
from softmax_core.training.cost import estimated_seconds
from softmax_core.training.run import Run
from softmax_core.training.run_name import RunName
from softmax_ui.server.scheduler import Job
from softmax_ui.server.shared_run import SharedRun

WATCHABLE_SECONDS = 5.0  # how long a paced run lasts, unless it needs longer
# A brief run ends sooner than its start can be drawn, so its start is hidden for a moment.
BRIEF_SECONDS, HIDDEN_SECONDS = 0.05, 0.25
RETRY_SECONDS = 0.02  # while another thread is advancing the same run


class State(Enum):
    PREPARING = "preparing"  # waiting for a turn, compiling, or extracting features
    TRAINING = "training"
    PAUSED = "paused"
    ENDED = "ended"  # `result.status` says how
    FAILED = "failed"  # `error` says why, unless it was cancelled


class LiveRun(Job[Run]):
    """`result` is always the run so far. Commands only set flags, so any thread may give them."""

    def __init__(
        self,
        shared: SharedRun,
        name: RunName,
        on_end: Callable[[Run], None],
        seconds: float = 0.0,
        start: Run | None = None,
        paused: bool = False,
    ) -> None:
        """`seconds` is the pace, 0 for full speed. `start` is a run that this one continues."""
        super().__init__(self._train())
        self.shared, self.name, self.seconds, self.result = shared, name, seconds, start
        self.dataset, self._on_end = shared.dataset, on_end
        self._state, self._private = State.PREPARING, False
        self._paused, self._stopping = paused, False
        self._steps_asked = self._steps_taken = 0
        self._next_due = 0.0
        is_brief = estimated_seconds(self.dataset, name.config) < BRIEF_SECONDS
        self._hidden_until = time.monotonic() + HIDDEN_SECONDS * is_brief
        self.keep = False  # for good, and not just as a recent run
        if shared.ended and (shared.slow or not seconds) and not (name.stopped_at or paused):
            self.result, self._state = shared.run, State.ENDED

    @property
    def state(self) -> State:
        return State.FAILED if self.done and self._state is not State.ENDED else self._state

    @property
    def active(self) -> bool:
        return self.state not in (State.ENDED, State.FAILED) and not self._stopping

    def pause(self) -> None:
        self._paused = True
        self.wake()

    def resume(self) -> None:
        self._paused = False
        self.wake()

    def step(self) -> None:
        """Take one batch, and stay paused."""
        self._steps_asked += 1
        self.pause()

    def stop(self) -> None:
        self._stopping = True
        if self.result is None and self._state is State.PREPARING:  # there is no model to keep
            self.cancel()
        self.wake()

    def set_pace(self, seconds: float) -> None:
        self.seconds = seconds
        self.wake()

    def next_due(self) -> float:
        return self._next_due

    @property
    def _steps(self) -> int:
        return self.result.steps if self.result else 0

    def _train(self) -> Work[Run]:
        if self._state is not State.ENDED:
            yield from self.shared.prepare()
        while self._state is not State.ENDED:
            self._next_due = 0.0
            if self._stopping and self.result and self.result.status == "finished":
                self._show(self.result, State.ENDED)  # it had not got past the run it continues
            elif self._stopping or self.name.stopped_at:
                yield from self._stop_at(self._steps if self._stopping else self.name.stopped_at)
            elif self._steps_taken < self._steps_asked:
                self._steps_taken += 1
                yield from self._pause_at(self._steps + 1)
            elif not self._paused:
                self._play()
            elif self._state is State.PAUSED:
                self._next_due = math.inf  # until a command wakes it
            else:
                yield from self._pause_at(self._steps)
            if self._state is not State.ENDED:
                yield self._progress()
        assert self.result
        if self.result.features:  # the trainer would keep them from being evicted
            self.shared = self.shared.private_copy(-1)
        if self.result.steps:
            self._on_end(self.result)
        return self.result

    def _play(self) -> None:
        """Move on to the next thing to show, and rest for as long as the pace asks."""
        shared, before, began = self.shared, self._steps, time.monotonic()
        assert shared.run
        paced = bool(self.seconds) and not shared.slow
        if (shared.run.steps <= before or not paced) and not shared.ended and not shared.advance():
            self._next_due = began + RETRY_SECONDS
        run = shared.after(before) if paced else shared.run
        worth_drawing = paced or began > self._hidden_until
        if (run.steps > before and worth_drawing) or run.status != "running":
            self._show(run, State.TRAINING)
            rest = self.seconds * (run.steps - before) / run.total_steps
            self._next_due = max(self._next_due, began + rest)

    def _pause_at(self, steps: int) -> Work[None]:
        yield from self._train_privately_to(steps)
        assert self.shared.trainer
        self._show(self.shared.trainer.result(scored=True), State.PAUSED)

    def _stop_at(self, steps: int) -> Work[None]:
        yield from self._train_privately_to(steps)
        assert self.shared.trainer
        self.shared.trainer.stop()
        self._show(self.shared.trainer.result(), State.ENDED)

    def _train_privately_to(self, steps: int) -> Work[None]:
        """The others who share the run must not stop with this visitor."""
        if not self._private:
            # A slow run is watched where it is, so a step or two later is as good, and is at hand.
            at_hand = self.shared.slow and self._state is State.TRAINING
            self.shared = self.shared.private_copy(math.inf if at_hand else steps)
            self._private = True
        yield from self.shared.prepare()
        assert self.shared.trainer
        while self.shared.trainer.steps < steps and not self.shared.ended:
            self.shared.advance(until=steps)
            yield Progress("Training", self.shared.trainer.steps / steps)

    def _show(self, run: Run, state: State) -> None:
        state = state if run.status == "running" else State.ENDED
        changed, self.result, self._state = state is not self._state, run, state
        self.notify(urgent=changed)

    def _progress(self) -> Progress:
        if self._state is State.PREPARING and self.result and self.shared.run:
            return Progress("Catching up", min(self.shared.run.steps / self._steps, 1))
        return Progress("Training", self._steps / self.result.total_steps if self.result else 0)
