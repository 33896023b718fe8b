"""A structure's votes: decided once for each granule, then spread to the objects as bits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.bits import WORD, Bits, Integers
from stream_app.core.compiled import kernel, readonly
from stream_app.core.counts import LABEL_BITS, LABEL_MASK, Counts
from stream_app.core.exact import Share, exceeds

_BLOCK_WORDS = 64


class Rule(NamedTuple):
    beta: Share
    min_support: int


class Verdicts(NamedTuple):
    """The votes of every granule.

    There is one plane of votes for each side and class. A 64-bit entry of `table[group, granule]`
    holds a group of planes, `_spacing` bits apart. `sizes[side, class]` counts the objects that
    get each vote.
    """

    table: Bits
    sizes: NDArray[np.int64]

    def spread(self, codes: Integers, present: Bits) -> Bits:
        """Bits by side, class and word, for objects with these granules, 64 to a word."""
        classes = self.sizes.shape[1]
        votes = np.empty((2 * classes, len(present)), np.uint64)
        _spread(self.table, readonly(codes), readonly(present), (0,) * _spacing(classes), votes)
        return votes.reshape(2, classes, len(present))


def judge(
    counts: Counts, granules: int, classes: int, rule: Rule, left_out: tuple[int, int] = (0, 0)
) -> Verdicts:
    """`left_out` members are taken off each granule's total, and off the class being judged."""
    spacing = _spacing(classes)
    # Positions that hold no object have code 0, so granule 0 must exist.
    table = np.zeros((-(-2 * classes * spacing // WORD), max(granules, 1)), np.uint64)
    sizes = np.zeros((2, classes), np.int64)
    _judge(*counts, *rule, *left_out, spacing, table, sizes)
    return Verdicts(table, sizes)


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
) -> None:
    classes = sizes.shape[1]
    knows_nothing = np.zeros(len(table), np.uint64)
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
                for side, vote in enumerate((lower, upper)):
                    if vote:
                        bit = (side * classes + index) * spacing
                        table[bit >> 6, granule] |= np.uint64(1) << np.uint64(bit & 63)
                        sizes[side, index] += objects
        start = stop
    for index in range(classes):
        sizes[1, index] += unsupported


@kernel
def _spread(
    table: Bits, codes: Integers, present: Bits, lane: tuple[int, ...], votes: Bits
) -> None:
    """Look up each object once per group of planes, then transpose the bits into the planes.

    The length of `lane` is the spacing; as a tuple's length it is known to the compiler.
    """
    spacing = len(lane)
    planes = WORD // spacing
    block = np.zeros((planes, _BLOCK_WORDS), np.uint64)
    for first in range(0, len(present), _BLOCK_WORDS):
        words = min(_BLOCK_WORDS, len(present) - first)
        block_codes, block_present = codes[first * WORD :], present[first:]
        for group in range(len(table)):
            entries = table[group]
            for word in range(words):
                for row in range(planes):
                    gathered = np.uint64(0)
                    for shift in range(spacing - 1, -1, -1):
                        # ^ 7 puts the first object in a byte's highest bit, as Redis does.
                        index = np.uint64(word * WORD + ((row * spacing + shift) ^ 7))
                        gathered += gathered + entries[block_codes[index]]
                    block[row, word] = gathered
            _transpose(block, spacing)
            for row in range(min(planes, len(votes) - group * planes)):
                plane, finished = votes[group * planes + row, first:], block[row]
                for word in range(words):
                    plane[word] = finished[word] & block_present[word]


@kernel
def _transpose(block: Bits, spacing: int) -> None:
    """Each column is a square matrix of `spacing`-bit elements; swap ever smaller quarters."""
    distance = len(block) // 2
    mask = np.uint64(0xFFFFFFFF)
    while distance:
        shift = np.uint64(distance * spacing)
        for row in range(len(block)):
            if not row & distance:
                top, bottom = block[row], block[row + distance]
                for word in range(_BLOCK_WORDS):
                    swapped = ((top[word] >> shift) ^ bottom[word]) & mask
                    top[word] ^= swapped << shift
                    bottom[word] ^= swapped
        distance //= 2
        mask ^= mask << np.uint64(distance * spacing)
