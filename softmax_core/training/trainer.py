"""The one training loop: shuffling, the schedule and the points of the curve, above any engine."""

import copy
import math
import time
import warnings
from dataclasses import replace
from threading import Event
from typing import Self

import numpy as np
import torch

from softmax_core.data.dataset import Dataset
from softmax_core.data.folds import groups_of
from softmax_core.engines.cores import one_thread, stopwatch
from softmax_core.engines.engine import Engine, Solver, maker
from softmax_core.engines.samples import Pausing
from softmax_core.errors import LabError
from softmax_core.features.extraction import featured
from softmax_core.model import initial_weight
from softmax_core.progress import OnProgress, Progress, Work, finish
from softmax_core.settings import DEFAULTS, TrainConfig
from softmax_core.training.history import History
from softmax_core.training.plan import resolve
from softmax_core.training.problem import Problem
from softmax_core.training.result import can_defer_scores, is_sound, make_run
from softmax_core.training.run import Run, Snapshot, Status, TrainingWarning
from softmax_core.training.steering import learning_rates, past, phases

SLICE_WORK = 1_200_000_000  # multiply-adds in one call to `advance`: a few hundredths of a second
SLICE_SECONDS = 0.03  # the same for a solver, whose steps can pause


def train(
    dataset: Dataset,
    config: TrainConfig | None = None,
    *,
    on_progress: OnProgress | None = None,
    stop: Event | None = None,
) -> Run:
    """Train at full speed, to the end or until `stop` is set."""
    run = finish(training(dataset, config or TrainConfig(), stop), on_progress)
    if run.unstable:
        warnings.warn(run.warning, TrainingWarning, stacklevel=2)
    return run


def training(
    dataset: Dataset, config: TrainConfig, stop: Event | None = None, curves: bool = True
) -> Work[Run]:
    """Without `curves` it may score only its final model on the held-out splits, to save time.

    Such a run must go through `with_curves` before it is charted or saved.
    """
    held = yield from featured(dataset, resolve(config, dataset).features)
    trainer = Trainer(dataset, config)
    trainer.defers_scores = not curves and can_defer_scores(trainer)
    del held  # it kept the features in their cache until the trainer had them
    while trainer.status == "running" and not (stop and stop.is_set()):
        trainer.advance()
        yield trainer.progress
    trainer.stop()
    return trainer.result()


