"""Codes for a column of text. Short values are compared as a few numbers, with no loop on bytes."""

import secrets
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import arrow_of, buffers_of, numbers_of
from stream_app.core.kernels.bits import Integers, widened
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.instructions import eight_bytes
from stream_app.core.kernels.memory import allocate

Words = NDArray[np.uint64]

# Arrow does the job for short columns, long values, and more values than fit the cache.
_MANY_CELLS = 1 << 15
_MOST_WORDS = 6
_FEW_VALUES = 1 << 13
_SLOT_BITS = 16
# Unknown to senders, who could otherwise choose values that all collide. No code depends on them.
_MULTIPLIERS = tuple(np.uint64(secrets.randbits(64) | 1) for _ in range(_MOST_WORDS))
# Row n keeps the first n bytes of a value's words. The last row, for null, keeps none.
_NULL = 8 * _MOST_WORDS + 1
_MASKS = (np.tri(_NULL + 1, _NULL - 1, -1, np.uint8) * 0xFF).view(np.uint64)
_MASKS[_NULL] = 0


def code_text(column: pa.Array) -> tuple[Integers, list[Any]]:
    """A code for each cell, and the values, null among them, in order of first appearance."""
    if len(column) >= _MANY_CELLS and (coded := _code_short(column)):
        return coded
    encoded = column.dictionary_encode(null_encoding="encode")
    return numbers_of(encoded.indices)[0], encoded.dictionary.to_pylist()


def _code_short(column: pa.Array) -> tuple[Integers, list[Any]] | None:
    bounds, data = map(readonly, buffers_of(column))
    sizes = allocate((len(column),), np.uint8)
    words = _measure(bounds, sizes) // 8 + 1
    if words > _MOST_WORDS:
        return None
    if column.null_count:
        valid = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
        np.maximum(sizes, (valid[column.offset :][: len(sizes)] ^ 1) * np.uint8(_NULL), out=sizes)

    # Whole words are read, so the last cells are read from a copy with room after its end.
    near_end = int(bounds.searchsorted(bounds.dtype.type(len(data) - 8 * words)))
    ending = readonly(widened(data[bounds[near_end] :], len(data) - bounds[near_end] + 8 * words))
    codes, firsts = allocate(sizes.shape, np.uint16), np.empty(_FEW_VALUES, np.int64)
    code_in, known = np.zeros(1 << _SLOT_BITS, np.uint16), np.empty((_FEW_VALUES, words), np.uint64)
    table, values = (_MULTIPLIERS[:words], code_in, known, firsts), 0
    for first, starts, source in (
        (0, bounds[:near_end], data),
        (near_end, readonly(bounds[near_end:-1] - bounds[near_end]), ending),
    ):
        values = _code(first, starts, sizes[first:], source, *table, values, codes[first:])
        if values < 0:
            return None
    return codes, column.take(arrow_of(firsts[:values])).to_pylist()


@kernel
def _measure(bounds: Integers, sizes: Integers) -> int:
    """Fill in the sizes, and return the largest."""
    longest = 0
    for index in range(len(sizes)):
        sizes[index] = size = bounds[index + 1] - bounds[index]
        longest = max(longest, size)
    return longest


@kernel
def _code(
    first: int,
    starts: Integers,
    sizes: Integers,
    data: Integers,
    multipliers: tuple[np.uint64, ...],
    code_in: Integers,
    known: Words,
    firsts: Integers,
    values: int,
    codes: Integers,
) -> int:
    """Return the number of values so far, or -1 if there are too many.

    A value is one word for each multiplier, with its size in the spare last byte. `code_in[slot]`
    is a code plus one, whose value is `known[code]` and first appears in cell `firsts[code]`.
    """
    words = len(multipliers)
    for index in range(len(starts)):
        mixed = np.uint64(0)
        for word in range(words):
            mixed += _word(data, starts[index], sizes[index], word, words) * multipliers[word]
        mixed = (mixed ^ mixed >> np.uint64(32)) * multipliers[0]
        slot = np.uint16(mixed >> np.uint64(64 - _SLOT_BITS))
        while True:
            if not code_in[slot]:
                if values == _FEW_VALUES:
                    return -1
                for word in range(words):
                    known[values, word] = _word(data, starts[index], sizes[index], word, words)
                firsts[values] = first + index
                values += 1
                code_in[slot] = values
            code, differs = np.uint16(code_in[slot] - 1), np.uint64(0)
            for word in range(words):
                differs |= known[code, word] ^ _word(data, starts[index], sizes[index], word, words)
            if not differs:
                break
            slot = np.uint16(slot + 1)
        codes[index] = code
    return values


@kernel
def _word(data: Integers, start: int, size: int, word: int, words: int) -> np.uint64:
    kept: np.uint64 = eight_bytes(data, start + 8 * word) & _MASKS[size, word]
    return kept | np.uint64(size * (word == words - 1)) << np.uint64(56)
