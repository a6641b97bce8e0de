"""The way in to the compiled loop: plain Python that pads the arrays to whole vectors."""

import copy
import math
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy import float32, ndarray

from softmax_core.engines.cores import on_a_spare_core
from softmax_core.engines.fused.loop import PREDICT, SCORE, TILE, TRAIN, Job, run_loop
from softmax_core.engines.fused.products import BLOCK, STRIP, Data, Tile
from softmax_core.engines.fused.second_core import FIRST
from softmax_core.engines.fused.step import BETA1, BETA2, Update
from softmax_core.engines.samples import Samples
from softmax_core.settings import TrainConfig

CACHE_LINE = 64  # bytes
WORTH_HALVING, WORTH_A_THREAD = 100_000, 20_000_000  # multiply-adds: in a batch, and in a call
FORWARD_BATCH = 512  # when nothing is learned, batches only serve to share out the rows

_NONE = np.zeros(0, float32)
_NO_UPDATE = Update(_NONE, _NONE.reshape(0, 0), float32(0), _NONE, _NONE.reshape(0, 0, 0))


class FusedSgd:
    def __init__(self, weight: ndarray, bias: ndarray, samples: Samples, config: TrainConfig):
        self.samples, self.batch_size, self.steps = samples, config.batch_size, 0
        self.w = _padded(weight, bias)
        self.gradients = _aligned_zeros(3, *self.w.shape)
        decay = _padded(np.full((1, weight.shape[1]), config.weight_decay), 0)
        self.update = _NO_UPDATE._replace(decay=decay, momentum=float32(config.momentum))
        self.step_overhead = 10 * self.w.size
        self._prepare()

    def _prepare(self) -> None:
        self.relative = len(self.w) > 1
        self.w[0], self.w[1:] = self.w.mean(axis=0), self.w[1:] - self.w[0]

    def _update(self, rates: ndarray) -> Update:
        return self.update._replace(rates=rates.astype(float32))

    def apply(self, rows: ndarray, rates: ndarray) -> ndarray:
        job = _job(TRAIN, self.w, len(rows), self.batch_size, self.gradients, self.relative)
        _launch(self.samples.only(rows), job, self._update(rates))
        self.steps += len(rates)
        return job.sums[FIRST]

    @np.errstate(all="ignore")  # an overflow is the trainer's to report
    def parameters(self) -> tuple[ndarray, ndarray]:
        w, features = self.w, self.samples.inputs.shape[1]
        if self.relative:
            first = w[0] - w[1:].sum(axis=0) / len(w)
            w = np.vstack([first, w[1:] + first])
        return w[:, :features].copy(), w[:, features].copy()

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.w, twin.gradients = _aligned_copy(self.w), _aligned_copy(self.gradients)
        twin.update = self.update._replace(moments=_aligned_copy(self.update.moments))
        return twin


class FusedAdam(FusedSgd):
    def _prepare(self) -> None:
        self.relative = False  # Adam is not linear in the gradient
        self.update = self.update._replace(moments=_aligned_zeros(2, *self.w.shape))
        self.step_overhead *= 3

    def _update(self, rates: ndarray) -> Update:
        """The running means start at 0, so early steps divide out that bias."""
        t = self.steps + 1 + np.arange(len(rates))
        corrections = (1 / np.sqrt(1 - BETA2**t)).astype(float32)
        return super()._update(rates / (1 - BETA1**t))._replace(corrections=corrections)


def layer_outputs(samples: Samples, weight: ndarray, bias: ndarray) -> ndarray:
    """weight · x + bias for each sample, shaped (outputs, N)."""
    outputs = np.empty((len(weight), len(samples) + BLOCK), float32)  # the last block may stick out
    _launch(samples, _job(PREDICT, _padded(weight, bias), len(samples)), _NO_UPDATE, outputs)
    return outputs[:, : len(samples)]


def summed_scores(samples: Samples, weight: ndarray, bias: ndarray) -> ndarray:
    """The summed loss and the number right, from the very outputs that `layer_outputs` gives."""
    _launch(samples, job := _job(SCORE, _padded(weight, bias), len(samples)), _NO_UPDATE)
    return job.sums[FIRST].sum(axis=0)


def compile_for_pixels() -> None:
    """Numba compiles on first use and keeps the result on disk, so a dry run gets that over."""
    nothing = Samples(np.zeros((0, 1), np.uint8), _NONE, np.zeros(0, np.int64))
    layer_outputs(nothing, np.zeros((1, 1)), np.zeros(1))


def _job(
    task: int,
    w: ndarray,
    n: int,
    batch_size: int = FORWARD_BATCH,
    gradients: ndarray = _NO_UPDATE.moments,
    relative: bool = False,
) -> Job:
    halved = batch_size >= 3 * TILE and batch_size * w.size > WORTH_HALVING
    first_half = -(-batch_size // (2 * BLOCK)) * BLOCK if halved else batch_size
    sums, flags = np.zeros((3, -(-n // batch_size), 2)), np.full((3, CACHE_LINE), -1, np.intp)
    return Job(task, w, relative, batch_size, first_half, gradients, sums, flags)


def _launch(samples: Samples, job: Job, update: Update, outputs: ndarray | None = None) -> None:
    """Run the loop, with a partner if one is allowed and worth starting."""
    weights = _NONE if samples.weights is None else samples.weights
    data = Data(samples.inputs, float32(samples.scale), samples.rows, samples.targets, weights)
    if job.task == PREDICT:
        data = data._replace(targets=_NONE)  # of whatever type they were

    def run(leading: bool) -> None:
        x, per_sample = _aligned_zeros(TILE, job.w.shape[1]), np.ones((5, TILE), float32)
        x[:, samples.inputs.shape[1]] = 1
        own = _aligned_zeros(len(job.w), TILE) if outputs is None else outputs
        run_loop(
            leading, data, job, update, Tile(x, own, per_sample, np.zeros((1, BLOCK), np.intp))
        )

    worth_it = job.first_half < job.batch_size and len(samples) * job.w.size > WORTH_A_THREAD
    with on_a_spare_core(lambda: run(leading=False)) if worth_it else nullcontext():
        run(leading=True)


def _padded(weight: ndarray, bias: Any) -> ndarray:
    """The bias as one more column, then zeros up to a whole strip."""
    outputs, features = weight.shape
    w = _aligned_zeros(outputs, (features // STRIP + 1) * STRIP)
    w[:, :features], w[:, features] = weight, bias
    return w


def _aligned_zeros(*shape: int) -> ndarray:
    """It starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + CACHE_LINE, float32)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(shape)


def _aligned_copy(array: ndarray) -> ndarray:
    result = _aligned_zeros(*array.shape)
    result[:] = array
    return result
