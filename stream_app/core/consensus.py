"""The consensus model: a class wins an object with a share θ of the object's lower votes."""

import numpy as np
from numpy.typing import NDArray

from stream_app.core.bits import LOWER, UPPER, WORD, Bits
from stream_app.core.compiled import kernel
from stream_app.core.exact import Share, exceeds

# The lower votes of each class for each position.
Tally = NDArray[np.uint16]

# A byte of votes as eight 16-bit counters, so that they are added four at a time.
_COUNTERS = np.unpackbits(np.arange(256, dtype=np.uint8)).astype(np.uint16).view(np.uint64)
_BLOCK_WORDS = 16


def add_votes(tally: Tally, lower_votes: Bits) -> None:
    _add(tally.view(np.uint64), lower_votes.view(np.uint8), _COUNTERS)


def settle(tally: Tally, dissent: Share, present: Bits) -> Bits:
    """The sets by side, class and word. `dissent` is 1 - θ."""
    sets = np.zeros((2, len(tally), len(present)), np.uint64)
    _find_winners(tally, dissent, sets[LOWER].view(np.uint8))
    undecided = present & ~np.bitwise_or.reduce(sets[LOWER], axis=0)
    np.bitwise_or(sets[LOWER], undecided, out=sets[UPPER])
    return sets


@kernel
def _add(tally: Bits, votes: NDArray[np.uint8], counters: Bits) -> None:
    for index in range(len(tally)):
        row, row_votes = tally[index], votes[index]
        for byte in range(len(row_votes)):
            if row_votes[byte]:
                row[2 * byte] += counters[2 * row_votes[byte]]
                row[2 * byte + 1] += counters[2 * row_votes[byte] + 1]


@kernel
def _find_winners(tally: Tally, dissent: Share, lower: NDArray[np.uint8]) -> None:
    size = _BLOCK_WORDS * WORD
    needed, wins = np.empty(size, np.uint16), np.zeros(size, np.uint8)
    eights = wins.view(np.uint64)
    for start in range(0, tally.shape[1], size):
        length = min(size, tally.shape[1] - start)
        total, most = np.zeros(length, np.uint16), np.zeros(length, np.uint16)
        for index in range(len(tally)):
            votes = tally[index, start:]
            for position in range(length):
                total[position] += votes[position]
                most[position] = max(most[position], votes[position])
        for position in range(length):
            all_votes, best = np.int64(total[position]), np.int64(most[position])
            won = (best > 0) & (not exceeds(all_votes - best, all_votes, dissent))
            needed[position] = best if won else 0xFFFF
        for index in range(len(tally)):
            votes, members = tally[index, start:], lower[index, start // 8 :]
            for position in range(length):
                wins[position] = votes[position] == needed[position]
            for byte in range(length // 8):
                # The product gathers eight flags into the top byte, the first one highest.
                members[byte] = (eights[byte] * np.uint64(0x8040201008040201)) >> np.uint64(56)
