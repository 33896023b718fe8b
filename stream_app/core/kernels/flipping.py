"""Unions and intersections of many sets in place, which say what they changed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import LOWER, NOBODY, UPPER, Bits, Integers, Positions
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.instructions import popcount
from stream_app.core.kernels.memory import allocate


class Planes(NamedTuple):
    """Set i is `bits[rows[i]]`. With many classes most have the row NOBODY, and cost nothing."""

    bits: Bits
    rows: Integers


class Flips(NamedTuple):
    """The objects that entered set i, or those that left it, are `bits[rows[i]]`."""

    entered: bool
    bits: Bits
    rows: Integers


def unite(sets: Bits, others: Planes) -> Flips:
    return _adopt(sets, others, entered=True)


def intersect(sets: Bits, others: Planes) -> Flips:
    return _adopt(sets, others, entered=False)


def _adopt(sets: Bits, others: Planes, entered: bool) -> Flips:
    moved = Flips(entered, allocate(sets.shape, np.uint64), np.empty(len(sets), np.int64))
    _move(sets, others.bits, others.rows, entered, moved.bits, moved.rows)
    return moved


@kernel
def _move(
    sets: Bits, others: Bits, other_rows: Integers, entered: bool, moved: Bits, moved_rows: Integers
) -> None:
    """Flip the bits where the other set differs from the set, in the one allowed direction."""
    direction = np.uint64(0) if entered else ~np.uint64(0)
    used = 0
    for index in range(len(sets)):
        moved_rows[index] = NOBODY
        if entered and other_rows[index] == NOBODY:
            continue
        members, other, flipped = sets[index], others[other_rows[index]], moved[used]
        # Most sets soon stop moving, and finding that out writes nothing.
        differs = np.uint64(0)
        for word in range(len(members)):
            differs |= (members[word] ^ other[word]) & (other[word] ^ direction)
        if differs:
            moved_rows[index] = used
            used += 1
            for word in range(len(members)):
                flips = (members[word] ^ other[word]) & (other[word] ^ direction)
                flipped[word] = flips
                members[word] ^= flips


def set_sizes(sets: Bits) -> NDArray[np.int64]:
    """Three rows by class: the sizes of the lower set, the upper set and their overlap."""
    sizes = np.zeros((3, sets.shape[1]), np.int64)
    every_class = np.arange(sets.shape[1])
    recount(np.ascontiguousarray(sets), every_class, every_class, sizes)
    return sizes


@kernel
def recount(sets: Bits, lower_rows: Integers, upper_rows: Integers, sizes: Integers) -> None:
    """Count the classes again in which somebody moved."""
    for index in range(len(lower_rows)):
        if lower_rows[index] != NOBODY or upper_rows[index] != NOBODY:
            lower, upper = sets[LOWER, index], sets[UPPER, index]
            in_lower = in_upper = in_both = 0
            for word in range(len(lower)):
                in_lower += popcount(lower[word])
                in_upper += popcount(upper[word])
                in_both += popcount(lower[word] & upper[word])
            sizes[0, index], sizes[1, index], sizes[2, index] = in_lower, in_upper, in_both


@kernel
def overwrite(
    sets: Bits, positions: Positions, present: Bits, after: Bits, before: Bits, sizes: Integers
) -> None:
    """Give these positions the bits of `after`, row by row, and put their old ones in `before`.

    Absent positions are first taken out of `after`. `sizes` is as `set_sizes` gives it.
    """
    for index in range(sets.shape[1]):
        for side in range(2):
            bits, old = sets[side, index].view(np.uint8), before[side, index].view(np.uint8)
            new, flags = after[side, index].view(np.uint8), present.view(np.uint8)
            for row in range(8 * len(new)):
                mask, position = 0x80 >> (row & 7), positions[min(row, len(positions) - 1)]
                byte, bit = position >> 3, 0x80 >> (position & 7)
                if row >= len(positions) or not flags[byte] & bit:
                    new[row >> 3] &= ~mask
                if row < len(positions):
                    old[row >> 3] |= mask if bits[byte] & bit else 0
                    bits[byte] = bits[byte] | bit if new[row >> 3] & mask else bits[byte] & ~bit
        for word in range(after.shape[2]):
            for sign, each in ((-1, before), (1, after)):
                lower, upper = each[LOWER, index, word], each[UPPER, index, word]
                sizes[0, index] += sign * popcount(lower)
                sizes[1, index] += sign * popcount(upper)
                sizes[2, index] += sign * popcount(lower & upper)
