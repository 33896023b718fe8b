"""How many objects of each class lie in each granule. Only counts above zero are kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels import counting
from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.compiled import readonly
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.kernels.memory import allocate
from stream_app.core.objects.population import Population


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
        size = counting.merge_entries(readonly(self.slots), readonly(self.counts), *other, *merged)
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
    counting.list_entries(table, *counts)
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
    labels, sizes = population.labels, population.sizes
    return from_table(counting.tabulate(codes, granules, labels, sizes, population.present))
