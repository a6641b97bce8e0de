"""Minibatch SGD for one linear layer, compiled by Numba: the fast twin of `torch_engine.py`.

The bias is treated as the weight of one more feature, which is always 1. Then, for a batch of B
rows x with targets y, and weights W of shape (outputs, features):

    o = W x
    d = softmax(o) − onehot(y)  for cross-entropy,  or  d = 2 (o − y)  for squared error
    velocity = momentum · velocity + Σ d xᵀ / B + weight_decay · W
    W = W − lr · velocity

The speed comes from keeping sums in the CPU's vector registers, so that each number fetched from
memory is used several times. Nothing here starts a thread or keeps state, so any number of runs can
call it at once. There are no bounds checks: `Dataset` vouches for the shapes and the labels.

Read from `sgd_steps`, at the bottom, upward.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy import float32, ndarray

TILE = 32  # rows converted to float32 at a time: few enough to stay in the cache
BLOCK = 4  # rows that go forward together
NARROW, WIDE = 8, 32  # features in a vector, going forward and going backward
CACHE_LINE = 64  # bytes
TINY = float32(1e-20)  # numbers far below this change no result, but slow many CPUs a hundredfold

# Only "contract" (a·b + c in one instruction): other fast-math flags could hide NaN and infinity.
_OPTIONS = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "_nrt": False}
entry = njit(cache=True, **_OPTIONS)
helper = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)


# ---- Vectors. Numba has none, so these few lines borrow LLVM's, which work on any CPU. ----


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


def _pointer(context: Any, builder: Any, signature: Any, args: Any, to: Any) -> Any:
    """The address of array[row, column], which are the first three arguments."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    item = cgutils.get_item_pointer(context, builder, kind, array, args[1:3], wraparound=False)
    return builder.bitcast(item, to.as_pointer())


