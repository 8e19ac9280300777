"""Short vectors of float32 for kernels, where numba finds no SIMD by itself.

A vector takes arithmetic, `abs`, `min`, `max`, `np.floor` and `np.sqrt`, beside another or a
number. A comparison gives a mask, for `&`, `none` and `where`. Positions are in the flattened
array, and are not checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from stylecli.hardware.kernels import inlined

_FAST = ["fast"]
_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, count: int, element: Any = ir.FloatType()) -> None:  # noqa: B008
        self.count, self.stored = count, ir.VectorType(element, count)
        super().__init__(f"vector{count}{element}")


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.stored))
_FOUR, _EIGHT = _Vector(4), _Vector(8)


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Vector)), None)


def _picked(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _on_vectors(build: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator whose `build` gets each number in all lanes of a vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        like = _Vector(_first_vector(*signature.args, signature.return_type).count)

        def spread(value: Any, kind: Any) -> Any:
            if isinstance(kind, _Vector):
                return value
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(like.stored(None), number, _INT(0))
            return _picked(builder, first, first, [0] * like.count)

        return build(builder, *map(spread, values, signature.args))

    return generate


def _binary(function: Any, build: Callable[..., Any], masks: bool = False) -> None:
    def result(a: Any, b: Any) -> Any:
        kind = _first_vector(a, b)
        return _Vector(kind.count, ir.IntType(1)) if kind and masks else kind

    type_callable(function)(lambda _: result)
    for pair in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *pair)(_on_vectors(build))


def _unary(function: Any, name: str) -> None:
    def build(builder: Any, x: Any) -> Any:
        kind, full = ir.FunctionType(x.type, [x.type]), f"llvm.{name}.v{x.type.count}f32"
        return builder.call(get_or_insert_function(builder.module, kind, full), [x])

    type_callable(function)(lambda _: lambda x: _first_vector(x))
    lower_builtin(function, _Vector)(_on_vectors(build))


def _less(builder: Any, a: Any, b: Any) -> Any:
    return builder.fcmp_ordered("<", a, b, flags=_FAST)


_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_binary(operator.and_, lambda builder, a, b: builder.and_(a, b))
_binary(operator.lt, _less, masks=True)
_binary(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), masks=True)
_binary(operator.ge, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), masks=True)
_binary(operator.gt, lambda builder, a, b: _less(builder, b, a), masks=True)
_binary(min, lambda builder, a, b: builder.select(_less(builder, a, b), a, b))
_binary(max, lambda builder, a, b: builder.select(_less(builder, b, a), a, b))
_unary(abs, "fabs")
_unary(np.floor, "floor")
_unary(np.sqrt, "sqrt")


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    return _Vector(mask.count)(mask, yes, no), _on_vectors(ir.IRBuilder.select)


@intrinsic
def none(_: Any, mask: Any) -> Any:
    bits = ir.IntType(mask.count)

    def build(builder: Any, lanes: Any) -> Any:
        return builder.icmp_unsigned("==", builder.bitcast(lanes, bits), bits(0))

    return types.boolean(mask), _on_vectors(build)


@intrinsic
def beside(_: Any, left: Any, right: Any) -> Any:
    """Eight lanes: four of `left` and four of `right`, which are both vectors or both numbers."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        return _picked(builder, a, b, [*range(4), *range(a.type.count, a.type.count + 4)])

    return _EIGHT(left, right), _on_vectors(build)


@intrinsic
def folded(_: Any, eight: Any) -> Any:
    """The sum of its two halves."""

    def build(builder: Any, x: Any) -> Any:
        return builder.fadd(_picked(builder, x, x, range(4)), _picked(builder, x, x, range(4, 8)))

    return _FOUR(eight), _on_vectors(build)


def _data(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    assert signature.args[0].layout == "C"
    return context.make_array(signature.args[0])(context, builder, values[0]).data


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: _Vector) -> Any:
    assert context.get_data_type(signature.args[0].dtype) == kind.stored.element
    first = builder.gep(_data(context, builder, signature, values), [values[1]])
    return builder.bitcast(first, kind.stored.as_pointer())


def _loading(kind: _Vector) -> Any:
    def load(_: Any, array: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature, values, kind), align=4)

        return kind(array, types.intp), generate

    return intrinsic(load)


load4, load8 = _loading(_FOUR), _loading(_EIGHT)


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def store_whole(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Into int32, rounded towards 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = _Vector(vector.count, _INT)
        address = _address(context, builder, signature, values, kind)
        builder.store(builder.fptosi(values[2], kind.stored), address, align=4)

    return types.void(array, types.intp, vector), generate


def _gathered(
    context: Any, builder: Any, signature: Any, values: Any, lanes: Sequence[int] = range(8)
) -> Any:
    source, index = (
        context.make_array(kind)(context, builder, value).data
        for kind, value in zip(signature.args[:2], values[:2], strict=True)
    )
    found = ir.VectorType(context.get_data_type(signature.args[0].dtype), len(lanes))(None)
    for to, lane in enumerate(map(_INT, lanes)):
        at = builder.load(builder.gep(builder.gep(index, [values[2]]), [lane]))
        value = builder.load(builder.gep(source, [at]))
        found = builder.insert_element(found, value, _INT(to))
    return found


@intrinsic
def take(_: Any, array: Any, index: Any, at: Any) -> Any:
    """array[index[at : at + 8]], of float32."""
    return _EIGHT(array, index, types.intp), _gathered


@intrinsic
def take_quarters(_: Any, array: Any, index: Any, at: Any) -> Any:
    """The same of uint64, as four vectors: its 16-bit parts, the lowest first."""
    result, words = types.UniTuple(_EIGHT, 4), ir.VectorType(_INT, 8)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # In this order, no value has to cross the middle of a register.
        low, high = [
            builder.bitcast(_gathered(context, builder, signature, values, lanes), words)
            for lanes in ((0, 1, 4, 5), (2, 3, 6, 7))
        ]
        parts = []
        for first in range(2):
            half = _picked(builder, low, high, [first + k for k in (0, 2, 8, 10, 4, 6, 12, 14)])
            parts += [builder.and_(half, words(0xFFFF)), builder.lshr(half, words(16))]
        return context.make_tuple(
            builder, result, [builder.sitofp(p, _EIGHT.stored) for p in parts]
        )

    return result(array, index, types.intp), generate


@inlined
def add_lanes(target: np.ndarray, at: int, weight: float, source: np.ndarray, start: int) -> None:
    """Four of the source's values, times `weight`, to the target's."""
    store(target, at, load4(target, at) + load4(source, start) * weight)
