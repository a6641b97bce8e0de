"""One step of training: the maths of `from_scratch.py`, on LANES numbers at a time.

The bias is the weight of one more feature, which is always 1. For a batch of B rows x:

    outputs  = w x
    errors   = softmax(outputs) − onehot(y) for cross-entropy, or 2 (outputs − y) for squared error
    gradient = Σ errors xᵀ / B + weight_decay · w

Softmax sees only differences between logits, and SGD is linear in the gradient. So SGD keeps a
classifier as each class's weights less class 0's, with each class's error less class 0's: one row
fewer to multiply. Row 0 then holds the classes' mean, which only the weight decay moves.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, ndarray

from softmax_core.engines.fused.products import Tile
from softmax_core.engines.fused.vectors import LANES, compiled, exp, full, load, sqrt, store, where

TINY = 1e-20  # adding and subtracting it flushes denormal numbers, which slow many CPUs
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # Adam's, as in PyTorch
TARGET, WEIGHT, PREDICTED, MARGIN, TOTAL = range(5)  # the rows of `Tile.per_sample`


class Update(NamedTuple):
    rates: ndarray  # a learning rate for each step
    decay: ndarray  # (1, width): the weight decay, but 0 for the bias
    momentum: float32
    corrections: ndarray  # for each step of Adam, 1 / √(1 − β₂ᵗ). For SGD, empty
    moments: ndarray  # (2, *w.shape): Adam's running means of the gradient and of its square


@compiled
def cross_entropy(tile: Tile, count: int, one_over_batch: float, relative: bool) -> tuple:
    """The summed loss and the number right. The logits are replaced by errors · weight / B."""
    logits, per_sample = tile.outputs, tile.per_sample
    for i in range(0, count, LANES):
        y, predicted = load(per_sample, TARGET, i), full(0)
        max_logit = true_logit = load(logits, 0, i)
        for k in range(1, len(logits)):
            logit = load(logits, k, i)
            predicted = where(max_logit < logit, k, predicted)
            max_logit = where(max_logit < logit, logit, max_logit)
            true_logit = where(y == k, logit, true_logit)
        total = full(0)
        for k in range(len(logits)):
            power = exp(load(logits, k, i) - max_logit)
            store(logits, k, i, power)
            total = total + power
        weight = load(per_sample, WEIGHT, i) * one_over_batch
        scale, reference = weight / total, full(0)
        if relative:
            reference = load(logits, 0, i) * scale - where(y == 0, weight, 0)
            store(logits, 0, i, 0)  # class 0's logit less itself, for the next tile
        for k in range(relative, len(logits)):
            error = load(logits, k, i) * scale - where(y == k, weight, 0)  # p − onehot(y)
            store(logits, k, i, error - reference)
        store(per_sample, PREDICTED, i, predicted)
        store(per_sample, MARGIN, i, max_logit - true_logit)
        store(per_sample, TOTAL, i, total)
    margins, right, totals = 0.0, 0, 1.0
    for i in range(count):  # −log p[y] = margin + log(total), and a sum of logs is a product's log
        right += per_sample[PREDICTED, i] == per_sample[TARGET, i]
        margins += per_sample[MARGIN, i]
        totals *= per_sample[TOTAL, i]
    return margins + np.log(totals), right


@compiled
def squared_error(tile: Tile, count: int, one_over_batch: float) -> tuple:
    """The same for regression, where no answer counts as right."""
    loss = 0.0
    for i in range(count):
        error = tile.outputs[0, i] - tile.per_sample[TARGET, i]
        tile.outputs[0, i] = 2 * one_over_batch * error
        loss += error * error
    return loss, 0


@compiled
def sgd_step(w: ndarray, gradients: ndarray, second_half: int, update: Update, t: int) -> None:
    """velocity = momentum · velocity + gradient, then w = w − lr · velocity.

    The batch was summed straight into the velocity, gradients[0], but for any second half.
    """
    velocity, rest, lr = gradients[0], gradients[second_half], update.rates[t]
    for k in range(len(w)):
        for n in range(w.shape[1] // LANES):
            f = n * LANES
            v = load(velocity, k, f) + load(update.decay, 0, f) * load(w, k, f)
            if second_half:
                v = v + load(rest, k, f)
            store(w, k, f, load(w, k, f) - lr * v)
            store(velocity, k, f, (update.momentum * v + TINY) - TINY)


@compiled
def adam_step(w: ndarray, gradients: ndarray, second_half: int, update: Update, t: int) -> None:
    """w = w − lr · m / (√v + ε), for running means m of the gradient and v of its square."""
    gradient, rest = gradients[0], gradients[second_half]
    means, squares = update.moments[0], update.moments[1]
    lr, correction = update.rates[t], update.corrections[t]
    for k in range(len(w)):
        for n in range(w.shape[1] // LANES):
            f = n * LANES
            g = load(gradient, k, f) + load(update.decay, 0, f) * load(w, k, f)
            if second_half:
                g = g + load(rest, k, f)
            m = (BETA1 * load(means, k, f) + TINY + (1 - BETA1) * g) - TINY
            v = (BETA2 * load(squares, k, f) + TINY + (1 - BETA2) * g * g) - TINY
            store(w, k, f, load(w, k, f) - lr * m / (sqrt(v) * correction + EPSILON))
            store(means, k, f, m)
            store(squares, k, f, v)
            store(gradient, k, f, 0)
