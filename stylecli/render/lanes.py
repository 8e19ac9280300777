"""One or two packed pixels as a SIMD value, which numba does not find by itself.

Such values can be added, and multiplied by each other or by a number.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from stylecli.kernels import inlined
from stylecli.render.rules import LANES


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.vector = ir.VectorType(ir.FloatType(), count)
        super().__init__(f"lanes{count}")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
_ONE, _TWO = _Lanes(LANES), _Lanes(2 * LANES)


def _picked(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(
        first, second, ir.VectorType(ir.IntType(32), len(lanes))([*lanes])
    )


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each number in all lanes of a value like the result."""
    vector = signature.return_type.vector

    def spread(value: Any, kind: Any) -> Any:
        if isinstance(kind, _Lanes):
            return value
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
        return _picked(builder, first, first, [0] * vector.count)

    return list(map(spread, values, signature.args))


def _arithmetic(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return getattr(builder, instruction)(*_spread(context, builder, *call), flags=["contract"])

    type_callable(operation)(lambda _: lambda a, b: a if isinstance(a, _Lanes) else None)
    for other in (_Lanes, types.Number):
        lower_builtin(operation, _Lanes, other)(generate)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: _Lanes) -> Any:
    array = signature.args[0]
    assert array.dtype == types.float32 and array.layout == "C"
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), kind.vector.as_pointer())


def _loading(kind: _Lanes) -> Any:
    def load(_: Any, array: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, *call: Any) -> Any:
            return builder.load(_address(context, builder, *call, kind), align=4)

        return kind(array, types.intp), generate

    return intrinsic(load)


load, load_two = _loading(_ONE), _loading(_TWO)  # from a position in the flattened array


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, value), align=4)

    return types.void(array, types.intp, value), generate


@intrinsic
def two(_: Any, left: Any, right: Any) -> Any:
    """Two pixels, or two numbers, side by side."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        a, b = _spread(context, builder, *call)
        return _picked(builder, a, b, [*range(LANES), *range(a.type.count, a.type.count + LANES)])

    return _TWO(left, right), generate


@intrinsic
def summed(_: Any, pixels: Any) -> Any:
    """Two pixels as one."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        halves = [_picked(builder, *values * 2, range(k, k + LANES)) for k in (0, LANES)]
        return builder.fadd(*halves)

    return _ONE(pixels), generate


@intrinsic
def unless_below(_: Any, weight: Any, values: Any, least: Any) -> Any:
    """`weight`, but 0 in the lanes where `values` are below `least`."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        weights, found, limits = _spread(context, builder, *call)
        return builder.select(builder.fcmp_ordered(">=", found, limits), weights, found.type(None))

    return values(weight, values, least), generate


@inlined
def add_lanes(target: np.ndarray, at: int, weight: float, source: np.ndarray, start: int) -> None:
    store(target, at, load(target, at) + load(source, start) * weight)
