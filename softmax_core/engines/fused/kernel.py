"""Minibatch SGD for one linear layer, compiled by Numba: the fast twin of `torch_engine.py`.

The bias is treated as the weight of one more feature, which is always 1. Then, for a batch of B
rows x with targets y, and weights W of shape (outputs, features):

    o = W x
    d = softmax(o) − onehot(y)  for cross-entropy,  or  d = 2 (o − y)  for squared error
    velocity = momentum · velocity + Σ d xᵀ / B + weight_decay · W
    W = W − lr · velocity

Three things make it fast:

- Sums stay in the CPU's vector registers, so each number fetched from memory is used several times.
- Softmax sees only the gaps between logits, so a classifier is kept as each class's weights less
  those of class 0. That is one row fewer to multiply, with d[k] − d[0] in place of d[k].
  A last row holds the mean of all the classes, which only the weight decay moves.
- A large batch is summed in two halves, and a second thread may take one. The sums are the same
  whoever makes them, so results do not depend on the number of cores.

There are no bounds checks: `Dataset` vouches for the shapes and the labels.
Read from `Descent`, at the bottom, upward.
"""

import itertools
import operator
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model
from numpy import float32, ndarray

from softmax_core.engines.cores import on_a_spare_core

LANES = 8  # numbers in a vector
GROUP, BLOCK = 3, 4  # outputs, by vectors of x, that are summed at once: 12 of the 16 registers
STRIP = BLOCK * LANES
TILE = 32  # rows converted to float32 at a time: few enough to stay in the cache
CACHE_LINE = 64  # bytes
TINY = 1e-20  # numbers far below this change no result, but slow many CPUs a hundredfold

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
entry = njit(cache=True, **_OPTIONS)
helper = njit(no_cpython_wrapper=True, **_OPTIONS)
inlined = njit(inline="always")  # as a helper, all that it calls would be compiled once more


# ---- Vectors. Numba has none, so these lines borrow LLVM's, which work on any CPU. ----

FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(cgutils.int32_t, LANES)
FUSED = ["contract"]  # a·b + c in one instruction. Other fast-math flags could hide NaN


class Vector(types.Type):
    """A number, or a truth value, in each lane."""


vector, mask, index = Vector("vector"), Vector("mask"), types.intp


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        lanes = FLOATS if kind == vector else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, kind, lanes)


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """A vector of these lanes, where the second's are numbered on from the first's."""
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(FLOATS(None), number, cgutils.int32_t(0))
    return _pick(builder, first, first, [0] * LANES)


@lower_cast(types.Number, Vector)
def _number_to_vector(context: Any, builder: Any, kind: Any, _: Any, number: Any) -> Any:
    return _repeat(builder, context.cast(builder, number, kind, types.float32))


def _lane_by_lane(function: Callable, result: Vector, emit: Callable) -> None:
    """Teach Numba an operator. Beside a vector, a plain number stands for itself in every lane."""

    class Typing(AbstractTemplate):
        def generic(self, args: tuple, _: Any) -> Any:
            return result(vector, vector) if vector in args else None

    infer_global(function)(Typing)
    lower_builtin(function, Vector, Vector)(lambda _, builder, __, args: emit(builder, *args))


