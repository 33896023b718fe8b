"""The sets of every model, folded from one structure's votes after another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from stream_app.core.approximation.models import model_named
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
    """`sets[model]` holds bits by side, class and word. `tally` exists if a model needs one."""

    sets: dict[str, Bits]
    tally: Tally | None
    structures: int

    @classmethod
    def empty(cls, models: Iterable[str], classes: int, words: int) -> "Fold":
        sets = {model: np.zeros((2, classes, words), np.uint64) for model in models}
        tallies = any(model_named(model).tallies for model in sets)
        return cls(sets, np.zeros((classes, words * WORD), np.uint16) if tallies else None, 0)

    def include(self, votes: Planes | Bits) -> dict[str, list[Flips] | None]:
        """Add a structure's votes by side and class. Say what moved in the models that follow."""
        if not isinstance(votes, Planes):
            planes = 2 * votes.shape[1]
            votes = Planes(votes.reshape(planes, votes.shape[2]), np.arange(planes))
        bits, classes, first = votes.bits, len(votes.rows) // 2, not self.structures
        sides = [Planes(bits, votes.rows[:classes]), Planes(bits, votes.rows[classes:])]
        if self.tally is not None:
            add_votes(self.tally, *sides[LOWER])
        self.structures += 1
        return {m: model_named(m).include(sets, sides, first) for m, sets in self.sets.items()}

    def settle(self, present: Bits) -> None:
        """Give the other models new sets."""
        for model in self.sets if self.structures else ():
            if self.tally is not None:
                sets = model_named(model).settle(self.tally, present)
                self.sets[model] = self.sets[model] if sets is None else sets

    def copy(self) -> "Fold":
        sets = {model: sets.copy() for model, sets in self.sets.items()}
        return Fold(sets, None if self.tally is None else self.tally.copy(), self.structures)

    def widen(self, words: int) -> None:
        if next(iter(self.sets.values())).shape[2] == words:
            return
        self.sets = {model: widened(sets, words) for model, sets in self.sets.items()}
        self.tally = None if self.tally is None else widened(self.tally, words * WORD)

    def revise(
        self, positions: Positions, votes: Tally, present: Bits, sizes: Mapping[str, Integers]
    ) -> Iterator[tuple[str, Bits, Bits]]:
        """Decide some objects from all their votes, and give each model's bits before and after.

        `votes[side, label, row]` counts them. Label 0 has upper votes that are for every class.
        """
        lower, upper = votes[LOWER, 1:], votes[UPPER, 1:] + votes[UPPER, 0]
        if self.tally is not None:
            self.tally[:, positions] = lower[:, : len(positions)] * bit_at(present, positions)
        for model, sets in self.sets.items() if self.structures else ():
            after = model_named(model).decide(lower, upper, self.structures)
            before = np.zeros(after.shape, np.uint64)
            overwrite(sets, positions, present, after, before, sizes[model])
            yield model, before, after
