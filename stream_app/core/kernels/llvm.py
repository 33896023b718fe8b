"""The machine operations that `instructions` declares, in portable LLVM."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from stream_app.core.kernels.bits import WORD

_WORD = ir.IntType(WORD)
_BYTES = types.Array(types.uint8, 1, "C", readonly=True)


def _lanes(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), WORD)


def _in_bitmap_order(builder: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(lanes, lanes, _lanes(32)([lane ^ 7 for lane in range(WORD)]))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """Of the first argument's element at the second, as the start of a value of this kind."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def eight_bytes(typing_context: Any, data: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _WORD), align=1)

    return types.uint64(data, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def gather_bit(typing_context: Any, data: Any, start: Any, bit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, signature, arguments, _lanes(8)), align=1)
        eights = ir.VectorType(_WORD, 8)
        distance = builder.insert_element(
            eights(None), builder.sub(_WORD(7), arguments[2]), _WORD(0)
        )
        distances = builder.shuffle_vector(
            distance, distance, ir.VectorType(ir.IntType(32), 8)(None)
        )
        # Processors gather the signs of bytes in one step, so the bit moves there.
        moved = builder.shl(builder.bitcast(_in_bitmap_order(builder, values), eights), distances)
        signs = builder.icmp_signed("<", builder.bitcast(moved, _lanes(8)), _lanes(8)(None))
        return builder.bitcast(signs, _WORD)

    return types.uint64(_BYTES, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_bits(typing_context: Any, counters: Any, start: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _lanes(16))
        # Reversing all bits and then the bytes undoes the bitmap order.
        flags = builder.bitcast(builder.bswap(builder.bitreverse(arguments[2])), _lanes(1))
        total = builder.add(builder.load(address, align=2), builder.zext(flags, _lanes(16)))
        builder.store(total, address, align=2)

    return types.none(types.uint16[::1], types.int64, types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, data: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, flag = (
            _address(context, builder, signature, arguments, ir.IntType(8)),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        # For reading, into the second-level cache, as data.
        builder.call(function, [address, flag(0), flag(2), flag(1)])

    return types.none(data, types.int64), generate