class Trainer:
    """A run in progress. However its steps are sliced, the same seed gives the same run."""

    defers_scores = False  # the curve's points lack the scores on the held-out splits

    @one_thread()
    def __init__(
        self, dataset: Dataset, config: TrainConfig, points: int = 0, rows: np.ndarray | None = None
    ) -> None:
        """`points` asks for about that many points on the curve. Each epoch has at least one."""
        self.dataset, self.points = dataset, points
        self.config = config = resolve(config, dataset)
        self.problem = problem = Problem(dataset, config, rows)
        self.train = problem.train
        self.steps_per_epoch = math.ceil(len(self.train) / config.batch_size)
        self.status: Status = "running"
        self.steps, self.seconds, self.order = 0, 0.0, self.train.rows
        self._solving: Pausing[None] | None = None
        self._result: Run | None = None

        self.generator = torch.Generator().manual_seed(config.seed)
        outputs, features = len(dataset.classes) or 1, self.train.inputs.shape[1]
        weight = initial_weight(outputs, features, config.init_std, self.generator)
        weight = weight.astype(problem.dtype)
        if config.is_exact or (problem.centred and config.init_std == DEFAULTS["init_std"]):
            weight[:] = 0
        model = Snapshot(0.0, weight, np.zeros(outputs, problem.dtype))
        point = finish(problem.scoring(model, problem.probe))
        self.history = History(len(self.train), config.batch_size, model, point)
        if config.is_exact:
            self.solver: Solver = maker(config)(outputs, self.train, config.weight_decay)
        else:
            self.engine: Engine = maker(config)(weight, model.bias, self.train, config)
            step_work = 2 * config.batch_size * weight.size + self.engine.step_overhead
            self.slice_steps = max(1, SLICE_WORK // step_work)

    @one_thread()
    def advance(self, limit: int | None = None) -> None:
        """Work for a moment: at most `limit` steps, and not past the next point on the curve.

        One step of an exact solver can take many calls.
        """
        working = stopwatch()
        if self.config.is_exact:
            self._solve()
        else:
            self._descend(min(limit or self.slice_steps, self.slice_steps))
        self.seconds += working()

    def _descend(self, limit: int) -> None:
        start, size = self.steps % self.steps_per_epoch, self.config.batch_size
        if start == 0 and self.config.order == "shuffled":
            shuffle = torch.randperm(len(self.train), generator=self.generator)
            self.order = self.train.rows[shuffle.numpy()]
        phase = next(each for each in phases(self.config) if each.until > self.steps)
        next_point = self._next_point(start, phase.epochs)
        count = min(limit, next_point - start, phase.until - self.steps)

        steps = np.arange(self.steps, self.steps + count)
        rates = learning_rates(self.config.schedule, phase, steps, self.steps_per_epoch)
        sums = self.engine.apply(self.order[start * size : (start + count) * size], rates)
        finite = self.history.add_batches(sums)
        self.steps += finite
        if finite < count:
            self.status = "diverged"
        elif start + count == next_point:
            self._record()

    def _next_point(self, start: int, epochs: int) -> int:
        """The step within this epoch, after `start`, at which the curve gets its next point."""
        per_epoch = min(max(self.points // epochs, 1), self.steps_per_epoch)
        point = -(-(start + 1) * per_epoch // self.steps_per_epoch)
        return self.steps_per_epoch * point // per_epoch

    def _record(self) -> None:
        """Add a point to the curve and, at the end of an epoch, a row to the history."""
        history, ends_epoch = self.history, self.steps % self.steps_per_epoch == 0
        model, point = self.now()
        if not is_sound(model, point):
            if ends_epoch:  # only there, so that the number of points cannot change the run
                self.status = "diverged"
            return
        history.add_point(model, point)
        if ends_epoch:
            history.end_epoch(history.running_means(0) if self.problem.running_means else {})
        if self.steps == self.total_steps:
            self.status = "finished"

    def _solve(self) -> None:
        self._solving = self._solving or self._solver_step()
        deadline = time.monotonic() + SLICE_SECONDS
        for _ in self._solving:
            if time.monotonic() > deadline:
                return
        self._solving = None

    def _solver_step(self) -> Pausing[None]:
        """It changes nothing before its last pause, so it can be dropped and begun again."""
        config, solver = self.config, self.solver
        before = np.column_stack(self.history.latest[0][1:])
        if config.choose_penalty and not self.steps:
            from softmax_core.engines.exact.penalty import choose_penalty  # it loads SciPy

            groups = groups_of(self.dataset)
            weight_decay, before = yield from choose_penalty(self.train, len(before), groups)
            config = replace(config, weight_decay=weight_decay)
            solver = maker(config)(len(before), self.train, weight_decay)
        after, converged = yield from solver.step(before)
        model = Snapshot(self.steps + 1.0, after[:, :-1].copy(), after[:, -1].copy())
        point = yield from self.problem.scoring(model, self.train)
        self.config, self.solver = config, solver
        self.steps += self.history.add_batches(np.zeros((1, 2)))
        self.history.add_point(model, point)
        self.history.end_epoch({})
        if converged or self.steps == self.total_steps or np.array_equal(before, after):
            self.status = "finished" if converged else "stopped"
            self.config = replace(self.config, epochs=self.steps)

    def now(self) -> tuple[Snapshot, dict[str, float]]:
        """The model at this step, and its point on the curve."""
        history = self.history
        if history.batches == history.charted:
            return history.latest
        model = Snapshot(self.steps / self.steps_per_epoch, *self.engine.parameters())
        if not self.problem.running_means:
            return model, finish(self.problem.scoring(model, self.train))
        means = history.running_means(history.charted)
        held_out = {} if self.defers_scores else finish(self.problem.scoring(model))
        return model, {"epoch": model.epoch, **means, **held_out}

    def stop(self) -> None:
        if self.status == "running":
            self.status, self._solving = "stopped", None

    def fork(self, config: TrainConfig | None = None) -> Self:
        """An independent copy at this step. With a `steered` config, it goes on by that."""
        twin = copy.copy(self)
        twin.history, twin._solving = self.history.fork(), None
        twin.generator = torch.Generator().set_state(self.generator.get_state())
        if not self.config.is_exact:
            twin.engine = self.engine.fork()
        if config and not self.config.is_exact:
            twin.config = config = resolve(config, self.dataset)
            steering = {name: getattr(config, name) for name in ("lr", "epochs", "earlier")}
            same_past = past(config, self.steps) == past(self.config, self.steps)
            if not same_past or replace(self.config, **steering) != config:
                raise LabError("Only the learning rate and epochs of the steps to come can change.")
            if self.status != "diverged":
                twin.status = "running" if self.steps < twin.total_steps else "finished"
            twin._result = None
        return twin

    @one_thread()
    def result(self, scored: bool = False) -> Run:
        """The run so far. Asking for it changes nothing about how training goes on.

        If it has ended, or is `scored`, its model is scored on the whole training set.
        """
        if self.status == "running":
            return make_run(self, scored)
        self._result = self._result or make_run(self, scored=True)
        return self._result

    @property
    def total_steps(self) -> int:
        return self.steps_per_epoch * self.config.epochs

    @property
    def progress(self) -> Progress:
        return Progress("Training", self.steps / self.total_steps)

    @property
    def scores(self) -> dict[str, float]:
        """The latest point on the curve."""
        return self.history.curve[-1]
