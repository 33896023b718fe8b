"""The votes that each labelled object would get if its own label were hidden."""

from collections.abc import Iterable

import numpy as np

from stream_app.core.analysis.abstentions import empty_fold
from stream_app.core.approximation.fold import Fold
from stream_app.core.approximation.verdicts import judge
from stream_app.core.kernels.bits import Bits, flip, union
from stream_app.core.state import State
from stream_app.core.structure import Structure


class LeaveOneOut:
    """`own` holds each class's objects as bits by class and word."""

    def __init__(self, state: State) -> None:
        self._state, population = state, state.population
        positions = np.flatnonzero(population.labels)
        rows = population.labels[positions].astype(np.int64) - 1
        self.own = np.zeros((len(population.classes), len(population.present)), np.uint64)
        flip(self.own.reshape(-1), rows * population.room + positions)
        self.labelled = union(self.own)

    def votes(self, structure: Structure) -> Bits:
        """Two verdicts per granule serve all its members, since the one who is left out either
        has the class that is being judged or does not.
        """
        granules, rule = (
            structure.granules,
            self._state.rule.thresholds(self._state.population.classes),
        )
        for_others, for_own = (
            judge(granules.counts, granules.size, rule, (1, off_class)).spread(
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
