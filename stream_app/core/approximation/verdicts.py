"""The vote rule, applied once for each granule and then spread to the objects as bits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.approximation.votes import MIN_SUPPORT, vote
from stream_app.core.kernels.bits import LOWER, NOBODY, UPPER, Bits, Flags, Integers
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.kernels.flipping import Planes
from stream_app.core.kernels.memory import allocate
from stream_app.core.kernels.spreading import empty_table, set_flag, spread
from stream_app.core.relations.counts import Counts


class Verdicts(NamedTuple):
    """The votes of every granule, as a `table` with a plane of flags for each side and class.

    `sizes[side, class]` counts the objects that get each vote, and `rows` numbers the `used`
    planes, in which any does.
    """

    table: Bits
    sizes: NDArray[np.int64]
    rows: Integers
    used: int

    def cast(self, codes: Integers, present: Bits) -> Planes:
        """The votes of objects that were counted, which have these granules, 64 to a word."""
        bits = allocate((self.used + 1, len(present)), np.uint64)
        bits[NOBODY] = 0
        spread(self.table, self.rows, codes, present, bits)
        return Planes(bits, self.rows)

    def spread(self, codes: Integers, present: Bits) -> Bits:
        """Bits by side, class and word, for any objects with these granules."""
        bits = allocate((len(self.rows), len(present)), np.uint64)
        spread(self.table, np.arange(len(bits)), codes, present, bits)
        return bits.reshape(*self.sizes.shape, len(present))


def judge(
    counts: Counts, granules: int, thresholds: Integers, left_out: tuple[int, int] = (0, 0)
) -> Verdicts:
    """`left_out` members are taken off each granule's total, and off the class being judged."""
    classes = len(thresholds) - 1
    # Positions that hold no object have code 0, so granule 0 must exist.
    table, spacing = empty_table(2 * classes, max(granules, 1))
    sizes = np.zeros((2, classes), np.int64)
    _judge(tuple(map(readonly, counts)), thresholds, left_out, table, spacing, sizes)
    used, rows = sizes.ravel().nonzero()[0], np.full(2 * classes, NOBODY)
    rows[used] = np.arange(len(used))
    return Verdicts(table, sizes, rows, len(used))


def judge_one(members: Integers, thresholds: Integers) -> Flags:
    """The votes, by side and class, of a granule that has so many members of each class."""
    votes = np.zeros((2, len(members)), np.bool_)
    votes[UPPER] = (labelled := int(members.sum())) < thresholds[0, MIN_SUPPORT]
    for index in members.nonzero()[0]:
        votes[:, index] = vote(int(members[index]), labelled, thresholds[index + 1])
    return votes


@kernel
def _judge(
    counts: tuple[Integers, ...],
    thresholds: Integers,
    left_out: tuple[int, int],
    table: Bits,
    spacing: int,
    sizes: Integers,
) -> None:
    """A class without a member in a granule gets no vote there, unless all classes get one."""
    slots, numbers = counts
    classes, start, open_to_all = sizes.shape[1], 0, 0
    every_upper = np.zeros((len(table), 1), np.uint64)
    for index in range(classes):
        set_flag(every_upper, spacing, classes + index, 0, True)
    for granule in range(table.shape[1]):
        objects, labelled = 0, -left_out[0]
        if start < len(slots) and slots[start] == granule << LABEL_BITS:
            objects = numbers[start]
            start += 1
        stop = start
        while stop < len(slots) and slots[stop] >> LABEL_BITS == granule:
            labelled += numbers[stop]
            stop += 1
        if labelled < thresholds[0, MIN_SUPPORT]:
            open_to_all += objects
            for group in range(len(table)):
                table[group, granule] = every_upper[group, 0]
        else:
            for entry in range(start, stop):
                index, members = (slots[entry] & LABEL_MASK) - 1, numbers[entry] - left_out[1]
                lower, upper = vote(members, labelled, thresholds[index + 1])
                set_flag(table, spacing, index, granule, lower)
                set_flag(table, spacing, classes + index, granule, upper)
                sizes[LOWER, index] += lower * objects
                sizes[UPPER, index] += upper * objects
        start = stop
    for index in range(classes):
        sizes[UPPER, index] += open_to_all
