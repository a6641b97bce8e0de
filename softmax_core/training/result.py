"""From a trainer's state to a Run, whose figures depend on neither slicing nor curve points."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.engines.cores import stopwatch
from softmax_core.progress import finish
from softmax_core.training.diagnosis import diagnose
from softmax_core.training.problem import Problem
from softmax_core.training.run import Row, Run, Snapshot, headline

if TYPE_CHECKING:
    from softmax_core.training.trainer import Trainer


def is_sound(model: Snapshot, scores: Row) -> bool:
    finite = np.isfinite(model.weight).all() and np.isfinite(model.bias).all()
    return bool(finite) and all(map(math.isfinite, scores.values()))


def make_run(trainer: "Trainer", scored: bool) -> Run:
    working = stopwatch()
    dataset, history, problem = trainer.dataset, trainer.history, trainer.problem
    epoch, status = trainer.steps / trainer.steps_per_epoch, trainer.status
    for model, point in _candidates(trainer):
        scores = point | finish(problem.scoring(model)) if trainer.defers_scores else point
        if scored and (problem.running_means or not model.epoch):
            scores = scores | problem.train_scores(model)
        if is_sound(model, scores):
            break
    if model.epoch < epoch and status != "running":
        status = "diverged"

    curve, unfinished = list(history.curve), None
    if history.batches:  # the run is in the middle of an epoch
        reached = point if model.epoch == epoch else {"epoch": epoch}
        if history.batches > history.charted:  # a diverged run's last batches show the climb
            curve.append(history.running_means(history.charted) | reached)
        whole = problem.running_means or model.epoch < epoch
        unfinished = reached | (history.running_means(0) if whole else {})

    diagnosis = None
    if status != "running":
        diagnosis = diagnose(trainer, status, model, scores["train_loss"])
    snapshots = [*(each for each in history.snapshots if each.epoch < model.epoch), model]
    return Run(
        data=dataset.name,
        title=dataset.title,
        fingerprint=dataset.fingerprint,
        preparation=dataset.preparation,
        encoder=dataset.encoder,
        features=problem.features,
        classes=dataset.classes,
        positive=dataset.positive,
        config=trainer.config,
        n_train=len(trainer.train),
        n_test=len(dataset.test),
        test_variance=problem.test_variance,
        status=status,
        unstable=status == "diverged" or bool(diagnosis and diagnosis.trouble == "unstable"),
        diagnosis=diagnosis,
        steps=trainer.steps,
        total_steps=trainer.total_steps,
        seconds=trainer.seconds + working(),
        epochs=tuple(history.epochs),
        unfinished_epoch=unfinished,
        curve=tuple(curve),
        scores=scores,
        train=headline(scores, "train", problem.train_variance) if scored else None,
        snapshots=tuple(map(problem.uncentred, snapshots)),
    )


def can_defer_scores(trainer: "Trainer") -> bool:
    """Whether `with_curves` will have each epoch's snapshot, and no features to extract."""
    all_kept = trainer.config.epochs < trainer.history.max_snapshots
    return all_kept and trainer.problem.running_means and not trainer.problem.features


def with_curves(run: Run, dataset: Dataset) -> Run:
    """The run with any scores that its training deferred, worked out from its snapshots."""
    if all(row.keys() == run.scores.keys() for row in run.epochs):
        return run
    problem = Problem(dataset, run.config, None)
    scored = {model.epoch: finish(problem.scoring(model)) for model in run.snapshots}

    def filled(rows: tuple[Row, ...]) -> tuple[Row, ...]:
        whole = (row | scored.get(row["epoch"], {}) | row for row in rows)
        return tuple(row for row in whole if all(map(math.isfinite, row.values())))

    epochs = tuple(row for row in filled(run.epochs) if row.keys() == run.scores.keys())
    return replace(run, epochs=epochs, curve=filled(run.curve))


def _candidates(trainer: "Trainer") -> Iterator[tuple[Snapshot, Row]]:
    """The run's model is the first of these that can be scored."""
    if trainer.status != "diverged":
        yield trainer.now()
    yield trainer.history.after_epoch
    yield trainer.history.untrained
