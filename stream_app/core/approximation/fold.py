"""The sets of every model, folded from one structure's votes after another."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stream_app.core.approximation import theorems
from stream_app.core.approximation.theorems import Flips
from stream_app.core.approximation.votes import NOBODY, Votes
from stream_app.core.kernels import tally as consensus
from stream_app.core.kernels.bits import LOWER, UPPER, WORD, Bits, Integers, Positions, widened
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.instructions import popcount
from stream_app.core.kernels.shares import Share
from stream_app.core.settings import consensus_share

_THEOREMS = {
    "optimistic": (theorems.theorem_5, theorems.theorem_6),
    "pessimistic": (theorems.theorem_7, theorems.theorem_8),
}


@lru_cache(maxsize=256)
def _dissent(model: str) -> Share | None:
    needed = consensus_share(model)
    return None if needed is None else consensus.dissent(needed)


@dataclass
class Fold:
    """`sets[model]` holds bits by side, class and word. `tally` exists for consensus models."""

    sets: dict[str, Bits]
    tally: consensus.Tally | None
    structures: int

    @classmethod
    def empty(cls, models: Iterable[str], classes: int, words: int) -> "Fold":
        sets = {model: np.zeros((2, classes, words), np.uint64) for model in models}
        counted = any(model not in _THEOREMS for model in sets)
        return cls(sets, np.zeros((classes, words * WORD), np.uint16) if counted else None, 0)

    def include(self, votes: Votes | Bits) -> dict[str, tuple[Flips, Flips]]:
        """Add a structure, and say by side what moved in the papers' models.

        The consensus models follow at `settle`, once for any number of structures.
        """
        lower_votes, upper_votes = (votes if isinstance(votes, Votes) else Votes.of(votes)).sides()
        moved = {}
        for model, sets in self.sets.items():
            if model in _THEOREMS:
                # The first structure's votes become the sets, which are empty until then.
                lower, upper = _THEOREMS[model] if self.structures else [theorems.unite] * 2
                moved[model] = lower(sets[LOWER], lower_votes), upper(sets[UPPER], upper_votes)
        if self.tally is not None:
            consensus.add_votes(self.tally, lower_votes)
        self.structures += 1
        return moved

    def settle(self, present: Bits) -> dict[str, Bits]:
        """Bring the consensus models up to date, and return their sets from before."""
        before = {}
        for model, sets in self.sets.items():
            dissent = _dissent(model)
            if dissent and self.tally is not None and self.structures:
                before[model] = sets
                self.sets[model] = consensus.settle(self.tally, dissent, present)
        return before

    def copy(self) -> "Fold":
        sets = {model: sets.copy() for model, sets in self.sets.items()}
        return Fold(sets, None if self.tally is None else self.tally.copy(), self.structures)

    def widen(self, words: int) -> None:
        self.sets = {model: widened(sets, words) for model, sets in self.sets.items()}
        self.tally = None if self.tally is None else widened(self.tally, words * WORD)

    def overwrite(self, words: Positions, part: "Fold") -> None:
        """Take these words from a fold of them alone."""
        for model, sets in self.sets.items():
            sets[:, :, words] = part.sets[model]
        if self.tally is not None and part.tally is not None:
            by_word = self.tally.reshape(len(self.tally), self.tally.shape[1] // WORD, WORD)
            by_word[:, words] = part.tally.reshape(len(part.tally), len(words), WORD)


def set_sizes(sets: Bits) -> NDArray[np.int64]:
    """Three rows by class: the sizes of the lower set, the upper set and their overlap."""
    sizes = np.zeros((3, sets.shape[1]), np.int64)
    every_class = np.arange(sets.shape[1])
    recount(np.ascontiguousarray(sets), every_class, every_class, sizes)
    return sizes


@kernel
def recount(sets: Bits, lower_rows: Integers, upper_rows: Integers, sizes: Integers) -> None:
    """Count the classes again in which somebody moved."""
    for index in range(len(lower_rows)):
        if lower_rows[index] != NOBODY or upper_rows[index] != NOBODY:
            lower, upper = sets[LOWER, index], sets[UPPER, index]
            in_lower = in_upper = in_both = 0
            for word in range(len(lower)):
                in_lower += popcount(lower[word])
                in_upper += popcount(upper[word])
                in_both += popcount(lower[word] & upper[word])
            sizes[0, index], sizes[1, index], sizes[2, index] = in_lower, in_upper, in_both
