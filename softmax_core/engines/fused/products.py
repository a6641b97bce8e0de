"""The two matrix products, in blocks whose sums stay in the CPU's registers.

So each number that is fetched is used several times. Loops over `builder` run while compiling.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numpy import float32, ndarray

from softmax_core.engines.fused import vectors
from softmax_core.engines.fused.vectors import FMA, LANES, compiled, index, load, shuffle, store

# With AVX-512, a register holds two vectors side by side. Each lane's sum is the same either way.
PACKED = 2 if binding.get_host_cpu_features().get("avx512f") else 1
GROUP, BLOCK = 3 * PACKED, 4  # outputs, by vectors of x, that are summed at once: 12 registers
STRIP, WIDTH = BLOCK * LANES, PACKED * LANES
REGISTER = ir.VectorType(ir.FloatType(), WIDTH)


class Data(NamedTuple):
    inputs: ndarray  # (N, features), uint8 or float32
    scale: float32  # what the inputs are multiplied by
    rows: ndarray  # int64: the batches, one after another
    targets: ndarray  # (N,) float32: class indices or numbers
    weights: ndarray  # (N,) float32: what each sample counts for, or empty if they are equal


class Tile(NamedTuple):
    """One thread's memory for the few rows that it is working on."""

    x: ndarray  # (rows, width): the inputs as float32, then a 1 for the bias, then zeros
    outputs: ndarray  # (outputs, rows), which the loss turns into its gradient
    per_sample: ndarray  # (5, rows): the target, the weight, and the loss's intermediate results
    upcoming: ndarray  # (1, BLOCK): the addresses to prefetch


