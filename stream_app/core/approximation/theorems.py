"""How one new structure updates each approximation: Theorems 5 to 8 of the incremental paper.

Each takes the sets of all classes and the new structure's votes, both as bits by class and word.
It updates the sets in place, without a look at the earlier structures, and returns what moved.
"""

from typing import NamedTuple

import numpy as np

from stream_app.core.approximation.votes import NOBODY, Votes
from stream_app.core.kernels.bits import Bits, Integers
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.memory import allocate


class Flips(NamedTuple):
    """The objects that entered a class's set, or those that left, are `bits[rows[class]]`."""

    entered: bool
    bits: Bits
    rows: Integers


def theorem_5(optimistic_lower: Bits, lower_votes: Votes) -> Flips:
    """The optimistic lower set gains the objects with a lower vote."""
    return unite(optimistic_lower, lower_votes)


def theorem_6(optimistic_upper: Bits, upper_votes: Votes) -> Flips:
    """The optimistic upper set loses the objects without an upper vote."""
    return intersect(optimistic_upper, upper_votes)


def theorem_7(pessimistic_lower: Bits, lower_votes: Votes) -> Flips:
    """The pessimistic lower set loses the objects without a lower vote."""
    return intersect(pessimistic_lower, lower_votes)


def theorem_8(pessimistic_upper: Bits, upper_votes: Votes) -> Flips:
    """The pessimistic upper set gains the objects with an upper vote."""
    return unite(pessimistic_upper, upper_votes)


def unite(sets: Bits, votes: Votes) -> Flips:
    return _adopt(sets, votes, entered=True)


def intersect(sets: Bits, votes: Votes) -> Flips:
    return _adopt(sets, votes, entered=False)


def _adopt(sets: Bits, votes: Votes, entered: bool) -> Flips:
    moved = Flips(entered, allocate(sets.shape, np.uint64), np.empty(len(sets), np.int64))
    _move(sets, votes.bits, votes.rows, entered, moved.bits, moved.rows)
    return moved


@kernel
def _move(
    sets: Bits, votes: Bits, vote_rows: Integers, entered: bool, moved: Bits, moved_rows: Integers
) -> None:
    """Flip the bits where the vote differs from the set, in the one allowed direction."""
    direction = np.uint64(0) if entered else ~np.uint64(0)
    used = 0
    for index in range(len(sets)):
        moved_rows[index] = NOBODY
        if entered and vote_rows[index] == NOBODY:
            continue
        members, vote, flipped = sets[index], votes[vote_rows[index]], moved[used]
        # Most sets soon stop moving, and finding that out writes nothing.
        differs = np.uint64(0)
        for word in range(len(members)):
            differs |= (members[word] ^ vote[word]) & (vote[word] ^ direction)
        if differs:
            moved_rows[index] = used
            used += 1
            for word in range(len(members)):
                flips = (members[word] ^ vote[word]) & (vote[word] ^ direction)
                flipped[word] = flips
                members[word] ^= flips