_lane_by_lane(operator.add, vector, lambda builder, a, b: builder.fadd(a, b, flags=FUSED))
_lane_by_lane(operator.sub, vector, lambda builder, a, b: builder.fsub(a, b, flags=FUSED))
_lane_by_lane(operator.mul, vector, lambda builder, a, b: builder.fmul(a, b, flags=FUSED))
_lane_by_lane(operator.truediv, vector, lambda builder, a, b: builder.fdiv(a, b))
_lane_by_lane(operator.lt, mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_lane_by_lane(operator.eq, mask, lambda builder, a, b: builder.fcmp_ordered("==", a, b))


def _instructions(signature: Any, emit: Callable) -> tuple:
    """`emit` gets LLVM's builder, then the arguments. An array becomes a function to addresses."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def addresses(kind: Any, value: Any) -> Callable:
            array = context.make_array(kind)(context, builder, value)

            def address(row: Any, column: Any, of: Any = FLOATS) -> Any:
                item = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
                return builder.bitcast(item, of.as_pointer())

            return address

        builder.function.attributes.add("optsize")  # unrolled loops would run out of registers
        pairs = zip(signature.args, args, strict=True)
        given = [addresses(k, arg) if isinstance(k, types.Array) else arg for k, arg in pairs]
        return emit(builder, *given)

    return signature, generate


@intrinsic
def _where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    return _instructions(vector(mask, vector, vector), ir.IRBuilder.select)


@intrinsic
def _everywhere(_: Any, number: Any) -> Any:
    return _instructions(vector(vector), lambda builder, repeated: repeated)


@intrinsic
def _read(_: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES], as float32."""

    def emit(builder: Any, at: Callable, *place: Any) -> Any:
        if array.dtype == types.float32:
            return builder.load(at(*place), align=4)
        pixels = builder.load(at(*place, ir.VectorType(cgutils.int8_t, LANES)), align=1)
        return builder.uitofp(pixels, FLOATS)

    return _instructions(vector(array, index, index), emit)


@intrinsic
def _write(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(builder: Any, at: Callable, row: Any, column: Any, value: Any) -> None:
        builder.store(value, at(row, column), align=4)

    return _instructions(types.void(array, index, index, vector), emit)


@intrinsic
def _two_to_the(_: Any, whole: Any) -> Any:
    """Moves each whole number into the exponent bits of a float."""

    def emit(builder: Any, whole: Any) -> Any:
        bits = builder.bitcast(builder.fadd(whole, FLOATS(2.0**23 + 127)), INTEGERS)
        return builder.bitcast(builder.shl(bits, INTEGERS(23)), FLOATS)

    return _instructions(vector(vector), emit)


# ---- The two matrix products, a block at a time. These Python loops run while compiling. ----


def _sums_of_products(builder: Any, group: Any, steps: Any, factors: Any, keep: Callable) -> None:
    """Σ left(m, t) · right(n, t) over t < steps. For each m < group, `keep` gets BLOCK of them."""
    left, right = factors
    sums = [[cgutils.alloca_once(builder, FLOATS) for _ in range(BLOCK)] for _ in range(GROUP)]
    for size in range(1, GROUP + 1):  # registers cannot be indexed, so each size has its own loop
        with builder.if_then(builder.icmp_signed("==", group, group.type(size))):
            for total in itertools.chain(*sums):
                builder.store(FLOATS(None), total)
            with cgutils.for_range(builder, steps) as loop:
                lefts = [left(m, loop.index) for m in range(size)]
                for n in range(BLOCK):
                    factor = right(n, loop.index)
                    for m in range(size):
                        product = builder.fmul(lefts[m], factor, flags=FUSED)
                        total = builder.fadd(builder.load(sums[m][n]), product, flags=FUSED)
                        builder.store(total, sums[m][n])
            for m in range(size):
                keep(m, [builder.load(total) for total in sums[m]])


def _plus(builder: Any, value: Any, constant: int) -> Any:
    return builder.add(value, value.type(constant))


def _prefetch(builder: Any, address: Any) -> None:
    """Start fetching from memory, without waiting. An address past the data does no harm."""
    call = [builder.inttoptr(address, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in call])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), call)


def _lane_totals(builder: Any, vectors: list) -> Any:
    """Four vectors become four numbers, by adding neighbouring lanes three times over."""

    def fold(a: Any, b: Any, lanes: list[int], apart: int) -> Any:
        others = [lane + apart for lane in lanes]
        return builder.fadd(_pick(builder, a, b, lanes), _pick(builder, a, b, others))

    evens = [0, 2, 8, 10, 4, 6, 12, 14]  # in the order that costs the CPU least
    first, second = (fold(a, b, evens, 1) for a, b in (vectors[:2], vectors[2:]))
    halves = fold(first, second, evens, 1)
    return fold(halves, halves, [0, 1, 2, 3], 4)