@intrinsic(prefer_literal=True)
def _zeros(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return Vector(lanes.literal_value)(lanes), generate


@intrinsic(prefer_literal=True)
def _read(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """array[row, column : column + lanes]"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_pointer(context, builder, signature, args, vector), align=4)

    return Vector(lanes.literal_value)(array, types.intp, types.intp, lanes), generate


@intrinsic
def _add_to(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """array[row, column : column + lanes] += vector"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _pointer(context, builder, signature, args, args[3].type)
        builder.store(builder.fadd(builder.load(pointer, align=4), args[3]), pointer, align=4)

    return types.void(array, types.intp, types.intp, vector), generate


@intrinsic
def _madd(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """total + factor · vector, where the factor is a vector or a single number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, factor, vector = args
        if factor.type != vector.type:
            first = builder.insert_element(vector, factor, cgutils.int32_t(0))
            everywhere = ir.VectorType(cgutils.int32_t, vector.type.count)(None)
            factor = builder.shuffle_vector(first, first, everywhere)
        product = builder.fmul(factor, vector, flags=["contract"])
        return builder.fadd(total, product, flags=["contract"])

    return vector(total, factor, vector), generate


@intrinsic
def _sum(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), args[0].type])
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(-0.0), args[0]], fastmath=["reassoc"])

    return types.float32(vector), generate


@intrinsic
def _prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Start fetching array[row, column] from memory, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _pointer(context, builder, signature, args, cgutils.int8_t)
        call = [pointer, *(cgutils.int32_t(flag) for flag in (0, 2, 1))]  # to read, near, data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in call])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), call)

    return types.void(array, types.intp, types.intp), generate


# ---- The maths, for one tile of rows: rows[first : first + count]. ----


@helper
def _forward(data: tuple, first: int, count: int, w: ndarray, x: ndarray, o: ndarray) -> None:
    """Copy the tile into x and set o = x wᵀ, four rows by two outputs at a time."""
    inputs, scale, rows = data
    features, pairs = inputs.shape[1], len(w) // 2
    for i in range(0, count, BLOCK):
        for r in range(i, min(i + BLOCK, count)):
            row = rows[first + r]
            for f in range(features):
                x[r, f] = float32(inputs[row, f]) * scale
        ahead = first + i + 2 * BLOCK
        for pair in range(pairs):
            # Shuffled rows lie far apart, so ask for later ones early, and a few at a time.
            for r in range(ahead + pair, min(ahead + BLOCK, len(rows)), pairs):
                for f in range(0, features, CACHE_LINE // inputs.itemsize):
                    _prefetch(inputs, rows[r], f)
            k, j = 2 * pair, 2 * pair + 1
            k0 = k1 = k2 = k3 = j0 = j1 = j2 = j3 = _zeros(NARROW)
            for f in range(0, features + 1, NARROW):
                wk, wj = _read(w, k, f, NARROW), _read(w, j, f, NARROW)
                x0, x1 = _read(x, i, f, NARROW), _read(x, i + 1, f, NARROW)
                x2, x3 = _read(x, i + 2, f, NARROW), _read(x, i + 3, f, NARROW)
                k0, j0 = _madd(k0, wk, x0), _madd(j0, wj, x0)
                k1, j1 = _madd(k1, wk, x1), _madd(j1, wj, x1)
                k2, j2 = _madd(k2, wk, x2), _madd(j2, wj, x2)
                k3, j3 = _madd(k3, wk, x3), _madd(j3, wj, x3)
            o[i, k], o[i + 1, k], o[i + 2, k], o[i + 3, k] = _sum(k0), _sum(k1), _sum(k2), _sum(k3)
            o[i, j], o[i + 1, j], o[i + 2, j], o[i + 3, j] = _sum(j0), _sum(j1), _sum(j2), _sum(j3)


@helper
def _exp(z: float32) -> float32:
    """e**z for z ≤ 0, as 2**n · e**r with a small r. Unlike np.exp, it runs on whole vectors."""
    z = float32(-40) if z < float32(-40) else z
    n = np.floor(z * float32(1 / 0.69314718) + float32(0.5))
    r = z - n * float32(0.69314718)
    series = float32(1 / 24) + r * (float32(1 / 120) + r * float32(1 / 720))
    series = float32(1) + r * (float32(1) + r * (float32(0.5) + r * (float32(1 / 6) + r * series)))
    return series * np.int32((np.int32(n) + 127) << 23).view(float32)  # the bits of 2**n


@helper
def _cross_entropy(
    o: ndarray, flat_o: ndarray, y: ndarray, count: int, classes: int, share: float32
) -> tuple[float, int]:
    """Turn the logits o into d · share. Returns the summed loss and the number that were right."""
    loss, right = 0.0, 0
    for i in range(count):
        best, peak = 0, o[i, 0]
        for k in range(1, classes):
            best, peak = (k, o[i, k]) if o[i, k] > peak else (best, peak)
        for k in range(classes):
            o[i, k] -= peak
        loss -= o[i, int(y[i])]
        right += best == y[i]
    for n in range(count * o.shape[1]):
        flat_o[n] = _exp(flat_o[n])
    for i in range(count):
        total = float32(0)
        for k in range(classes):
            total += o[i, k]
        part = share / total
        for k in range(classes):
            o[i, k] *= part
        o[i, int(y[i])] -= share
        loss += np.log(total)
    return loss, right


@helper
def _squared_error(o: ndarray, y: ndarray, count: int, share: float32) -> tuple[float, int]:
    """The same for regression, where no answer counts as right."""
    loss = 0.0
    for i in range(count):
        error = o[i, 0] - y[i]
        o[i, 0] = float32(2) * error * share
        loss += error * error
    return loss, 0


@helper
def _backward(x: ndarray, d: ndarray, count: int, velocity: ndarray) -> None:
    """velocity += dᵀ x, a wide strip of features by two outputs at a time."""
    for f in range(0, x.shape[1], WIDE):
        for k in range(0, len(velocity), 2):
            first = second = _zeros(WIDE)
            for i in range(count):
                strip = _read(x, i, f, WIDE)
                first, second = _madd(first, d[i, k], strip), _madd(second, d[i, k + 1], strip)
            _add_to(velocity, k, f, first)
            _add_to(velocity, k + 1, f, second)


@entry
def _train(data: tuple, task: tuple, sgd: tuple, state: tuple, room: tuple, sums: ndarray) -> None:
    rows = data[2]
    targets, outputs = task
    batch_size, rates, momentum, decay = sgd
    w, velocity = state
    x, o, flat_o, y = room
    for step in range(len(rates)):
        start, end = step * batch_size, min((step + 1) * batch_size, len(rows))
        share, lr = float32(1 / (end - start)), rates[step]
        for first in range(start, end, TILE):
            count = min(TILE, end - first)
            for i in range(count):
                y[i] = targets[rows[first + i]]
            _forward(data, first, count, w, x, o)
            if outputs > 1:
                loss, right = _cross_entropy(o, flat_o, y, count, outputs, share)
            else:
                loss, right = _squared_error(o, y, count, share)
            _backward(x, o, count, velocity)
            sums[step, 0] += loss
            sums[step, 1] += right
        for k in range(outputs):
            for f in range(w.shape[1]):
                v = velocity[k, f] + decay[f] * w[k, f]
                w[k, f] -= lr * v
                velocity[k, f] = (momentum * v + TINY) - TINY  # the next batch adds to this


@entry
def _predict(data: tuple, w: ndarray, x: ndarray, o: ndarray, result: ndarray) -> None:
    outputs, total = result.shape
    for first in range(0, total, TILE):
        count = min(TILE, total - first)
        _forward(data, first, count, w, x, o)
        for k in range(outputs):
            for i in range(count):
                result[k, first + i] = o[i, k]


# ---- The way in: plain Python that pads the arrays to whole vectors. ----


def padded_zeros(rows: int, features: int) -> ndarray:
    """Room for the bias column too, in pairs of rows and whole strips, starting on a cache line."""
    height, width = rows + rows % 2, (features // WIDE + 1) * WIDE
    memory = np.zeros(height * width + CACHE_LINE, float32)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + height * width].reshape(height, width)


def _workbench(weight: ndarray, bias: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    outputs, features = weight.shape
    w, x = padded_zeros(outputs, features), padded_zeros(TILE, features)
    w[:outputs, :features], w[:outputs, features], x[:, features] = weight, bias, 1
    return w, x, np.zeros((TILE, len(w)), float32)


def compile_for(input_type: str) -> None:
    """Numba compiles on first use and keeps the result on disk, so a dry run gets that over."""
    inputs, rows = np.zeros((1, 1), input_type), np.zeros(1, np.int64)
    layer = np.zeros((2, 1), float32), np.zeros(2, float32)
    layer_outputs(inputs, 1, rows, *layer)
    sgd_steps(
        inputs, 1, np.zeros(1, float32), rows, 1, np.zeros(1), 0, 0, *layer, padded_zeros(2, 1)
    )


def layer_outputs(
    inputs: ndarray, scale: float, rows: ndarray, weight: ndarray, bias: ndarray
) -> ndarray:
    """weight · (inputs[row] · scale) + bias for each row, shaped (outputs, rows)."""
    result = np.empty((len(weight), len(rows)), float32)
    _predict((inputs, float32(scale), rows), *_workbench(weight, bias), result)
    return result


def sgd_steps(
    inputs: ndarray,  # (N, features), uint8 or float32, to be multiplied by `scale`
    scale: float,
    targets: ndarray,  # (N,) float32: class indices, or numbers if there is only one output
    rows: ndarray,  # int64: the batches, one after another
    batch_size: int,
    rates: ndarray,  # a learning rate for each batch
    momentum: float,
    weight_decay: float,
    weight: ndarray,  # (outputs, features), updated in place
    bias: ndarray,  # (outputs,), updated in place
    velocity: ndarray,  # from `padded_zeros`, kept from call to call
) -> ndarray:
    """Take one step for each rate. Returns each batch's summed loss and number right."""
    outputs, features = weight.shape
    w, x, o = _workbench(weight, bias)
    decay = np.zeros(w.shape[1], float32)
    decay[:features] = weight_decay  # but not for the bias
    sums = np.zeros((len(rates), 2))
    _train(
        (inputs, float32(scale), rows),
        (targets, outputs),
        (batch_size, rates.astype(float32), float32(momentum), decay),
        (w, velocity),
        (x, o, o.ravel(), np.zeros(TILE, float32)),
        sums,
    )
    weight[:], bias[:] = w[:outputs, :features], w[:outputs, features]
    return sums
