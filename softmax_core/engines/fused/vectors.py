"""Vectors of LANES float32 numbers. Numba has none, so these are LLVM's, which suit any CPU."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

# Numba does not document the last two. They turn off reference counts and an unused wrapper.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
compiled = njit(no_cpython_wrapper=True, **OPTIONS)

LANES = 8
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(cgutils.int32_t, LANES)
FMA = ["contract"]  # a·b + c in one instruction. Other fast-math flags could hide NaN


class Vector(types.Type):
    """A number, or a truth value, in each lane."""


vector, mask, index = Vector("vector"), Vector("mask"), types.intp


@extending.register_model(Vector)
class VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        lanes = FLOATS if kind == vector else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, kind, lanes)


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """A vector of these lanes, where the second's are numbered on from the first's."""
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


def broadcast(builder: Any, number: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(FLOATS(None), number, cgutils.int32_t(0))
    return shuffle(builder, first, first, [0] * lanes)


@extending.lower_cast(types.Number, Vector)
def _number_to_vector(context: Any, builder: Any, kind: Any, _: Any, number: Any) -> Any:
    return broadcast(builder, context.cast(builder, number, kind, types.float32))


def _elementwise(function: Callable, result: Vector, emit: Callable) -> None:
    """Teach Numba an operator. As in NumPy, a plain number is broadcast to every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(context.cast(builder, arg, kind, vector) for arg, kind in pairs))

    extending.type_callable(function)(lambda _: lambda a, b: result if vector in (a, b) else None)
    for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        extending.lower_builtin(function, *kinds)(generate)


_elementwise(operator.add, vector, lambda builder, a, b: builder.fadd(a, b, flags=FMA))
_elementwise(operator.sub, vector, lambda builder, a, b: builder.fsub(a, b, flags=FMA))
_elementwise(operator.mul, vector, lambda builder, a, b: builder.fmul(a, b, flags=FMA))
_elementwise(operator.truediv, vector, lambda builder, a, b: builder.fdiv(a, b))
_elementwise(operator.lt, mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_elementwise(operator.eq, mask, lambda builder, a, b: builder.fcmp_ordered("==", a, b))


def instruction(result: Any, *kinds: Any) -> Callable:
    """Make `emit(builder, *arguments)`, which writes LLVM code, callable from compiled code.

    The kind `types.Array` takes any matrix, which arrives as a function from a place to a pointer.
    """

    def define(emit: Callable) -> Callable:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def unpacked(kind: Any, value: Any) -> Any:
                def pointer(row: Any, column: Any, lanes: int = LANES) -> Any:
                    array = context.make_array(kind)(context, builder, value)
                    item = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
                    wide = ir.VectorType(context.get_data_type(kind.dtype), lanes)
                    return builder.bitcast(item, wide.as_pointer()) if lanes > 1 else item

                return pointer if isinstance(kind, types.Array) else value

            builder.function.attributes.add("optsize")  # unrolled loops would run out of registers
            values = cgutils.unpack_tuple(builder, *args)
            return emit(builder, *map(unpacked, signature.args[0], values))

        def typed(_: Any, *given: Any) -> tuple:
            taken = [g if k is types.Array else k for k, g in zip(kinds, given, strict=True)]
            return result(types.Tuple(taken)), generate

        return extending.intrinsic(typed)

    return define


@instruction(vector, mask, vector, vector)
def where(builder: Any, condition: Any, yes: Any, no: Any) -> Any:
    return builder.select(condition, yes, no)


@instruction(vector, vector)
def full(builder: Any, number: Any) -> Any:
    return number


@instruction(vector, types.Array, index, index)
def load(builder: Any, array: Callable, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES] as float32, from float32 or uint8."""
    values = builder.load(array(row, column), align=1)
    return values if values.type == FLOATS else builder.uitofp(values, FLOATS)


@instruction(types.void, types.Array, index, index, vector)
def store(builder: Any, array: Callable, row: Any, column: Any, value: Any) -> None:
    builder.store(value, array(row, column), align=4)


@instruction(vector, vector)
def sqrt(builder: Any, values: Any) -> Any:
    kind = ir.FunctionType(FLOATS, [FLOATS])
    return builder.call(builder.module.declare_intrinsic("llvm.sqrt.v8f32", fnty=kind), [values])


@instruction(vector, vector)
def _two_to_the(builder: Any, n: Any) -> Any:
    """Shifts each integer n into the exponent bits of a float."""
    bits = builder.bitcast(builder.fadd(n, FLOATS(2.0**23 + 127)), INTEGERS)
    return builder.bitcast(builder.shl(bits, INTEGERS(23)), FLOATS)


@compiled
def exp(z: Any) -> Any:
    """e**z for z ≤ 0, as 2**n · e**r with an integer n and a small r."""
    z = where(z < -40, -40, z)  # e**−40 is negligible beside e**0, and n stays in range
    n = (z * 1.44269504 + 1.5 * 2**23) - 1.5 * 2**23  # adding 1.5·2²³ rounds to an integer
    r = z - n * 0.69314718
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _two_to_the(n)
