"""How one new structure updates each approximation: Theorems 5 to 8 of the incremental paper.

Each takes the sets of all classes and the new structure's votes, both as bits by class and word.
It updates the sets in place, without a look at the earlier structures, and returns what moved.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.bits import Bits
from stream_app.core.compiled import kernel


class Moved(NamedTuple):
    """The objects that entered, or those that left. Rows of other `classes` mean nothing."""

    entered: bool
    bits: Bits
    classes: NDArray[np.bool_]


def theorem_5(optimistic_lower: Bits, lower_votes: Bits) -> Moved:
    """The optimistic lower set gains the objects with a lower vote."""
    return unite(optimistic_lower, lower_votes)


def theorem_6(optimistic_upper: Bits, upper_votes: Bits) -> Moved:
    """The optimistic upper set loses the objects without an upper vote."""
    return intersect(optimistic_upper, upper_votes)


def theorem_7(pessimistic_lower: Bits, lower_votes: Bits) -> Moved:
    """The pessimistic lower set loses the objects without a lower vote."""
    return intersect(pessimistic_lower, lower_votes)


def theorem_8(pessimistic_upper: Bits, upper_votes: Bits) -> Moved:
    """The pessimistic upper set gains the objects with an upper vote."""
    return unite(pessimistic_upper, upper_votes)


def unite(sets: Bits, votes: Bits) -> Moved:
    return _adopt(sets, votes, entered=True)


def intersect(sets: Bits, votes: Bits) -> Moved:
    return _adopt(sets, votes, entered=False)


def _adopt(sets: Bits, votes: Bits, entered: bool) -> Moved:
    moved = Moved(entered, np.empty_like(sets), np.zeros(len(sets), np.bool_))
    _move(sets, votes, *moved)
    return moved


@kernel
def _move(sets: Bits, votes: Bits, entered: bool, moved: Bits, classes: NDArray[np.bool_]) -> None:
    """Flip the bits where the vote differs from the set, in the one allowed direction."""
    direction = np.uint64(0) if entered else ~np.uint64(0)
    for index in range(len(sets)):
        members, vote, flipped = sets[index], votes[index], moved[index]
        # Most sets soon stop moving, and finding that out writes nothing.
        differs = np.uint64(0)
        for word in range(len(members)):
            differs |= (members[word] ^ vote[word]) & (vote[word] ^ direction)
        if differs:
            classes[index] = True
            for word in range(len(members)):
                flips = (members[word] ^ vote[word]) & (vote[word] ^ direction)
                flipped[word] = flips
                members[word] ^= flips
