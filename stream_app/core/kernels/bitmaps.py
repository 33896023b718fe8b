"""Counting and voting by whole words, for many objects in few granules.

Each granule becomes a bitmap of its members. A count is then the size of an intersection, and the
objects with a vote are a union of granules, so no step visits objects one by one.
"""

import numpy as np

from stream_app.core.kernels.bits import WORD, Bits, Integers
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.instructions import gather_bit, popcount

# With fewer objects, the time saved would never repay the time to compile.
_MANY_OBJECTS = 1 << 15
FEW_GRANULES = 32
FEW_COUNTS = 64
_BLOCK_WORDS = 128


def suit(codes: Integers, granules: int) -> bool:
    return len(codes) >= _MANY_OBJECTS and codes.itemsize == 1 and granules <= FEW_GRANULES


@kernel
def count(
    codes: Integers, labels: Integers, sizes: Integers, present: Bits, table: Integers
) -> None:
    """Add the objects to `table[granule, label]`. `sizes[label]` of them have each label."""
    granules, width = table.shape
    members, labelled = _room_for(granules), _room_for(width)
    for first in range(0, len(present), _BLOCK_WORDS):
        words = _split(codes, present, first, members)
        _split(labels, present, first, labelled)
        for label in range(width):
            for granule in range(granules if sizes[label] else 0):
                found = 0
                for word in range(words):
                    found += popcount(members[granule, word] & labelled[label, word])
                table[granule, label] += found


@kernel
def spread(
    table: Bits, spacing: int, rows: Integers, codes: Integers, present: Bits, votes: Bits
) -> None:
    """Fill `votes[rows[plane]]` with the members of the granules that vote in each plane."""
    members = _room_for(table.shape[1])
    for first in range(0, len(present), _BLOCK_WORDS):
        words = _split(codes, present, first, members)
        for plane in range(len(rows)):
            if rows[plane] >= 0:
                bit, voters = plane * spacing, votes[rows[plane], first:]
                for word in range(words):
                    voters[word] = 0
                for granule in range(table.shape[1]):
                    if table[bit >> 6, granule] >> np.uint64(bit & 63) & np.uint64(1):
                        for word in range(words):
                            voters[word] |= members[granule, word]


@kernel
def _room_for(values: int) -> Bits:
    rows = 1
    while rows < values:
        rows *= 2
    return np.empty((rows + 1, _BLOCK_WORDS), np.uint64)


@kernel
def _split(values: Integers, present: Bits, first: int, members: Bits) -> int:
    """Make `members[v]` a block of the objects with value v, and return its length in words.

    Each bit of the values halves the sets so far. The last row holds that bit.
    """
    block, ones = present[first : first + _BLOCK_WORDS], members[-1]
    for word in range(len(block)):
        members[0, word] = block[word]
    bit = 0
    while 1 << bit < len(members) - 1:
        for word in range(len(block)):
            ones[word] = gather_bit(values, (first + word) * WORD, bit)
        for value in range(1 << bit):
            without, within = members[value], members[value + (1 << bit)]
            for word in range(len(block)):
                both = without[word]
                within[word], without[word] = both & ones[word], both & ~ones[word]
        bit += 1
    return len(block)
