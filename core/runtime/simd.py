"""SIMD values for Numba: `LANES` floats that arithmetic treats as one number.

LLVM's loop vectoriser gives up on nested loops over small matrices. These types are LLVM vectors
from the start, which it splits into whatever registers the processor has. No operation here mixes
lanes, so a lane's result never depends on the others.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# One AVX-512 register of float32.
LANES = 16

# Numba's annotations count the typing context as an argument, which callers do not pass.
intrinsic: Callable[..., Any] = extending.intrinsic


class Lanes(types.Type):
    """`LANES` values of one floating-point type."""

    def __init__(self, scalar: Any) -> None:
        self.scalar = scalar
        super().__init__(name=f"Lanes({scalar})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.scalar).get_value_type()
        vector = ir.VectorType(element, LANES)
        super().__init__(manager, lanes, vector)  # type: ignore[no-untyped-call]


def _as_lanes(context: Any, builder: Any, value: Any, source: Any, target: Lanes) -> Any:
    vector = context.get_value_type(target)
    if source == target:
        return value
    if isinstance(source, Lanes):
        widens = source.scalar.bitwidth < target.scalar.bitwidth
        return (builder.fpext if widens else builder.fptrunc)(value, vector)
    scalar = context.cast(builder, value, source, target.scalar)
    first = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        _as_lanes(context, builder, value, source, signature.return_type)
        for value, source in zip(values, signature.args, strict=True)
    ]


@intrinsic
def lanes_of(typing: Any, value: Any, dtype: Any) -> Any:
    """A number repeated in every lane, or lanes converted, as `dtype`."""
    result = Lanes(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], value, result)

    return result(value, dtype), emit


@intrinsic
def stack_lanes(typing: Any, count: Any, dtype: Any) -> Any:
    """Uninitialised, aligned room for `count` (a constant) lane values on the caller's stack."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    item = Lanes(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(item), size=count.literal_value)

    return types.CPointer(item)(count, dtype), emit


@intrinsic
def scalars(typing: Any, pointer: Any) -> Any:
    """The same memory by single numbers: lane `l` of item `i` is at `i * LANES + l`."""
    result = types.CPointer(pointer.dtype.scalar)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(pointer), emit


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0].type
        function = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector]),
            f"llvm.sqrt.v{LANES}f{value.scalar.bitwidth}",
        )
        return builder.call(function, values)

    return value(value), emit


@intrinsic
def if_above(typing: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where value > limit, `otherwise` in the rest and for NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, chosen, other = _operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", left, right), chosen, other)

    return value(value, limit, then, otherwise), emit


@intrinsic
def any_positive(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        positive = builder.fcmp_ordered(">", values[0], values[0].type(None))
        bits = builder.bitcast(positive, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(value), emit


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    """Lanes with lanes, or with a number on either side."""

    def result_type(left: Any, right: Any) -> Lanes | None:
        return next((side for side in (left, right) if isinstance(side, Lanes)), None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, values)
        # "contract" allows fused multiply-adds and nothing else of fast maths.
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for symbol in operators:
        type_callable(symbol)(lambda typing: result_type)
        for sides in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(symbol, *sides)(emit)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv)
