"""Packed bits as a portable Roaring bitmap, with no list of positions in between."""

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from stream_app.core.kernels.bits import Bits
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.instructions import popcount

# The format's constants: a container covers 65,536 positions, and lists up to 4,096 of them.
_COOKIE_WITHOUT_RUNS = 12346
_CONTAINER_WORDS = 1024
_LONGEST_ARRAY = 4096


def serialize(bits: Bits, first_word: int = 0) -> bytes:
    """`first_word` is where `bits` starts in the whole set, at the start of a container."""
    return _serialize(readonly(bits), first_word // _CONTAINER_WORDS).tobytes()


def to_bitmap(bits: Bits) -> BitMap:
    return BitMap.deserialize(serialize(bits))


@kernel
def _serialize(bits: Bits, first_key: int) -> NDArray[np.uint16]:
    """Every field of the format is a whole number of 16-bit units."""
    sizes = np.zeros(-(-len(bits) // _CONTAINER_WORDS), np.int64)
    containers = units = 0
    for key in range(len(sizes)):
        size = 0
        for word in bits[key * _CONTAINER_WORDS : (key + 1) * _CONTAINER_WORDS]:
            size += popcount(word)
        sizes[key] = size
        containers, units = containers + (size > 0), units + min(size, _LONGEST_ARRAY)

    described, located, start = 4, 4 + 2 * containers, 4 + 4 * containers
    out = np.zeros(start + units, np.uint16)
    out[0], out[2] = _COOKIE_WITHOUT_RUNS, containers
    for key in range(len(sizes)):
        size = sizes[key]
        if size:
            out[described], out[described + 1] = first_key + key, size - 1
            out[located], out[located + 1] = 2 * start & 0xFFFF, 2 * start >> 16
            words = bits[key * _CONTAINER_WORDS : (key + 1) * _CONTAINER_WORDS]
            if size > _LONGEST_ARRAY:
                _write_bitmap(words, out[start:])
            else:
                _write_array(words, out[start:])
            described, located = described + 2, located + 2
            start += min(size, _LONGEST_ARRAY)
    return out


@kernel
def _write_bitmap(words: Bits, out: NDArray[np.uint16]) -> None:
    for index in range(len(words)):
        word = _lowest_bit_first(words[index])
        for quarter in range(4):
            out[4 * index + quarter] = np.uint16(word >> np.uint64(16 * quarter))


@kernel
def _write_array(words: Bits, out: NDArray[np.uint16]) -> None:
    length, one = 0, np.uint64(1)
    for index in range(len(words)):
        word = _lowest_bit_first(words[index])
        while word:
            out[length] = 64 * index + popcount(~word & (word - one))
            length, word = length + 1, word & (word - one)


@kernel
def _lowest_bit_first(word: np.uint64) -> np.uint64:
    """Redis puts a byte's first position in its highest bit, and Roaring in its lowest."""
    for shift, lows in ((1, 0x5555555555555555), (2, 0x3333333333333333), (4, 0x0F0F0F0F0F0F0F0F)):
        mask, places = np.uint64(lows), np.uint64(shift)
        word = (word >> places) & mask | (word & mask) << places
    return word
