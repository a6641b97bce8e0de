"""The one training loop: shuffling, schedule, evaluation and history, above either engine."""

import math
import time
from dataclasses import replace
from threading import Event

import numpy as np
import torch

from softmax_core.data.dataset import Dataset
from softmax_core.engines.engine import make_engine
from softmax_core.features.extraction import featured
from softmax_core.model import initial_weight
from softmax_core.progress import OnProgress, Progress, Work, finish
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import learning_rates, resolve
from softmax_core.training.problem import Problem
from softmax_core.training.run import Row, Run, Snapshot, Status

SLICE_WORK = 1_200_000_000  # multiply-adds in one call to `advance`: a few hundredths of a second
SNAPSHOT_BUDGET = 100_000  # numbers kept for all of a run's snapshots, if that allows over ten


def train(
    dataset: Dataset,
    config: TrainConfig | None = None,
    *,
    on_progress: OnProgress | None = None,
    stop: Event | None = None,
) -> Run:
    """Train at full speed, to the end or until `stop` is set."""
    return finish(training(dataset, config or TrainConfig(), stop), on_progress)


def training(dataset: Dataset, config: TrainConfig, stop: Event | None = None) -> Work[Run]:
    yield from featured(dataset, resolve(config, dataset).features)
    trainer = Trainer(dataset, config)
    while trainer.status == "running" and not (stop and stop.is_set()):
        trainer.advance()
        yield trainer.progress
    trainer.stop()
    return trainer.result()


