"""The compiled loop over batches, and the Python that pads arrays to whole vectors for it.

There are no bounds checks: `Dataset` vouches for the shapes and the labels.
"""

import copy
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit
from numpy import float32, ndarray

from softmax_core.digest import digest
from softmax_core.engines.cores import on_a_spare_core
from softmax_core.engines.fused.products import BLOCK, STRIP, Data, Tile
from softmax_core.engines.fused.second_core import DONE, FIRST, PARTNERS, SECOND, is_mine, publish
from softmax_core.engines.fused.step import TILE, Sgd, add_gradient, sgd_step
from softmax_core.engines.fused.vectors import OPTIONS
from softmax_core.engines.samples import Samples
from softmax_core.settings import TrainConfig

CACHE_LINE = 64  # bytes
WORTH_HALVING, WORTH_A_THREAD = 100_000, 20_000_000  # multiply-adds: in a batch, and in a call


class Shared(NamedTuple):
    """What both threads see."""

    batch_size: int
    first_half: int  # how many of a batch's rows are in it
    w: ndarray
    gradients: ndarray  # (3, *w.shape). The first is also the velocity
    sums: ndarray  # (3, steps, 2): the loss and number right that go with those gradients
    flags: ndarray


def _loop(leading: bool, data: Data, sgd: Sgd, shared: Shared, tile: Tile) -> None:
    """It serves for predicting too, as a second entry point would be compiled separately."""
    batch_size, first_half, w, gradients, sums, flags = shared
    spins = 200_000 + batch_size * w.size // 8  # at least as long as half a step
    for step in range(len(sgd.rates)):
        start, end = step * batch_size, min((step + 1) * batch_size, len(data.rows))
        middle, share = min(start + first_half, end), 1 / (end - start)
        halved, place = middle < end, FIRST
        for half in range(2 if halved else 1):
            mine = is_mine(flags, leading, step, half, spins)
            place = half if mine and leading else PARTNERS
            if mine:
                if half == SECOND:
                    gradients[place].fill(0)
                low, high = (start, middle) if half == FIRST else (middle, end)
                loss, right = add_gradient(data, low, high, share, w, tile, gradients[place])
                sums[place, step, 0], sums[place, step, 1] = loss, right
        if not leading:
            publish(flags, DONE, step)
        elif len(data.targets):
            sgd_step(w, gradients[FIRST], gradients[place], halved, sgd, step)
            if halved:
                sums[FIRST, step, 0] += sums[place, step, 0]
                sums[FIRST, step, 1] += sums[place, step, 1]


# Numba's cache notices edits to this file only, but it names its entries after the function.
_loop.__qualname__ += digest(*map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))[:12]
_compiled_loop = njit(_loop, **OPTIONS)
with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
    _compiled_loop.enable_caching()


def _launch(
    data: Data, sgd: Sgd, sizes: tuple, w: ndarray, gradients: ndarray, out: ndarray
) -> Any:
    """Run the loop, with a partner if one is allowed and worth starting. Returns the sums."""
    sums, flags = np.zeros((3, len(sgd.rates), 2)), np.full((3, CACHE_LINE), -1, np.intp)
    shared = Shared(sizes[0], sizes[1], w, gradients, sums, flags)

    def run(leading: bool) -> None:
        x, per_row = _padded(TILE, data.inputs.shape[1], bias=1), np.zeros((4, TILE), float32)
        outputs = out.copy() if len(data.targets) else out
        tile = Tile(x, outputs, per_row, np.zeros((1, BLOCK), np.intp))
        try:
            _compiled_loop(leading, data, sgd, shared, tile)
        except OSError:  # it was compiled, but a full disk kept it out of the cache
            _compiled_loop(leading, data, sgd, shared, tile)

    worth_it = shared.first_half < shared.batch_size and len(data.rows) * w.size > WORTH_A_THREAD
    with on_a_spare_core(lambda: run(leading=False)) if worth_it else nullcontext():
        run(leading=True)
    return sums[FIRST]


def _padded(rows: int, features: int, weight: Any = 0, bias: Any = 0) -> ndarray:
    """The bias as one more column, then zeros up to a whole strip. It starts on a cache line."""
    width = (features // STRIP + 1) * STRIP
    memory = np.zeros(rows * width + CACHE_LINE, float32)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    result = memory[start : start + rows * width].reshape(rows, width)
    result[:, :features], result[:, features] = weight, bias
    return result


class FusedEngine:
    def __init__(self, weight: ndarray, bias: ndarray, samples: Samples, config: TrainConfig):
        self.samples, self.config = samples, config
        outputs, features = weight.shape
        self.w = w = _padded(outputs, features, weight, bias)
        w[:] = np.vstack([w[1:] - w[0], w.mean(axis=0)])  # one output is its own mean
        self.gradients = _padded(3 * outputs, features).reshape(3, *w.shape)
        self.decay = _padded(1, features, config.weight_decay, bias=0)
        self.step_overhead = 10 * w.size

    def apply(self, rows: ndarray, rates: ndarray) -> ndarray:
        outputs, size = len(self.w), self.config.batch_size
        halved = size >= 3 * TILE and size * self.w.size > WORTH_HALVING
        first_half = -(-size // (2 * BLOCK)) * BLOCK if halved else size
        data = Data(self.samples.inputs, float32(self.samples.scale), rows, self.samples.targets)
        sgd = Sgd(rates.astype(float32), float32(self.config.momentum), self.decay)
        out = np.zeros((max(1, outputs - 1), TILE), float32)
        return _launch(data, sgd, (size, first_half), self.w, self.gradients, out)

    @np.errstate(all="ignore")  # an overflow is the trainer's to report
    def parameters(self) -> tuple[ndarray, ndarray]:
        differences, mean, features = self.w[:-1], self.w[-1], self.samples.inputs.shape[1]
        first = mean - differences.sum(axis=0) / len(self.w)
        w = np.vstack([first, differences + first])
        return w[:, :features].copy(), w[:, features].copy()

    def fork(self) -> Self:
        twin, (outputs, width) = copy.copy(self), self.w.shape
        twin.w = _padded(outputs, width - 1)
        twin.gradients = _padded(3 * outputs, width - 1).reshape(3, outputs, width)
        twin.w[:], twin.gradients[:] = self.w, self.gradients
        return twin


def layer_outputs(samples: Samples, weight: ndarray, bias: ndarray) -> ndarray:
    """weight · x + bias for each sample, shaped (outputs, N)."""
    w = _padded(len(weight), weight.shape[1], weight, bias)
    out = np.empty((len(weight), len(samples) + BLOCK), float32)  # the last block may stick out
    # Without targets nothing is learned, and batches only serve to share out the rows.
    data = Data(samples.inputs, float32(samples.scale), samples.rows, np.zeros(0, float32))
    sgd = Sgd(np.zeros(-(-len(samples) // 1024), float32), float32(0), w)
    _launch(data, sgd, (1024, 512), w, np.empty((3, *w.shape), float32), out)
    return out[:, : len(samples)]


def compile_for_pixels() -> None:
    """Numba compiles on first use and keeps the result on disk, so a dry run gets that over."""
    nothing = Samples(np.zeros((0, 1), np.uint8), np.zeros(0), np.zeros(0, np.int64))
    layer_outputs(nothing, np.zeros((1, 1)), np.zeros(1))
