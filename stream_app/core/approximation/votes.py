"""A structure's votes: decided once for each granule, then spread to the objects as bits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels import bitmaps
from stream_app.core.kernels.bits import WORD, Bits, Integers
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.memory import aligned, allocate
from stream_app.core.kernels.shares import Share, exceeds
from stream_app.core.relations.counts import LABEL_BITS, LABEL_MASK, Counts

NOBODY = -1
_BLOCK_WORDS = 64


class Rule(NamedTuple):
    beta: Share
    min_support: int


class Votes(NamedTuple):
    """The objects with a vote in a plane are `bits[rows[plane]]`.

    With many classes, most planes hold nobody. They have the row NOBODY, and cost nothing.
    """

    bits: Bits
    rows: Integers

    @classmethod
    def of(cls, planes: Bits) -> "Votes":
        """From bits by side, class and word."""
        sides, classes, words = planes.shape
        return cls(planes.reshape(sides * classes, words), np.arange(sides * classes))

    def sides(self) -> tuple["Votes", "Votes"]:
        """The lower and the upper votes, each with a plane for every class."""
        classes = len(self.rows) // 2
        return Votes(self.bits, self.rows[:classes]), Votes(self.bits, self.rows[classes:])


class Verdicts(NamedTuple):
    """The votes of every granule.

    There is one plane of votes for each side and class. A 64-bit entry of `table[group, granule]`
    holds a group of planes, `_spacing` bits apart. `sizes[side, class]` counts the objects that
    get each vote, and `rows` numbers the `used` planes, in which any does.
    """

    table: Bits
    sizes: NDArray[np.int64]
    rows: Integers
    used: int

    def cast(self, codes: Integers, present: Bits) -> Votes:
        """The votes of objects that were counted, which have these granules, 64 to a word."""
        bits = allocate((self.used + 1, len(present)), np.uint64)
        bits[NOBODY] = 0
        self._fill(bits, self.rows, codes, present)
        return Votes(bits, self.rows)

    def spread(self, codes: Integers, present: Bits) -> Bits:
        """Bits by side, class and word, for any objects with these granules."""
        planes = allocate((*self.sizes.shape, len(present)), np.uint64)
        self._fill(*Votes.of(planes), codes, present)
        return planes

    def _fill(self, bits: Bits, rows: Integers, codes: Integers, present: Bits) -> None:
        spacing, codes, present = _spacing(len(rows) // 2), readonly(codes), readonly(present)
        if bitmaps.suit(codes, self.table.shape[1]):
            bitmaps.spread(self.table, spacing, rows, codes, present, bits)
        else:
            block = aligned((WORD // spacing, _BLOCK_WORDS), np.uint64)
            _spread(self.table, (0,) * spacing, rows, codes, present, bits, block)


def judge(
    counts: Counts, granules: int, classes: int, rule: Rule, left_out: tuple[int, int] = (0, 0)
) -> Verdicts:
    """`left_out` members are taken off each granule's total, and off the class being judged."""
    spacing = _spacing(classes)
    # Positions that hold no object have code 0, so granule 0 must exist.
    table = np.zeros((-(-2 * classes * spacing // WORD), max(granules, 1)), np.uint64)
    sizes, rows = np.zeros((2, classes), np.int64), np.empty(2 * classes, np.int64)
    slots, members = map(readonly, counts)
    used = _judge(
        slots,
        members,
        *rule,
        *left_out,
        spacing,
        table,
        sizes,
        rows,
        np.zeros(len(table), np.uint64),
    )
    return Verdicts(table, sizes, rows, used)


def _spacing(classes: int) -> int:
    return 8 if classes <= 4 else 1


@kernel
def _judge(
    slots: NDArray[np.int64],
    counts: NDArray[np.int64],
    beta: Share,
    min_support: int,
    off_total: int,
    off_class: int,
    spacing: int,
    table: Bits,
    sizes: NDArray[np.int64],
    rows: Integers,
    knows_nothing: Bits,
) -> int:
    classes = sizes.shape[1]
    for bit in range(classes * spacing, 2 * classes * spacing, spacing):
        knows_nothing[bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)

    start = unsupported = 0
    for granule in range(table.shape[1]):
        objects, labelled = 0, -off_total
        if start < len(slots) and slots[start] == granule << LABEL_BITS:
            objects = counts[start]
            start += 1
        stop = start
        while stop < len(slots) and slots[stop] >> LABEL_BITS == granule:
            labelled += counts[stop]
            stop += 1

        if labelled < min_support:
            unsupported += objects
            for group in range(len(table)):
                table[group, granule] = knows_nothing[group]
        else:
            for entry in range(start, stop):
                index = (slots[entry] & LABEL_MASK) - 1
                members = counts[entry] - off_class
                lower = not exceeds(labelled - members, labelled, beta)
                upper = exceeds(members, labelled, beta)
                for side in range(2):
                    vote, bit = upper if side else lower, (side * classes + index) * spacing
                    table[bit >> 6, granule] |= np.uint64(vote) << np.uint64(bit & 63)
                    sizes[side, index] += vote * objects
        start = stop

    used = 0
    for side in range(2):
        for index in range(classes):
            sizes[side, index] += side * unsupported
            rows[side * classes + index] = used if sizes[side, index] else NOBODY
            used += sizes[side, index] > 0
    return used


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