class Trainer:
    """A run in progress. However its steps are sliced, the same seed gives the same run."""

    def __init__(
        self, dataset: Dataset, config: TrainConfig, points: int = 0, rows: np.ndarray | None = None
    ) -> None:
        """`points` asks for about that many points on the curve. Each epoch has at least one."""
        self.dataset = dataset
        self.config = config = resolve(config, dataset)
        self.problem = problem = Problem(dataset, config, rows)
        self.train = problem.train

        self.generator = torch.Generator().manual_seed(config.seed)
        outputs, features = len(dataset.classes) or 1, self.train.inputs.shape[1]
        weight = initial_weight(outputs, features, self.generator)
        self.weight = (np.zeros_like(weight) if problem.centred else weight).astype(problem.dtype)
        self.bias = np.zeros(outputs, problem.dtype)
        self.engine = make_engine(self.weight, self.bias, self.train, config)

        self.steps_per_epoch = math.ceil(len(self.train) / config.batch_size)
        self.total_steps = self.steps_per_epoch * config.epochs
        self.points_per_epoch = min(max(points // config.epochs, 1), self.steps_per_epoch)
        step_work = 2 * config.batch_size * weight.size + self.engine.step_overhead
        self.slice_steps = max(1, SLICE_WORK // step_work)
        n_points = self.points_per_epoch * config.epochs
        self.points_per_snapshot = math.ceil(n_points / max(10, SNAPSHOT_BUDGET // weight.size))

        self.status: Status = "running"
        self.steps, self.seconds = 0, 0.0
        self.order = self.train.rows
        self.sums = np.zeros((self.steps_per_epoch, 2))  # this epoch's loss and number right
        self.last_point = 0  # the step within this epoch at which the curve ends
        self.model = self._snapshot()  # the last one with a finite loss
        self.scores = self._point(self.model, 0)
        self.epochs: list[Row] = []
        self.curve, self.snapshots = [self.scores], [self.model]

    @property
    def progress(self) -> Progress:
        return Progress("Training", self.steps / self.total_steps)

    def advance(self, limit: int | None = None) -> None:
        """Take a short slice of steps: no more than `limit`, and not past the next point."""
        began = time.thread_time()  # not the wall clock, which also counts waiting for a core
        start, size = self.steps % self.steps_per_epoch, self.config.batch_size
        if start == 0 and self.config.order == "shuffled":
            shuffle = torch.randperm(len(self.train), generator=self.generator)
            self.order = self.train.rows[shuffle.numpy()]
        point = (len(self.curve) - 1) % self.points_per_epoch + 1
        next_point = self.steps_per_epoch * point // self.points_per_epoch
        end = min(next_point, start + min(limit or self.slice_steps, self.slice_steps))

        steps = np.arange(self.steps, self.steps + end - start)
        rates = learning_rates(self.config, steps, self.total_steps)
        self.sums[start:end] = self.engine.apply(self.order[start * size : end * size], rates)
        # Both engines must overflow alike, and the kernel sums in float64.
        overflowed = np.flatnonzero(~(self.sums[start:end, 0] <= np.finfo(np.float32).max))
        if len(overflowed):
            self.steps += int(overflowed[0])
            self._diverge(start + int(overflowed[0]))
        else:
            self.steps += end - start
            if end == next_point:
                self._record(end)
        self.seconds += time.thread_time() - began

    def stop(self) -> None:
        if self.status == "running":
            self.status = "stopped"

    def result(self) -> Run:
        """The run so far. Asking for it changes nothing about how training goes on."""
        curve, scores, model = list(self.curve), self.scores, self.model
        end = self.steps % self.steps_per_epoch
        if end > self.last_point and self.status != "diverged":
            tip = self._point(now := self._snapshot(), end)
            if _is_finite(tip):
                curve, scores, model = [*curve, tip], tip, now
        snapshots = [*(each for each in self.snapshots if each is not model), model]
        return Run(
            data=self.dataset.name,
            title=self.dataset.title,
            fingerprint=self.dataset.fingerprint,
            preparation=self.dataset.preparation,
            encoder=self.dataset.encoder,
            features=self.problem.features,
            classes=self.dataset.classes,
            config=self.config,
            n_train=len(self.train),
            n_test=len(self.dataset.test),
            status=self.status,
            unstable=self.status != "running" and self._ended_worse(model),
            steps=self.steps,
            total_steps=self.total_steps,
            seconds=self.seconds,
            test_variance=float(np.var(self.dataset.test.targets)) if len(self.dataset.test) else 0,
            epochs=tuple(self.epochs),
            curve=tuple(curve),
            scores=scores,
            snapshots=tuple(map(self.problem.uncentred, snapshots)),
        )

    def _record(self, end: int) -> None:
        """Add a point to the curve and, at the end of an epoch, a row to the history."""
        point = self._point(now := self._snapshot(), end)
        if not _is_finite(point):
            self._diverge(end)
            return
        if len(self.curve) % self.points_per_snapshot == 0:
            self.snapshots.append(now)
        self.curve.append(point)
        self.model, self.scores, self.last_point = now, point, end % self.steps_per_epoch
        if end == self.steps_per_epoch:
            whole = _named("train", self._batch_means(0, end)) if self.problem.running_means else {}
            self.epochs.append({**point, **whole, "epoch": len(self.epochs) + 1})
        if self.engine.converged:
            self.total_steps, self.config = self.steps, replace(self.config, epochs=self.steps)
        if self.steps == self.total_steps:
            cut_off = self.config.is_exact and not self.engine.converged
            self.status = "stopped" if cut_off else "finished"

    def _diverge(self, end: int) -> None:
        """End here. The last finite batches go on the curve, so that it shows the climb."""
        self.status = "diverged"
        if end > self.last_point:
            climb = _named("train", self._batch_means(self.last_point, end))
            self.curve.append({"epoch": self.steps / self.steps_per_epoch, **climb})

    def _snapshot(self) -> Snapshot:
        return Snapshot(self.steps / self.steps_per_epoch, self.weight.copy(), self.bias.copy())

    def _point(self, model: Snapshot, end: int) -> Row:
        """The point on the curve for this model, `end` steps into an epoch."""
        if end and self.problem.running_means:
            train = self._batch_means(self.last_point, end)
        else:
            train = self.problem.probe.score(model.weight, model.bias)
        row = {"epoch": model.epoch, **_named("train", train)}
        for name, samples in self.problem.held_out.items():
            row |= _named(name, samples.score(model.weight, model.bias))
        return row

    def _batch_means(self, start: int, end: int) -> Row:
        """Means over the samples, not over the batches: the last batch may be short."""
        size = self.config.batch_size
        count = min(end * size, len(self.train)) - start * size
        loss, accuracy = (self.sums[start:end].sum(axis=0) / count).tolist()
        return {"loss": loss, "accuracy": accuracy} if self.dataset.classes else {"loss": loss}

    def _ended_worse(self, model: Snapshot) -> bool:
        """By the final model, or by the last whole epoch: a jumpy loss can dip at the very end."""
        ceiling = 1.01 * self.curve[0]["train_loss"]  # the margin is for a run that hardly moves
        final = self.problem.probe.score(model.weight, model.bias)["loss"]
        last_epoch = self.epochs[-1]["train_loss"] if self.epochs else 0
        return self.status == "diverged" or not max(final, last_epoch) <= ceiling


def _named(split: str, scores: Row) -> Row:
    return {f"{split}_{metric}": value for metric, value in scores.items()}


def _is_finite(row: Row) -> bool:
    return all(map(math.isfinite, row.values()))