@intrinsic
def _forward_block(_: Any, w: Any, x: Any, o: Any, soon: Any, numbers: Any) -> Any:
    """o[k : k + group, j : j + BLOCK] = w[k : k + group] @ x[i : i + BLOCK].T

    Meanwhile it fetches from the BLOCK addresses in `soon`, moving on by `pace` bytes a step.
    """

    def emit(
        builder: Any, w: Callable, x: Callable, o: Callable, soon: Callable, numbers: Any
    ) -> None:
        k, group, i, j, steps, pace = cgutils.unpack_tuple(builder, numbers)

        def read(array: Callable, row: Any, t: Any) -> Any:
            return builder.load(array(row, builder.mul(t, t.type(LANES))), align=4)

        def weights(m: int, t: Any) -> Any:
            if m == 0:
                start = builder.load(soon(t.type(0), builder.urem(t, t.type(BLOCK)), t.type))
                _prefetch(builder, builder.add(start, builder.mul(t, pace)))
            return read(w, _plus(builder, k, m), t)

        def features(n: int, t: Any) -> Any:
            return read(x, _plus(builder, i, n), t)

        def keep(m: int, sums: list) -> None:
            totals = _lane_totals(builder, sums)
            builder.store(totals, o(_plus(builder, k, m), j, totals.type), align=4)

        _sums_of_products(builder, group, steps, (weights, features), keep)

    return _instructions(types.void(w, x, o, soon, types.UniTuple(index, 6)), emit)


@intrinsic
def _backward_block(_: Any, d: Any, x: Any, gradient: Any, numbers: Any) -> Any:
    """gradient[k : k + group, f : f + STRIP] += d[k : k + group] @ x[:count, f : f + STRIP]"""

    def emit(builder: Any, d: Callable, x: Callable, gradient: Callable, numbers: Any) -> None:
        k, group, f, count = cgutils.unpack_tuple(builder, numbers)

        def errors(m: int, i: Any) -> Any:
            return _repeat(builder, builder.load(d(_plus(builder, k, m), i, ir.FloatType())))

        def features(n: int, i: Any) -> Any:
            return builder.load(x(i, _plus(builder, f, n * LANES)), align=4)

        def keep(m: int, sums: list) -> None:
            for n, total in enumerate(sums):
                place = gradient(_plus(builder, k, m), _plus(builder, f, n * LANES))
                builder.store(builder.fadd(builder.load(place, align=4), total), place, align=4)

        _sums_of_products(builder, group, count, (errors, features), keep)

    return _instructions(types.void(d, x, gradient, types.UniTuple(index, 4)), emit)


# ---- The maths. A tile is rows[first : first + count]. ----


