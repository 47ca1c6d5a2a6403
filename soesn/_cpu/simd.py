"""Short vectors for the CNN's kernel, which LLVM keeps in registers on any processor.

numba vectorises only long plain loops. The CNN has short ones, and needs their running sums to
stay in registers. Nothing here checks bounds: callers leave `SLACK` spare values at the end of
every buffer.

numba's cache does not notice an edit to this file: delete `__pycache__` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

WIDE_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
LANES = 16 if WIDE_REGISTERS else 8
SLACK = 4 * LANES

Pointer = Any
_INT = ir.IntType(32)


class Vector(types.Type):
    """The numba type of `lanes` floats."""

    def __init__(self, dtype: types.Float, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _repeat(builder: Any, value: Any, lanes: int) -> Any:
    """Inside an intrinsic: the LLVM vector with `value` in every lane."""
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, lanes), None))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    return _repeat(builder, context.cast(builder, value, given, vector.dtype), vector.lanes)


def _call(builder: Any, name: str, vector: Vector, returns: Any, *values: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    name = f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


@intrinsic
def address(_: Any, array: Any) -> Any:
    """A pointer to a contiguous array, which the caller must keep alive."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


def _loader(vector: Vector) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(builder.gep(args[0], [args[1]]), target), align=1)

    return emit


@intrinsic(prefer_literal=True)
def load(_: Any, pointer: Any, start: Any, lanes: Any) -> Any:
    """`pointer[start : start + lanes]`, for a constant `lanes`."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(pointer.dtype, lanes.literal_value)
    return vector(pointer, types.intp, lanes), _loader(vector)


@intrinsic
def load_like(_: Any, pointer: Any, start: Any, like: Any) -> Any:
    """As `load`, with as many lanes as the vector `like`."""
    return like(pointer, types.intp, like), _loader(like)


@intrinsic
def store(_: Any, pointer: Any, start: Any, vector: Any) -> Any:
    """`pointer[start : start + lanes] = vector`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = builder.bitcast(builder.gep(args[0], [args[1]]), args[2].type.as_pointer())
        builder.store(args[2], target, align=1)
        return context.get_dummy_value()

    return types.none(pointer, types.intp, vector), emit


@intrinsic
def keep_first(_: Any, vector: Any, count: Any, fill: Any) -> Any:
    """The first `count` lanes, and `fill` in the others."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lane = ir.Constant(ir.VectorType(_INT, vector.lanes), list(range(vector.lanes)))
        kept = builder.icmp_signed("<", lane, _repeat(builder, args[1], vector.lanes))
        return builder.select(kept, args[0], _as_vector(context, builder, args[2], fill, vector))

    return vector(vector, types.int32, fill), emit


@intrinsic
def flush(_: Any, vector: Any, tiny: Any) -> Any:
    """Zero in every lane whose size is below `tiny`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        size = _call(builder, "fabs", vector, args[0].type, args[0])
        small = builder.fcmp_ordered("<", size, _as_vector(context, builder, args[1], tiny, vector))
        return builder.select(small, ir.Constant(args[0].type, None), args[0])

    return vector(vector, tiny), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _call(builder, "sqrt", vector, args[0].type, args[0])

    return vector(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        element = args[0].type.element
        result = _call(builder, "vector.reduce.fadd", vector, element, element(0), args[0])
        result.fastmath.add("reassoc")
        return result

    return vector.dtype(vector), emit


@intrinsic
def peak(_: Any, vector: Any) -> Any:
    """The largest value and its first lane. With NaN, the lane is still a valid one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        largest = _call(builder, "vector.reduce.fmax", vector, args[0].type.element, args[0])
        largest.fastmath.add("nnan")
        equal = builder.fcmp_unordered("==", args[0], _repeat(builder, largest, vector.lanes))
        bits = builder.zext(builder.bitcast(equal, ir.IntType(vector.lanes)), ir.IntType(64))
        last_lane = ir.IntType(64)(1 << (vector.lanes - 1))
        lane = builder.cttz(builder.or_(bits, last_lane), ir.IntType(1)(1))
        return context.make_tuple(builder, signature.return_type, [largest, lane])

    return types.Tuple([vector.dtype, types.int64])(vector), emit


def _define_arithmetic(operators: list[Callable[..., Any]], instruction: str) -> None:
    """Let `a + b` and the like take two vectors, or a vector and a number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            operands = [_as_vector(context, builder, *pair, vector) for pair in pairs]
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return vector(left, right), emit

    def implement(left, right):  # type: ignore[no-untyped-def]  # numba compares signatures
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: apply(left, right)
        return None

    for function in operators:
        overload(function, jit_options={"forceinline": True})(implement)


_define_arithmetic([operator.add, operator.iadd], "fadd")
_define_arithmetic([operator.sub], "fsub")
_define_arithmetic([operator.mul], "fmul")
_define_arithmetic([operator.truediv], "fdiv")
