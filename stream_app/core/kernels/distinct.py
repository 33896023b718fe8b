"""Numbering the distinct rows of an integer matrix, in linear time."""

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.compiled import kernel

Numbered = tuple[NDArray[np.int32], NDArray[np.int32]]

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_SMALL_TABLE = 1 << 17


def number_distinct(matrix: Integers) -> Numbered:
    """Return each row's number, and the first row that has each number."""
    numbered = number_if_few(matrix) or _number_within(matrix, 4 << len(matrix).bit_length())
    assert numbered is not None
    return numbered


def number_if_few(matrix: Integers) -> Numbered | None:
    """The same, but give up once the hash table would outgrow the processor's cache."""
    return _number_within(matrix, min(4 << len(matrix).bit_length(), _SMALL_TABLE))


def _number_within(matrix: Integers, slots: int) -> Numbered | None:
    numbers, firsts = np.empty(len(matrix), np.int32), np.empty(len(matrix), np.int32)
    found = _number(matrix, np.zeros(slots, np.int32), numbers, firsts)
    return None if found < 0 else (numbers, firsts[:found])


@kernel
def mix(hashed: np.uint64, word: int) -> np.uint64:
    hashed = (hashed ^ np.uint64(word)) * _MIXER
    return hashed ^ (hashed >> _HALF)


@kernel
def mix_rows(matrix: Integers, hashes: NDArray[np.uint64]) -> None:
    """Stir each row into its hash."""
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            hashes[row] = mix(hashes[row] + _MIXER, matrix[row, column])


@kernel
def _number(matrix: Integers, table: Integers, numbers: Integers, firsts: Integers) -> int:
    """Return how many rows are distinct, or -1 if they would crowd the hash table."""
    rows, width = matrix.shape
    mask = len(table) - 1
    found = 0
    for row in range(rows):
        mixed = np.uint64(0)
        for column in range(width):
            mixed = mix(mixed, matrix[row, column])
        slot = np.int64((mixed * _MIXER) >> _HALF) & mask
        while table[slot]:
            first = firsts[table[slot] - 1]
            column = 0
            while column < width and matrix[first, column] == matrix[row, column]:
                column += 1
            if column == width:
                break
            slot = (slot + 1) & mask
        if not table[slot]:
            if 4 * found > mask:
                return -1
            firsts[found] = row
            found += 1
            table[slot] = found
        numbers[row] = table[slot] - 1
    return found
