"""How many objects of each class lie in each granule. Only counts above zero are kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels import bitmaps
from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.instructions import eight_bytes
from stream_app.core.kernels.memory import allocate
from stream_app.core.objects.population import Population

LABEL_BITS = 16
LABEL_MASK = (1 << LABEL_BITS) - 1
_BLOCK = 2048


class Counts(NamedTuple):
    """`counts[i]` belongs to `slots[i]`, which is granule << 16 | label; slots are sorted.

    Labels 1 and up count the granule's labelled members by class. Label 0 counts the objects,
    labelled or not, whose granule it is.
    """

    slots: NDArray[np.int64]
    counts: NDArray[np.int64]

    def plus(self, other: "Counts") -> "Counts":
        """`other` may repeat a slot."""
        room = (len(self.slots) + len(other.slots),)
        merged = Counts(allocate(room, np.int64), allocate(room, np.int64))
        size = _merge(readonly(self.slots), readonly(self.counts), *other, *merged)
        slots, counts = merged.slots[:size], merged.counts[:size]
        # A slice holds on to all of its array.
        return Counts(slots, counts) if 2 * size > room[0] else Counts(slots.copy(), counts.copy())

    def negated(self) -> "Counts":
        return Counts(self.slots, -self.counts)

    def relabelled(self, new_label: Integers) -> "Counts":
        """`new_label` keeps the order of the labels that are in use."""
        labels = self.slots & LABEL_MASK
        return Counts(self.slots - labels + new_label[labels], self.counts)

    def of_granules(self, granules: Integers) -> "Counts":
        kept = np.isin(self.slots >> LABEL_BITS, granules)
        return Counts(self.slots[kept], self.counts[kept])


NO_COUNTS = Counts(np.empty(0, np.int64), np.empty(0, np.int64))


def from_table(table: NDArray[Any], granules: Integers | None = None) -> Counts:
    """Row i, by label, is for `granules[i]`, or for granule i."""
    size = np.count_nonzero(table)
    counts = Counts(np.empty(size, np.int64), np.empty(size, np.int64))
    _list_entries(table, *counts)
    if granules is None:
        return counts
    named = granules[counts.slots >> LABEL_BITS].astype(np.int64)
    return Counts(named << LABEL_BITS | counts.slots & LABEL_MASK, counts.counts)


def one_by_one(codes: Integers, labels: Integers) -> Counts:
    """The counts of these objects with slots repeated, for `plus`."""
    granules = codes.astype(np.int64) << LABEL_BITS
    slots = np.concatenate([granules, (granules | labels)[labels > 0]])
    slots.sort()
    return Counts(slots, np.ones(len(slots), np.int64))


def count(codes: Integers, granules: int, population: Population) -> Counts:
    """`codes` go by position. Where there is no object, both the code and the label are 0."""
    width = len(population.classes) + 1
    if granules * width > 4 * len(codes) + 1024 or not granules:
        present = population.selection()
        return NO_COUNTS.plus(one_by_one(codes[present], population.labels[present]))
    codes, labels = readonly(codes), readonly(population.labels)
    table = np.zeros((granules, width), np.uint32)
    if bitmaps.suit(codes, granules) and table.size <= bitmaps.FEW_COUNTS:
        bitmaps.count(codes, labels, population.sizes, readonly(population.present), table)
    else:
        _histogram(codes, labels, np.uint32(width), table.reshape(-1), np.empty(_BLOCK, np.uint32))
        table[0, 0] -= population.room - population.count
    _total_by_granule(table)
    return from_table(table)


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
def _list_entries(table: Integers, slots: Integers, counts: Integers) -> None:
    size = 0
    for granule in range(len(table)):
        for label in range(table.shape[1]):
            # Writing every entry and keeping some is quicker than a branch on each.
            if size < len(slots):
                slots[size], counts[size] = granule << LABEL_BITS | label, table[granule, label]
                size += table[granule, label] != 0


@kernel
def _merge(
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