@compiled
def forward(data: Data, first: int, count: int, w: ndarray, skip: int, tile: Tile, at: int) -> None:
    """Copy `count` rows into x, and set outputs[skip:, at : at + count] = w[skip:] xᵀ."""
    inputs, rows, (x, outputs, _, upcoming) = data.inputs, data.rows, tile
    features, groups = inputs.shape[1], (len(w) - skip + GROUP - 1) // GROUP
    steps, stride = features // LANES + 1, (LANES * inputs.itemsize + groups - 1) // groups
    for i in range(0, count, BLOCK):
        for r in range(i, min(i + BLOCK, count)):
            row = rows[first + r]
            for n in range(features // LANES):
                store(x, r, n * LANES, load(inputs, row, n * LANES) * data.scale)
            for f in range(features - features % LANES, features):
                x[r, f] = inputs[row, f] * data.scale
        for r in range(BLOCK):
            row = rows[min(first + i + BLOCK + r, len(rows) - 1)]
            upcoming[0, r] = inputs.ctypes.data + row * inputs.strides[0]
        for k in range(skip, len(w), GROUP):
            # Shuffled rows lie far apart in memory, so each group prefetches some of the next.
            group, done = min(GROUP, len(w) - k), (k - skip) // GROUP * steps
            _forward_block(w, x, outputs, upcoming, k, group, i, at + i, steps, done, stride)


@compiled
def backward(tile: Tile, count: int, skip: int, gradient: ndarray) -> None:
    """gradient[skip:] += errors[skip:, :count] @ x[:count], where the outputs are now errors."""
    errors, x = tile.outputs, tile.x
    for f in range(0, x.shape[1], STRIP):
        for k in range(skip, len(errors), GROUP):
            _backward_block(errors, x, gradient, k, min(GROUP, len(errors) - k), f, count)


@vectors.instruction(types.void, *[types.Array] * 4, *[index] * 7)
def _forward_block(builder: Any, w: Any, x: Any, outputs: Any, upcoming: Any, *place: Any) -> None:
    """outputs[k : k + group, j : j + BLOCK] = w[k : k + group] @ x[i : i + BLOCK].T"""
    k, group, i, j, steps, done, stride = place

    def read(array: Callable, row: Any, t: Any) -> Any:
        return builder.load(array(row, builder.mul(t, t.type(LANES))), align=4)

    def weights(m: int, t: Any) -> Any:
        if m == 0:
            start = builder.load(upcoming(t.type(0), builder.urem(t, t.type(BLOCK)), lanes=1))
            _prefetch(builder, builder.add(start, builder.mul(builder.add(done, t), stride)))
        return _pack(builder, [read(w, _plus(builder, k, m), t)] * PACKED)

    def features(n: int, t: Any) -> Any:
        rows = range(n * PACKED, (n + 1) * PACKED)
        return _pack(builder, [read(x, _plus(builder, i, row), t) for row in rows])

    def keep(m: int, registers: list) -> None:
        sums = [vector for register in registers for vector in _unpack(builder, register)]
        builder.store(_lane_totals(builder, sums), outputs(_plus(builder, k, m), j, BLOCK), align=4)

    _sums_of_products(builder, group, steps, weights, features, keep)


@vectors.instruction(types.void, *[types.Array] * 3, *[index] * 4)
def _backward_block(builder: Any, errors: Any, x: Any, gradient: Any, *place: Any) -> None:
    """gradient[k : k + group, f : f + STRIP] += errors[k : k + group] @ x[:count, f : f + STRIP]"""
    k, group, f, count = place

    def error(m: int, i: Any) -> Any:
        number = builder.load(errors(_plus(builder, k, m), i, lanes=1))
        return vectors.broadcast(builder, number, WIDTH)

    def features(n: int, i: Any) -> Any:
        return builder.load(x(i, _plus(builder, f, n * WIDTH), WIDTH), align=4)

    def keep(m: int, registers: list) -> None:
        for n, total in enumerate(registers):
            pointer = gradient(_plus(builder, k, m), _plus(builder, f, n * WIDTH), WIDTH)
            builder.store(builder.fadd(builder.load(pointer, align=4), total), pointer, align=4)

    _sums_of_products(builder, group, count, error, features, keep)


def _sums_of_products(
    builder: Any, group: Any, steps: Any, left: Any, right: Any, keep: Any
) -> None:
    """Σ left(m, t) · right(n, t) over t < steps. For each m < group, `keep` gets them for all n."""
    columns = range(BLOCK // PACKED)
    sums = [[cgutils.alloca_once(builder, REGISTER) for _ in columns] for _ in range(GROUP)]
    for size in range(1, GROUP + 1):  # registers cannot be indexed, so each size has its own loop
        with builder.if_then(builder.icmp_signed("==", group, group.type(size))):
            for total in itertools.chain(*sums):
                builder.store(REGISTER(None), total)
            with cgutils.for_range(builder, steps) as loop:
                lefts = [left(m, loop.index) for m in range(size)]
                for n in columns:
                    factor = right(n, loop.index)
                    for m in range(size):
                        product = builder.fmul(lefts[m], factor, flags=FMA)
                        total = builder.fadd(builder.load(sums[m][n]), product, flags=FMA)
                        builder.store(total, sums[m][n])
            for m in range(size):
                keep(m, [builder.load(total) for total in sums[m]])


def _pack(builder: Any, parts: list) -> Any:
    return shuffle(builder, parts[0], parts[-1], [*range(WIDTH)])


def _unpack(builder: Any, register: Any) -> list:
    starts = range(0, WIDTH, LANES)
    return [shuffle(builder, register, register, [*range(at, at + LANES)]) for at in starts]


def _plus(builder: Any, value: Any, constant: int) -> Any:
    return builder.add(value, value.type(constant))


def _prefetch(builder: Any, address: Any) -> None:
    """Start fetching from memory, without waiting. An address past the data does no harm."""
    call = [builder.inttoptr(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in call])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), call)


def _lane_totals(builder: Any, sums: list) -> Any:
    """Four vectors become four numbers, by adding neighbouring lanes three times over."""

    def fold(a: Any, b: Any, lanes: list[int], apart: int) -> Any:
        pairs = lanes, [lane + apart for lane in lanes]
        return builder.fadd(*(shuffle(builder, a, b, each) for each in pairs))

    evens = [0, 2, 8, 10, 4, 6, 12, 14]  # in the order that costs the CPU least
    first, second = (fold(a, b, evens, 1) for a, b in (sums[:2], sums[2:]))
    halves = fold(first, second, evens, 1)
    return fold(halves, halves, [0, 1, 2, 3], 4)
