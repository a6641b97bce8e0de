"""One step of SGD: the maths of `from_scratch.py`, on LANES numbers at a time.

The bias is the weight of one more feature, which is always 1. For a batch of B rows x:

    outputs  = w x
    errors   = softmax(outputs) − onehot(y) for cross-entropy, or 2 (outputs − y) for squared error
    velocity = momentum · velocity + Σ errors xᵀ / B + weight_decay · w
    w        = w − lr · velocity

Softmax sees only differences between logits, so row k of a classifier's w is class k + 1's weights
less class 0's: one row fewer to multiply. A last row holds the mean, which only weight decay moves.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy import float32, ndarray

from softmax_core.engines.fused.products import Data, Tile, backward, forward
from softmax_core.engines.fused.vectors import LANES, compiled, exp, full, load, store, where

TILE = 32  # rows converted to float32 at a time: few enough to stay in the cache
TINY = 1e-20  # adding and subtracting it flushes denormal numbers, which slow many CPUs
TARGET, PREDICTED, MARGIN, TOTAL = range(4)  # the lines of `Tile.per_row`


class Sgd(NamedTuple):
    rates: ndarray  # a learning rate for each step
    momentum: float32
    decay: ndarray  # (1, width): the weight decay, but 0 for the bias


@compiled
def cross_entropy(logits: ndarray, per_row: ndarray, count: int, share: float) -> tuple:
    """The summed loss and the number right. The logits become errors · share, less class 0's."""
    for i in range(0, count, LANES):
        y = load(per_row, TARGET, i)
        peak = predicted = true = full(0)  # class 0, whose logit less itself is 0
        for k in range(len(logits)):
            logit = load(logits, k, i)
            predicted, peak = (
                where(peak < logit, k + 1, predicted),
                where(peak < logit, logit, peak),
            )
            true = where(y == k + 1, logit, true)
        total = first = exp(0 - peak)
        for k in range(len(logits)):
            power = exp(load(logits, k, i) - peak)
            store(logits, k, i, power)
            total = total + power
        part = share / total
        first_error = first * part - where(y == 0, share, 0)
        for k in range(len(logits)):
            error = load(logits, k, i) * part - where(y == k + 1, share, 0)  # p − onehot(y)
            store(logits, k, i, error - first_error)
        store(per_row, PREDICTED, i, predicted)
        store(per_row, MARGIN, i, peak - true)
        store(per_row, TOTAL, i, total)
    margins, right, totals = 0.0, 0, 1.0
    for i in range(count):  # −log p[y] = margin + log(total), and a sum of logs is a product's log
        right += per_row[PREDICTED, i] == per_row[TARGET, i]
        margins += per_row[MARGIN, i]
        totals *= per_row[TOTAL, i]
    return margins + np.log(totals), right


@compiled
def squared_error(outputs: ndarray, per_row: ndarray, count: int, share: float) -> tuple:
    """The same for regression, where no answer counts as right."""
    loss = 0.0
    for i in range(count):
        error = outputs[0, i] - per_row[TARGET, i]
        outputs[0, i] = 2 * share * error
        loss += error * error
    return loss, 0


@njit(inline="always")  # otherwise all that it calls would be compiled once more
def add_gradient(
    data: Data, start: int, end: int, share: float, w: ndarray, tile: Tile, gradient: ndarray
) -> tuple:
    """gradient += Σ errors xᵀ · share over rows[start:end]. With no targets, it only predicts."""
    total_loss, total_right = 0.0, 0
    for first in range(start, end, TILE):
        count = min(TILE, end - first)
        forward(data, first, count, w, tile, 0 if len(data.targets) else first)
        if not len(data.targets):
            continue
        for i in range(count):
            tile.per_row[TARGET, i] = data.targets[data.rows[first + i]]
        if len(w) > 1:
            loss, right = cross_entropy(tile.outputs, tile.per_row, count, share)
        else:
            loss, right = squared_error(tile.outputs, tile.per_row, count, share)
        backward(tile.outputs, tile.x, count, gradient)
        total_loss, total_right = total_loss + loss, total_right + right
    return total_loss, total_right


@compiled
def sgd_step(w: ndarray, velocity: ndarray, rest: ndarray, halved: bool, sgd: Sgd, t: int) -> None:
    """Step t. `velocity` comes with the gradient added or, if `halved`, all but the `rest`."""
    lr = sgd.rates[t]
    for k in range(len(w)):
        for n in range(w.shape[1] // LANES):
            f = n * LANES
            v = load(velocity, k, f) + load(sgd.decay, 0, f) * load(w, k, f)
            if halved:
                v = v + load(rest, k, f)
            store(w, k, f, load(w, k, f) - lr * v)
            store(velocity, k, f, (sgd.momentum * v + TINY) - TINY)
