"""From a table of flags by granule to bitmaps of the objects in those granules."""

import numpy as np

from stream_app.core.kernels import bitmaps
from stream_app.core.kernels.bits import NOBODY, WORD, Bits, Integers
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.memory import aligned

_BLOCK_WORDS = 64


def empty_table(planes: int, granules: int) -> tuple[Bits, int]:
    """A flag for each plane and granule, and their spacing.

    A 64-bit entry of `table[group, granule]` holds a group of planes, that many bits apart.
    """
    spacing = _spacing(planes)
    return np.zeros((-(-planes * spacing // WORD), granules), np.uint64), spacing


@kernel
def set_flag(table: Bits, spacing: int, plane: int, granule: int, flag: bool) -> None:
    bit = plane * spacing
    table[bit >> 6, granule] |= np.uint64(flag) << np.uint64(bit & 63)


def spread(table: Bits, rows: Integers, codes: Integers, present: Bits, bits: Bits) -> None:
    """Make `bits[rows[plane]]` the present objects whose granule has that plane's flag."""
    spacing, codes, present = _spacing(len(rows)), readonly(codes), readonly(present)
    if bitmaps.suit(codes, table.shape[1]):
        bitmaps.spread(table, spacing, rows, codes, present, bits)
    else:
        block = aligned((WORD // spacing, _BLOCK_WORDS), np.uint64)
        _spread(table, (0,) * spacing, rows, codes, present, bits, block)


def _spacing(planes: int) -> int:
    return 8 if planes <= 8 else 1


@kernel
def _spread(
    table: Bits,
    lane: tuple[int, ...],
    rows: Integers,
    codes: Integers,
    present: Bits,
    votes: Bits,
    block: Bits,
) -> None:
    """Look up each object once per group of planes, then transpose the bits into the planes.

    The length of `lane` is the spacing; as a tuple's length it is known to the compiler.
    """
    spacing = len(lane)
    planes = WORD // spacing
    for first in range(0, len(present), _BLOCK_WORDS):
        words = min(_BLOCK_WORDS, len(present) - first)
        block_codes, block_present = codes[first * WORD :], present[first:]
        for group in range(len(table)):
            entries, group_rows = table[group], rows[group * planes : (group + 1) * planes]
            in_use = False
            for row in group_rows:
                in_use |= row != NOBODY
            if not in_use:
                continue
            for word in range(words):
                for row in range(planes):
                    gathered = np.uint64(0)
                    for shift in range(spacing - 1, -1, -1):
                        # ^ 7 puts the first object in a byte's highest bit, as Redis does.
                        index = np.uint64(word * WORD + ((row * spacing + shift) ^ 7))
                        gathered += gathered + entries[block_codes[index]]
                    block[row, word] = gathered
            _transpose(block, spacing)
            for row in range(len(group_rows)):
                if group_rows[row] != NOBODY:
                    plane, finished = votes[group_rows[row], first:], block[row]
                    for word in range(words):
                        plane[word] = finished[word] & block_present[word]


@kernel
def _transpose(block: Bits, spacing: int) -> None:
    """Each column is a square matrix of `spacing`-bit elements; swap ever smaller quarters."""
    distance = len(block) // 2
    mask = np.uint64(0xFFFFFFFF)
    while distance:
        shift = np.uint64(distance * spacing)
        for pair in range(len(block) // 2):
            # The rows without the bit `distance`. Were they found by a test in a loop over all,
            # LLVM would take the two rows to overlap, and use no vector instructions.
            row = pair + (pair & -distance)
            top, bottom = block[row], block[row + distance]
            for word in range(_BLOCK_WORDS):
                swapped = ((top[word] >> shift) ^ bottom[word]) & mask
                top[word] ^= swapped << shift
                bottom[word] ^= swapped
        distance //= 2
        mask ^= mask << np.uint64(distance * spacing)
