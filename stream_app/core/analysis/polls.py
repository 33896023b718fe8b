"""A model's sets for some objects, with the reasons why it gives some of them no class."""

from dataclasses import dataclass, replace

import numpy as np

from stream_app.core.approximation.fold import Fold
from stream_app.core.approximation.models import Model
from stream_app.core.approximation.sets import accepted, contested
from stream_app.core.kernels.bits import LOWER, Bits, pack, union
from stream_app.core.kernels.tally import Tally

# The reasons' words are stable.
NO_VOTE, DISAGREEMENT = "no lower vote", "votes disagree"


@dataclass
class Poll:
    """`voted` has, by class, those of the `objects` that have a lower vote for it."""

    fold: Fold
    voted: Bits
    objects: Bits

    @classmethod
    def empty(cls, model: Model, classes: int, objects: Bits) -> "Poll":
        fold = Fold.empty(model, classes, len(objects))
        return cls(fold, np.zeros((classes, len(objects)), np.uint64), objects)

    @classmethod
    def of_tally(cls, model: Model, tally: Tally, objects: Bits) -> "Poll":
        fold = Fold(model, model.settle(tally, objects), None, structures=1)
        return cls(fold, pack(tally > 0), objects)

    def include(self, votes: Bits) -> None:
        self.fold.include(votes)
        self.voted |= votes[LOWER]

    def copy(self) -> "Poll":
        return replace(self, fold=self.fold.copy(), voted=self.voted.copy())

    def settled(self) -> Bits:
        self.fold.settle(self.objects)
        return self.fold.sets

    def abstentions(self) -> dict[str, Bits]:
        """Once it is settled: the objects that no class accepts, each under one reason."""
        undecided = self.objects & ~union(accepted(self.fold.sets))
        voted, disputed = union(self.voted), contested(self.voted)
        reasons = {NO_VOTE: undecided & ~voted, DISAGREEMENT: undecided & disputed}
        strictness = self.fold.model.strictness
        return reasons | ({strictness[0]: undecided & voted & ~disputed} if strictness else {})
