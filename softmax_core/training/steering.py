"""A run whose learning rate or length was changed on the way, as a list of phases.

`config.lr` and `config.epochs` are those of the last phase. `config.earlier` holds the others.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from softmax_core.settings import Phase, TrainConfig, earlier_text, parse_earlier

FOREVER = 2**62


def phases(config: TrainConfig) -> list[Phase]:
    """In order. The last one lasts until FOREVER."""
    return [*parse_earlier(config.earlier), Phase(FOREVER, config.lr, config.epochs)]


def changes(config: TrainConfig) -> list[tuple[Phase, Phase]]:
    """The phases before and after each change, which came at step `before.until`."""
    return list(pairwise(phases(config)))


def past(config: TrainConfig, step: int) -> list[Phase]:
    """The phases of the steps before this one."""
    begun = phases(config)[:1] if step else []
    begun += [after for before, after in changes(config) if before.until < step]
    return [phase._replace(until=min(phase.until, step)) for phase in begun]


def steered(
    config: TrainConfig, at_step: int, lr: float | None = None, epochs: int | None = None
) -> TrainConfig:
    """The same resolved settings up to this step, then a new learning rate or number of epochs."""
    new = replace(config, lr=config.lr if lr is None else lr)
    new = replace(new, epochs=config.epochs if epochs is None else epochs)
    earlier = past(config, at_step)
    if earlier and (earlier[-1].lr, earlier[-1].epochs) == (new.lr, new.epochs):
        earlier.pop()  # nothing changes here
    return replace(new, earlier=earlier_text(earlier))


def learning_rates(schedule: str, phase: Phase, steps: np.ndarray, per_epoch: int) -> np.ndarray:
    """The rates that a run with only this phase's settings would have at these steps."""
    if schedule == "cosine":
        return phase.lr * (1 + np.cos(np.pi * steps / (phase.epochs * per_epoch))) / 2
    return np.full(len(steps), phase.lr)
