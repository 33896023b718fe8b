"""How many objects of each class lie in each granule. Only counts above zero are kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.bits import Integers
from stream_app.core.compiled import kernel, readonly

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
        return Counts(*_merge(*self, *other))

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
    rows, labels = np.nonzero(table)
    named = rows if granules is None else granules[rows].astype(np.int64)
    return Counts(named << LABEL_BITS | labels, table[rows, labels].astype(np.int64))


def one_by_one(codes: Integers, labels: Integers) -> Counts:
    """The counts of these objects with slots repeated, for `plus`."""
    granules = codes.astype(np.int64) << LABEL_BITS
    slots = np.concatenate([granules, (granules | labels)[labels > 0]])
    slots.sort()
    return Counts(slots, np.ones(len(slots), np.int64))


def count(codes: Integers, granules: int, labels: Integers, classes: int) -> Counts:
    if granules * (classes + 1) > 4 * len(codes) + 1024:
        return NO_COUNTS.plus(one_by_one(codes, labels))
    table = np.zeros((granules, classes + 1), np.uint32)
    _histogram(readonly(codes), readonly(labels), np.uint32(classes + 1), table.reshape(-1))
    table[:, 0] = table.sum(axis=1)
    return from_table(table)


@kernel
def _histogram(codes: Integers, labels: Integers, width: np.uint32, table: Integers) -> None:
    # Two loops over a block, since the first can use vector instructions and the second cannot.
    slots = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(codes), _BLOCK):
        block_codes, block_labels = codes[start : start + _BLOCK], labels[start : start + _BLOCK]
        for index in range(len(block_codes)):
            slots[index] = np.uint32(block_codes[index]) * width + np.uint32(block_labels[index])
        for index in range(len(block_codes)):
            table[slots[index]] += np.uint32(1)


@kernel
def _merge(
    slots: NDArray[np.int64],
    counts: NDArray[np.int64],
    other_slots: NDArray[np.int64],
    other_counts: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    merged_slots = np.empty(len(slots) + len(other_slots), np.int64)
    merged_counts = np.empty_like(merged_slots)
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
    return merged_slots[:size].copy(), merged_counts[:size].copy()
