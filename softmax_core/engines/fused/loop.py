"""The compiled loop over batches. Nothing checks bounds: `Dataset` vouches for shapes and labels.

It also scores and predicts, as each further entry point would be compiled separately.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from numba import njit
from numpy import ndarray

from softmax_core.digest import digest
from softmax_core.engines.fused.products import Data, Tile, backward, forward
from softmax_core.engines.fused.second_core import (
    DONE,
    FIRST,
    PARTNER_SECOND,
    SECOND,
    must_sum,
    publish,
)
from softmax_core.engines.fused.step import (
    TARGET,
    WEIGHT,
    Update,
    adam_step,
    cross_entropy,
    sgd_step,
    squared_error,
)
from softmax_core.engines.fused.vectors import LANES, OPTIONS, store

TILE = 32  # rows converted to float32 at a time: few enough to stay in the cache
PREDICT, SCORE, TRAIN = range(3)


class Job(NamedTuple):
    task: int  # PREDICT, SCORE or TRAIN
    w: ndarray  # (outputs, width)
    relative: bool  # w is kept relative to class 0, as `step.py` explains
    batch_size: int
    first_half: int  # how many of a batch's rows are in it
    gradients: ndarray  # (3, *w.shape): one for each place in which a half is summed
    sums: ndarray  # (3, steps, 2): the loss and the number right, for the same places
    flags: ndarray


@njit(inline="always")  # otherwise all that it calls would be compiled once more
def _sum_rows(data: Data, job: Job, tile: Tile, rows: tuple, batch: int, place: int) -> tuple:
    """Add these rows' part to the batch's gradient. Returns their loss and the number right."""
    (start, end), skip = rows, int(job.relative)
    total_loss, total_right = 0.0, 0
    for first in range(start, end, TILE):
        count = min(TILE, end - first)
        forward(data, first, count, job.w, skip, tile, first if job.task == PREDICT else 0)
        if job.task == PREDICT:
            continue
        for i in range(count):
            tile.per_sample[TARGET, i] = data.targets[data.rows[first + i]]
        for i in range(count if len(data.weights) else 0):
            tile.per_sample[WEIGHT, i] = data.weights[data.rows[first + i]]
        if len(job.w) > 1:
            loss, right = cross_entropy(tile, count, 1 / batch, job.relative)
        else:
            loss, right = squared_error(tile, count, 1 / batch)
        if job.task == TRAIN:
            backward(tile, count, skip, job.gradients[place])
        total_loss, total_right = total_loss + loss, total_right + right
    return total_loss, total_right


def _loop(leading: bool, data: Data, job: Job, update: Update, tile: Tile) -> None:
    w, gradients, sums = job.w, job.gradients, job.sums
    spins = 200_000 + job.batch_size * w.size // 8  # at least as long as half a step
    for step in range(sums.shape[1]):
        start, end = step * job.batch_size, min((step + 1) * job.batch_size, len(data.rows))
        middle, place = min(start + job.first_half, end), FIRST
        for half in range(2 if middle < end else 1):
            mine = must_sum(job.flags, leading, step, half, spins)
            place = half if mine and leading else PARTNER_SECOND
            if mine:
                for k in range(len(w) if half == SECOND and job.task == TRAIN else 0):
                    for n in range(w.shape[1] // LANES):
                        store(gradients[place], k, n * LANES, 0)
                rows = (start, middle) if half == FIRST else (middle, end)
                loss, right = _sum_rows(data, job, tile, rows, end - start, place)
                sums[place, step, 0], sums[place, step, 1] = loss, right
        if not leading:
            publish(job.flags, DONE, step)
            continue
        if place != FIRST:
            sums[FIRST, step, 0] += sums[place, step, 0]
            sums[FIRST, step, 1] += sums[place, step, 1]
        if len(update.corrections):
            adam_step(w, gradients, place, update, step)
        elif job.task == TRAIN:
            sgd_step(w, gradients, place, update, step)


# Numba's cache notices edits to this file only, but it names its entries after the function.
_loop.__qualname__ += digest(*map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))[:12]
_compiled_loop = njit(_loop, **OPTIONS)
with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
    _compiled_loop.enable_caching()


def run_loop(leading: bool, data: Data, job: Job, update: Update, tile: Tile) -> None:
    with suppress(OSError):  # it was compiled, but a full disk kept it out of the cache
        return _compiled_loop(leading, data, job, update, tile)
    return _compiled_loop(leading, data, job, update, tile)