@helper
def _forward(data: tuple, first: int, count: int, w: ndarray, room: tuple, column: int) -> None:
    """Copy the tile into x, and set o[:, column : column + count] = w[: len(o)] xᵀ."""
    inputs, scale, rows = data
    x, o, soon = room
    features, groups = inputs.shape[1], (len(o) + GROUP - 1) // GROUP
    steps, pace = features // LANES + 1, (LANES * inputs.itemsize + groups - 1) // groups
    for i in range(0, count, BLOCK):
        for r in range(i, min(i + BLOCK, count)):
            row = rows[first + r]
            for n in range(features // LANES):
                _write(x, r, n * LANES, _read(inputs, row, n * LANES) * scale)
            for f in range(features - features % LANES, features):
                x[r, f] = inputs[row, f] * scale
        for k in range(0, len(o), GROUP):
            # Shuffled rows lie far apart in memory, so each group asks for part of the next block.
            fetched = k // GROUP * steps * pace
            for r in range(BLOCK):
                row = rows[min(first + i + BLOCK + r, len(rows) - 1)]
                soon[0, r] = inputs.ctypes.data + row * inputs.strides[0] + fetched
            _forward_block(w, x, o, soon, (k, min(GROUP, len(o) - k), i, column + i, steps, pace))


@helper
def _exp(z: Any) -> Any:
    """e**z for z ≤ 0, as 2**n · e**r with a whole n and a small r."""
    z = _where(z < -40, -40, z)  # as good as 0 beside the peak's 1, and n stays in range
    n = (z * 1.44269504 + 1.5 * 2**23) - 1.5 * 2**23  # so large a sum has no room for a fraction
    r = z - n * 0.69314718
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _two_to_the(n)


TARGET, GUESS, SHORTFALL, TOTAL = range(4)  # the lines of `notes`, which has a column for each row


@helper
def _cross_entropy(o: ndarray, notes: ndarray, count: int, share: float) -> tuple[float, int]:
    """Turn each gap o[k], of class k + 1, into (d[k + 1] − d[0]) · share, where share is 1 / B.

    Returns the summed loss and the number right.
    """
    for i in range(0, count, LANES):
        y = _read(notes, TARGET, i)
        peak = guess = true = _everywhere(0)  # class 0, whose gap to itself is 0
        for k in range(len(o)):
            gap = _read(o, k, i)
            guess, peak = _where(peak < gap, k + 1, guess), _where(peak < gap, gap, peak)
            true = _where(y == k + 1, gap, true)
        total = first = _exp(0 - peak)
        for k in range(len(o)):
            power = _exp(_read(o, k, i) - peak)
            _write(o, k, i, power)
            total = total + power
        part = share / total
        d_first = first * part - _where(y == 0, share, 0)
        for k in range(len(o)):
            _write(o, k, i, _read(o, k, i) * part - _where(y == k + 1, share, 0) - d_first)
        _write(notes, GUESS, i, guess)
        _write(notes, SHORTFALL, i, peak - true)
        _write(notes, TOTAL, i, total)
    loss, right, product = 0.0, 0, 1.0
    for i in range(count):
        right += notes[GUESS, i] == notes[TARGET, i]
        loss += notes[SHORTFALL, i]
        product *= notes[TOTAL, i]  # so that one logarithm serves the whole tile
    return loss + np.log(product), right


@helper
def _squared_error(o: ndarray, notes: ndarray, count: int, share: float) -> tuple[float, int]:
    """The same for regression, where no answer counts as right."""
    loss = 0.0
    for i in range(count):
        error = o[0, i] - notes[TARGET, i]
        o[0, i] = 2 * share * error
        loss += error * error
    return loss, 0


@inlined
def _pass(
    data: tuple, span: tuple, w: ndarray, room: tuple, gradient: ndarray
) -> tuple[float, int]:
    """Add Σ d xᵀ · share for rows[start:end] to the gradient. With no targets, only go forward."""
    inputs, scale, rows, targets = data
    start, end, share = span
    x, o, soon, notes = room
    total_loss, total_right = 0.0, 0
    for first in range(start, end, TILE):
        count = min(TILE, end - first)
        _forward((inputs, scale, rows), first, count, w, (x, o, soon), 0 if len(targets) else first)
        if not len(targets):
            continue
        for i in range(count):
            notes[TARGET, i] = targets[rows[first + i]]
        if len(w) > 1:
            loss, right = _cross_entropy(o, notes, count, share)
        else:
            loss, right = _squared_error(o, notes, count, share)
        for f in range(0, x.shape[1], STRIP):
            for k in range(0, len(o), GROUP):
                _backward_block(o, x, gradient, (k, min(GROUP, len(o) - k), f, count))
        total_loss, total_right = total_loss + loss, total_right + right
    return total_loss, total_right


@helper
def _clear(gradient: ndarray) -> None:
    for k in range(len(gradient)):
        for n in range(gradient.shape[1] // LANES):
            _write(gradient, k, n * LANES, 0)


@helper
def _update(w: ndarray, velocity: ndarray, second_half: ndarray, halved: bool, sgd: tuple) -> None:
    """The velocity comes with the first half added, and is left multiplied by the momentum."""
    lr, momentum, decay = sgd
    for k in range(len(w)):
        for n in range(w.shape[1] // LANES):
            f = n * LANES
            v = _read(velocity, k, f) + _read(decay, 0, f) * _read(w, k, f)
            if halved:
                v = v + _read(second_half, k, f)
            _write(w, k, f, _read(w, k, f) - lr * v)
            _write(velocity, k, f, (momentum * v + TINY) - TINY)  # rounds the tiniest to 0


# ---- Two threads. The leader can do it all, and redoes what its partner is late with. ----

# Where the halves of a batch are summed: the first, the leader's second, and the partner's second.
# The first goes straight into the velocity, so gradients[FIRST] is that.
FIRST, SECOND, PARTNERS = range(3)
ASKED, BEGUN, DONE = np.arange(3)  # the lines of `board`: the last step to have come so far
NEVER = 2**62
WORTH_HALVING, WORTH_A_THREAD = 100_000, 20_000_000  # multiply-adds: in a batch, and in a call


@intrinsic
def _post(_: Any, board: Any, line: Any, step: Any) -> Any:
    """Whoever sees this on the board also sees all that this thread wrote before."""

    def emit(builder: Any, at: Callable, line: Any, step: Any) -> None:
        builder.store_atomic(step, at(line, line.type(0), step.type), "release", 8)

    return _instructions(types.void(board, index, index), emit)


@intrinsic
def _posted(_: Any, board: Any, line: Any) -> Any:
    def emit(builder: Any, at: Callable, line: Any) -> Any:
        return builder.load_atomic(at(line, line.type(0), line.type), "acquire", 8)

    return _instructions(index(board, index), emit)


@helper
def _await(board: ndarray, line: int, step: int, patience: int) -> int:
    """The line once it reaches the step, or after `patience` looks: to sleep would take longer."""
    while patience and _posted(board, line) < step:
        patience -= 1
    return _posted(board, line)


@helper
def _is_mine(board: ndarray, leading: bool, step: int, half: int, patience: int) -> bool:
    """Whether this thread must sum this half. A late partner's sums are simply never used."""
    if leading and half == FIRST:
        _post(board, ASKED, step)
        return True
    if leading:
        return _posted(board, BEGUN) != step or _await(board, DONE, step, patience) != step
    if half == FIRST or _posted(board, BEGUN) == NEVER:
        return False
    asked = _await(board, ASKED, step, patience)
    if asked <= step:  # if the leader is behind, it has lost its core: do not hold on to this one
        _post(board, BEGUN, step if asked == step else NEVER)
    return asked == step


# ---- The loop. It serves for predicting too, as a second entry would be compiled separately. ----


@entry
def _run(leading: bool, data: tuple, sgd: tuple, state: tuple, room: tuple, shared: tuple) -> None:
    rows, targets = data[2], data[3]
    batch_size, first_half, rates, momentum = sgd
    w, gradients, decay = state
    board, sums = shared
    patience = 200_000 + batch_size * w.size // 8  # at least as long as half a step
    for step in range(len(rates)):
        start, end = step * batch_size, min((step + 1) * batch_size, len(rows))
        middle, share = min(start + first_half, end), 1 / (end - start)
        halved, place = middle < end, FIRST
        for half in range(2 if halved else 1):
            mine = _is_mine(board, leading, step, half, patience)
            place = half if mine and leading else PARTNERS  # where this half's sums will be
            if mine:
                gradient = gradients[place]
                if half == SECOND:  # the first is added straight to the velocity
                    _clear(gradient)
                span = (start, middle, share) if half == FIRST else (middle, end, share)
                sums[place, step, 0], sums[place, step, 1] = _pass(data, span, w, room, gradient)
        if not leading:
            _post(board, DONE, step)
        elif len(targets):
            _update(w, gradients[FIRST], gradients[place], halved, (rates[step], momentum, decay))
            if halved:
                sums[FIRST, step, 0] += sums[place, step, 0]
                sums[FIRST, step, 1] += sums[place, step, 1]


# ---- The way in: plain Python that pads the arrays to whole vectors. ----


def _padded(rows: int, features: int, weight: Any = 0, bias: Any = 0) -> ndarray:
    """The bias as one more column, then zeros up to a whole strip. It starts on a cache line."""
    width = (features // STRIP + 1) * STRIP
    memory = np.zeros(rows * width + CACHE_LINE, float32)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    result = memory[start : start + rows * width].reshape(rows, width)
    result[:, :features], result[:, features] = weight, bias
    return result


def _launch(data: tuple, sgd: tuple, state: tuple, o: ndarray) -> ndarray:
    """Run the loop, with a partner if one is allowed and worth starting. Returns the sums."""
    (inputs, _, rows, targets), (batch_size, first_half, rates, _) = data, sgd
    shared = np.full((3, CACHE_LINE), -1, np.intp), np.zeros((3, len(rates), 2))

    def run(leading: bool) -> None:
        x, notes = _padded(TILE, inputs.shape[1], bias=1), np.zeros((4, TILE), float32)
        room = x, o.copy() if len(targets) else o, np.zeros((1, BLOCK), np.intp), notes
        _run(leading, data, sgd, state, room, shared)

    worth_it = first_half < batch_size and len(rows) * state[0].size > WORTH_A_THREAD
    with on_a_spare_core(lambda: run(leading=False)) if worth_it else nullcontext():
        run(leading=True)
    return shared[1][FIRST]


def layer_outputs(
    inputs: ndarray, scale: float, rows: ndarray, weight: ndarray, bias: ndarray
) -> ndarray:
    """weight · (inputs[row] · scale) + bias for each row, shaped (outputs, rows)."""
    w = _padded(len(weight), weight.shape[1], weight, bias)
    result = np.empty((len(weight), len(rows) + BLOCK), float32)  # the last block may stick out
    # Without targets nothing is learned, and batches only serve to share out the rows.
    data, batch = (inputs, float32(scale), rows, np.zeros(0, float32)), 1024
    sgd = batch, batch // 2, np.zeros(-(-len(rows) // batch), float32), float32(0)
    unused = np.empty((3, *w.shape), float32)
    _launch(data, sgd, (w, unused, unused[0]), result)
    return result[:, : len(rows)]


class Descent:
    """SGD on `weight` and `bias`, which it updates in place."""

    def __init__(self, weight: ndarray, bias: ndarray, momentum: float, decay: float) -> None:
        self.weight, self.bias, self.momentum = weight, bias, float32(momentum)
        outputs, features = weight.shape
        self.w = w = _padded(outputs, features, weight, bias)
        w[:] = np.vstack([w[1:] - w[0], w.mean(axis=0)])  # one output is its own mean
        gradients = _padded(3 * outputs, features).reshape(3, *w.shape)
        self.state = w, gradients, _padded(1, features, decay, bias=0)

    def steps(
        self,
        inputs: ndarray,  # (N, features), uint8 or float32, to be multiplied by `scale`
        scale: float,
        targets: ndarray,  # (N,) float32: class indices, or numbers if there is only one output
        rows: ndarray,  # int64: the batches, one after another
        batch_size: int,
        rates: ndarray,  # a learning rate for each batch
    ) -> ndarray:
        """Take one step for each rate. Returns each batch's summed loss and number right."""
        outputs, features = self.weight.shape
        halved = batch_size >= 3 * TILE and batch_size * self.w.size > WORTH_HALVING
        first_half = -(-batch_size // (2 * BLOCK)) * BLOCK if halved else batch_size
        data = inputs, float32(scale), rows, targets
        sgd = batch_size, first_half, rates.astype(float32), self.momentum
        o = np.zeros((max(1, outputs - 1), TILE), float32)
        sums = _launch(data, sgd, self.state, o)
        with np.errstate(all="ignore"):  # an overflow is the trainer's to report
            gaps, mean = self.w[:-1], self.w[-1]
            first = mean - gaps.sum(axis=0) / outputs  # as each class is the first plus its gap
            w = np.vstack([first, gaps + first])
        self.weight[:], self.bias[:] = w[:, :features], w[:, features]
        return sums


def compile_for_pixels() -> None:
    """Numba compiles on first use and keeps the result on disk, so a dry run gets that over."""
    nothing = np.zeros((0, 1), np.uint8)
    layer_outputs(nothing, 1, np.zeros(0, np.int64), np.zeros((1, 1)), np.zeros(1))
