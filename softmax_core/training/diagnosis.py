"""What went wrong with a run that has ended, worked out from that run."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from softmax_core.data.builtin.mnist import TITLES
from softmax_core.data.builtin.synthetic import is_synthetic
from softmax_core.engines.samples import Samples
from softmax_core.progress import finish
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import resolve
from softmax_core.training.run import Diagnosis, Snapshot, Status
from softmax_core.training.steering import past

if TYPE_CHECKING:
    from softmax_core.training.trainer import Trainer

# As multiples of the untrained model's loss:
WORSE = 1.01  # the margin is for a run that hardly moves
FLAT = 0.85, 1.2  # where there is nothing to learn, the noise of the batches stays within these
BLOWN_UP = 100  # neither the first steps nor the order of the samples explain this much
FIRST_STEPS = 100  # a run that ends well can overshoot for about this long

WORTH_SAYING = 0.05  # the share by which one Newton step must lower the loss, and at least
NEGLIGIBLE = 0.005  # this share of the untrained model's loss
CHECK_WORK = 20_000_000  # multiply-adds in one of that step's passes


def diagnose(trainer: "Trainer", status: Status, model: Snapshot, loss: float) -> Diagnosis | None:
    """`loss` is the model's, on the whole training set."""
    config, history = trainer.config, trainer.history
    if config.is_exact or (not trainer.steps and status != "diverged"):
        return None
    if status == "diverged":
        return Diagnosis("unstable", loss, _safe_rate(trainer))
    start, losses = history.curve[0]["train_loss"], [row["train_loss"] for row in history.epochs]
    # A jumpy loss can dip at the very end. But the first epoch's mean includes the start.
    worst = max(loss, losses[-1]) if len(losses) > 1 else loss
    if worst <= WORSE * start:
        return _not_converged(trainer, model, start) if status == "finished" else None
    if all(FLAT[0] * start <= each <= FLAT[1] * start for each in (loss, *losses)):
        return None
    if worst < BLOWN_UP * start:
        on_batches = history.epoch_loss if losses else history.running_means(0)["train_loss"]
        if config.order != "shuffled" and on_batches < start and trainer.steps_per_epoch > 1:
            return Diagnosis("order", worst)
        if status == "stopped" and trainer.steps < FIRST_STEPS:
            return Diagnosis("early", worst)
    return Diagnosis("unstable", worst, _safe_rate(trainer))


def _safe_rate(trainer: "Trainer") -> float:
    """A round learning rate, well below the run's, at which steps on this data do not overshoot."""
    config, train = trainer.config, trainer.train
    x = train.floats(train.rows[:: math.ceil(len(train) * train.inputs.shape[1] / 2_000_000)])
    if "momentum" in config.ignored:  # an adaptive optimizer moves each weight by about lr a step
        safe = 0.1 / (np.abs(x).sum(axis=1).mean() + 1)
    else:  # the loss curves by at most 2 |x|² for squared error, and |x|² / 2 for cross-entropy
        squares = np.square(x).sum(axis=1) + 1
        in_a_batch = squares.mean() + squares.max() / config.batch_size
        curvature = in_a_batch * (0.5 if trainer.dataset.classes else 2) + config.weight_decay
        safe = (1 - config.momentum) / curvature
    rate = min(safe, max(phase.lr for phase in past(config, trainer.steps + 1)) / 10)
    power = math.floor(math.log10(rate) + 1e-9)
    return float(f"{max(m for m in (1, 2, 3, 5, 7) if m <= rate / 10**power + 1e-6)}e{power}")


def _not_converged(trainer: "Trainer", model: Snapshot, start: float) -> Diagnosis | None:
    """Whoever trains on their own data with the settings that we chose expects the best fit."""
    config, dataset = trainer.config, trainer.dataset
    if dataset.name in TITLES or is_synthetic(dataset.name) or dataset.name.startswith("points-"):
        return None
    chosen = {
        name: getattr(config, name)
        for name in ("features", "optimizer", "seed", "engine", "balance")
    }
    if config != resolve(replace(TrainConfig(), **chosen), dataset):
        return None
    before, after = _newton_step_gain(trainer.train, model, config.weight_decay)
    if before - after > max(WORTH_SAYING * before, NEGLIGIBLE * start):
        return Diagnosis("not converged", before, lower_loss=after)
    return None


@np.errstate(all="ignore")
def _newton_step_gain(train: Samples, model: Snapshot, weight_decay: float) -> tuple[float, float]:
    """The loss with its penalty, before and after one Newton step.

    On large data, the step is found on some rows and judged on others, which it cannot overfit.
    """
    from softmax_core.engines.exact.newton import Newton  # it loads SciPy
    from softmax_core.engines.exact.objective import Objective

    outputs, features = model.weight.shape
    stride = math.ceil(len(train) * (features + 20) * (outputs + 2) / CHECK_WORK)
    found_on, judged_on = (
        train.only(train.rows[::stride]),
        train.only(train.rows[stride // 2 :: stride]),
    )
    here = np.column_stack([model.weight, model.bias]).astype(np.float64)
    if outputs > 1:  # Newton's steps keep the classes' mean, which only the penalty sees, at 0
        here -= here.mean(axis=0)
    width = int(min(300, (1e8 / outputs) ** (1 / 3)))
    there, _ = finish(Newton(found_on, outputs, weight_decay, width).step(here))
    objective = Objective(judged_on, outputs, weight_decay)
    return finish(objective.at(here)).value, finish(objective.at(there)).value
