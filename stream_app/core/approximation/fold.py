"""A model's sets, folded from one structure's votes after another."""

from dataclasses import dataclass, replace

import numpy as np

from stream_app.core.approximation.models import Model
from stream_app.core.kernels.bits import (
    LOWER,
    UPPER,
    WORD,
    Bits,
    Integers,
    Positions,
    bit_at,
    widened,
)
from stream_app.core.kernels.flipping import Flips, Planes, overwrite
from stream_app.core.kernels.tally import Tally, add_votes


@dataclass
class Fold:
    """`sets` holds bits by side, class and word. `tally` exists if the model needs one."""

    model: Model
    sets: Bits
    tally: Tally | None
    structures: int

    @classmethod
    def empty(cls, model: Model, classes: int, words: int) -> "Fold":
        tally = np.zeros((classes, words * WORD), np.uint16) if model.tallies else None
        return cls(model, np.zeros((2, classes, words), np.uint64), tally, 0)

    def include(self, votes: Planes | Bits) -> list[Flips] | None:
        """Add a structure's votes by side and class. Say what moved, unless it takes `settle`."""
        if not isinstance(votes, Planes):
            planes = 2 * votes.shape[1]
            votes = Planes(votes.reshape(planes, votes.shape[2]), np.arange(planes))
        bits, classes, first = votes.bits, len(votes.rows) // 2, not self.structures
        sides = [Planes(bits, votes.rows[:classes]), Planes(bits, votes.rows[classes:])]
        if self.tally is not None:
            add_votes(self.tally, *sides[LOWER])
        self.structures += 1
        return self.model.include(self.sets, sides, first)

    def settle(self, present: Bits) -> None:
        if self.structures and self.model.tallies and self.tally is not None:
            self.sets = self.model.settle(self.tally, present)

    def copy(self) -> "Fold":
        tally = None if self.tally is None else self.tally.copy()
        return replace(self, sets=self.sets.copy(), tally=tally)

    def widen(self, words: int) -> None:
        if self.sets.shape[2] < words:
            self.sets = widened(self.sets, words)
            self.tally = None if self.tally is None else widened(self.tally, words * WORD)

    def revise(
        self, positions: Positions, votes: Tally, present: Bits, sizes: Integers
    ) -> tuple[Bits, Bits]:
        """Decide some objects from `votes[side, class, row]`. Give their bits before and after."""
        if self.tally is not None:
            self.tally[:, positions] = votes[LOWER, :, : len(positions)] * bit_at(
                present, positions
            )
        after = self.model.decide(votes[LOWER], votes[UPPER], self.structures)
        before = np.zeros(after.shape, np.uint64)
        overwrite(self.sets, positions, present, after, before, sizes)
        return before, after
