"""Numbering the distinct rows of an integer matrix, in linear time."""

import numpy as np

from stream_app.core.compiled import kernel
from stream_app.core.tolerance.arrays import Integers, Ranks

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_SMALL_TABLE = 1 << 17


def number_distinct(matrix: Integers) -> tuple[Ranks, Ranks]:
    """Return each row's number, and the first row that has each number."""
    numbers = np.empty(len(matrix), np.int32)
    firsts = np.empty(len(matrix), np.int32)
    roomy = 4 << len(matrix).bit_length()
    # A table that stays in the processor's cache is tried first.
    found = _number(matrix, np.zeros(min(roomy, _SMALL_TABLE), np.int32), numbers, firsts)
    if found < 0:
        found = _number(matrix, np.zeros(roomy, np.int32), numbers, firsts)
    return numbers, firsts[:found]


@kernel
def _number(matrix: Integers, table: Ranks, numbers: Ranks, firsts: Ranks) -> int:
    """Return how many rows are distinct, or -1 if they would crowd the hash table."""
    rows, width = matrix.shape
    mask = len(table) - 1
    found = 0
    for row in range(rows):
        mixed = np.uint64(0)
        for column in range(width):
            mixed = (mixed ^ np.uint64(matrix[row, column])) * _MIXER
            mixed ^= mixed >> _HALF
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
            if 2 * found > mask:
                return -1
            firsts[found] = row
            found += 1
            table[slot] = found
        numbers[row] = table[slot] - 1
    return found
