"""Counts of objects by granule and label: as a table, and as a sorted list of slots."""

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels import bitmaps
from stream_app.core.kernels.bits import Bits, Integers
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.instructions import eight_bytes

LABEL_BITS = 16
LABEL_MASK = (1 << LABEL_BITS) - 1
_BLOCK = 2048


def tabulate(
    codes: Integers, granules: int, labels: Integers, sizes: Integers, present: Bits
) -> Integers:
    """Rows by granule and columns by label, of which there are `sizes`. Column 0 has the total."""
    codes, labels = readonly(codes), readonly(labels)
    table = np.zeros((granules, len(sizes)), np.uint32)
    if bitmaps.suit(codes, granules) and table.size <= bitmaps.FEW_COUNTS:
        bitmaps.count(codes, labels, sizes, readonly(present), table)
    else:
        block = np.empty(_BLOCK, np.uint32)
        _histogram(codes, labels, np.uint32(len(sizes)), table.reshape(-1), block)
        table[0, 0] -= len(codes) - sum(sizes.tolist())
    _total_by_granule(table)
    return table


@kernel
def _histogram(
    codes: Integers, labels: Integers, width: np.uint32, table: Integers, slots: Integers
) -> None:
    # Two loops over a block, since the first can use vector instructions and the second cannot.
    for start in range(0, len(codes), _BLOCK):
        block_codes, block_labels = codes[start : start + _BLOCK], labels[start : start + _BLOCK]
        for index in range(len(block_codes)):
            slots[index] = np.uint32(block_codes[index]) * width + np.uint32(block_labels[index])
        for index in range(len(block_codes) // 2):
            pair = eight_bytes(slots, 2 * index)
            table[np.uint32(pair)] += np.uint32(1)
            table[pair >> np.uint64(32)] += np.uint32(1)


@kernel
def _total_by_granule(table: Integers) -> None:
    for granule in range(len(table)):
        for label in range(1, table.shape[1]):
            table[granule, 0] += table[granule, label]


@kernel
def list_entries(table: Integers, slots: Integers, counts: Integers) -> None:
    size = 0
    for granule in range(len(table)):
        for label in range(table.shape[1]):
            # Writing every entry and keeping some is quicker than a branch on each.
            if size < len(slots):
                slots[size], counts[size] = granule << LABEL_BITS | label, table[granule, label]
                size += table[granule, label] != 0


@kernel
def merge_entries(
    slots: NDArray[np.int64],
    counts: NDArray[np.int64],
    other_slots: NDArray[np.int64],
    other_counts: NDArray[np.int64],
    merged_slots: NDArray[np.int64],
    merged_counts: NDArray[np.int64],
) -> int:
    mine = other = size = 0
    while mine < len(slots) or other < len(other_slots):
        if other == len(other_slots) or (mine < len(slots) and slots[mine] <= other_slots[other]):
            slot, total = slots[mine], counts[mine]
            mine += 1
        else:
            slot, total = other_slots[other], 0
        while other < len(other_slots) and other_slots[other] == slot:
            total += other_counts[other]
            other += 1
        if total:
            merged_slots[size], merged_counts[size] = slot, total
            size += 1
    return size
