"""A set of 512 bits as one value in a kernel, with `&`, `|` and `^`.

Numba leaves loops as short as eight words unvectorised. LLVM's vector type keeps the set in one
register, or in as few as the processor allows.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from stream_app.core.kernels.intervals.arrays import LANE_WORDS

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANE_WORDS)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits LLVM code callable from kernels."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return emit(context, builder, *arguments)

        typers = {
            1: lambda context, first: (signature, generate),
            2: lambda context, first, second: (signature, generate),
            3: lambda context, first, second, third: (signature, generate),
        }
        return intrinsic(typers[len(signature.args)])

    return define


_sets = types.uint64[:, ::1]


def _address(context: Any, builder: Any, sets: Any, index: Any) -> Any:
    words = context.make_array(_sets)(context, builder, sets).data
    return builder.gep(builder.bitcast(words, _VECTOR.as_pointer()), [index])


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(result, [_VECTOR]), f"llvm.{name}.v{LANE_WORDS}i64"
    )
    return builder.call(function, [vector])


@_instruction(_lanes(_sets, types.int64))
def load(context: Any, builder: Any, sets: Any, index: Any) -> Any:
    return builder.load(_address(context, builder, sets, index), align=8)


@_instruction(types.void(_sets, types.int64, _lanes))
def store(context: Any, builder: Any, sets: Any, index: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(context, builder, sets, index), align=8)
    return context.get_dummy_value()


@_instruction(_lanes(types.boolean))
def every_lane(context: Any, builder: Any, bit: Any) -> Any:
    return builder.select(bit, _VECTOR([-1] * LANE_WORDS), _VECTOR([0] * LANE_WORDS))


@_instruction(types.boolean(_lanes))
def is_full(context: Any, builder: Any, lanes: Any) -> Any:
    return builder.icmp_signed("==", _call(builder, "vector.reduce.and", _WORD, lanes), _WORD(-1))


@_instruction(types.int64(_lanes))
def count_lanes(context: Any, builder: Any, lanes: Any) -> Any:
    return _call(builder, "vector.reduce.add", _WORD, _call(builder, "ctpop", _VECTOR, lanes))


def _define_operator(symbol: Callable[..., Any], name: str) -> None:
    @_instruction(_lanes(_lanes, _lanes))
    def combine(context: Any, builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, name)(left, right)

    def choose(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return combine(left, right)

        return apply if left == right == _lanes else None

    overload(symbol)(choose)


_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
