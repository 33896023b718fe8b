"""The votes that each labelled object would get if its own label were hidden."""

from collections.abc import Iterable

import numpy as np

from stream_app.core.analysis.decisions import empty_fold, in_any_class
from stream_app.core.bits import Bits, flip
from stream_app.core.fold import Fold
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.core.votes import judge


class LeaveOneOut:
    """`own` holds each class's objects as bits by class and word."""

    def __init__(self, state: State) -> None:
        self._state, people = state, state.population
        positions = np.flatnonzero(people.labels)
        rows = people.labels[positions].astype(np.int64) - 1
        self.own = np.zeros((len(people.classes), len(people.present)), np.uint64)
        flip(self.own.reshape(-1), rows * people.room + positions)
        self.labelled = in_any_class(self.own)

    def votes(self, structure: Structure) -> Bits:
        """Two verdicts per granule serve all its members, since the one who is left out either
        has the class that is being judged or does not.
        """
        granules, rule = structure.granules, self._state.rule
        for_others, for_own = (
            judge(granules.counts, granules.size, len(self.own), rule, (1, off_class)).spread(
                granules.codes, self.labelled
            )
            for off_class in (0, 1)
        )
        for_own ^= for_others
        for_own &= self.own
        for_others ^= for_own
        return for_others

    def fold(self, models: Iterable[str]) -> Fold:
        fold = empty_fold(models, *self.own.shape)
        for structure in self._state.structures.values():
            fold.include(self.votes(structure))
        fold.settle(self.labelled)
        return fold
