"""Counters of votes by class and position, and the class that has a given share of them."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import WORD, Bits, Integers
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.instructions import add_bits, gather_bit
from stream_app.core.kernels.shares import Share, exceeds, share

# The lower votes of each class for each position.
Tally = NDArray[np.uint16]

_MOST_VOTES = 0xFFFF
_BLOCK = 32 * WORD


def dissent(theta: Fraction) -> Share:
    """1 - θ, in numbers as narrow as the tally's, of which a processor takes many at a time."""
    return Share(*map(np.uint16, share(1 - theta, _MOST_VOTES)))  # type: ignore[arg-type]


def find_winners(tally: Tally, dissent: Share, winners: Bits) -> None:
    """Make `winners[class]` the positions at which the others have at most the share `dissent`."""
    total, needed = np.empty((2, _BLOCK), np.uint16)
    _find_winners(tally, dissent, winners, total, needed, np.empty(_BLOCK, np.uint8))


@kernel
def add_votes(tally: Tally, votes: Bits, rows: Integers) -> None:
    for index in range(len(tally)):
        if rows[index] >= 0:
            counters, voters = tally[index], votes[rows[index]]
            for word in range(len(voters)):
                add_bits(counters, word * WORD, voters[word])


@kernel
def subtract_rivals(tally: Tally, leads: Integers, largest: Tally) -> None:
    """Take the most that any other class has off each count. `largest` is two rows of zeros."""
    first, second = largest[0], largest[1]
    for votes in tally:
        for position in range(len(votes)):
            second[position] = max(second[position], min(first[position], votes[position]))
            first[position] = max(first[position], votes[position])
    for index in range(len(tally)):
        votes, lead = tally[index], leads[index]
        for position in range(len(votes)):
            is_first = votes[position] == first[position]
            lead[position] = votes[position] - (second[position] if is_first else first[position])


@kernel
def _find_winners(
    tally: Tally, dissent: Share, lower: Bits, total: Tally, needed: Tally, wins: Integers
) -> None:
    """The last three are room for a block of positions."""
    for start in range(0, tally.shape[1], _BLOCK):
        length = min(_BLOCK, tally.shape[1] - start)
        for position in range(length):
            total[position] = needed[position] = 0
        for index in range(len(tally)):
            votes = tally[index, start:]
            for position in range(length):
                total[position] += votes[position]
                needed[position] = max(needed[position], votes[position])
        for position in range(length):
            best, cast = needed[position], total[position]
            lost = (best == 0) | exceeds(np.uint16(cast - best), cast, dissent)
            needed[position] = best | lost * _MOST_VOTES
        for index in range(len(tally)):
            votes, members = tally[index, start:], lower[index, start // WORD :]
            for position in range(length):
                wins[position] = votes[position] == needed[position]
            for word in range(length // WORD):
                members[word] = gather_bit(wins, word * WORD, 0)
