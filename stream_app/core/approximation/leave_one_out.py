"""The votes that each labelled object would get if its own label were hidden."""

from typing import Protocol

import numpy as np

from stream_app.core.approximation.verdicts import judge
from stream_app.core.approximation.votes import Rule
from stream_app.core.kernels.bits import Bits, Integers, pack, union
from stream_app.core.objects.population import Population
from stream_app.core.relations.counts import Counts


class _Counted(Protocol):
    @property
    def codes(self) -> Integers: ...
    @property
    def counts(self) -> Counts: ...
    @property
    def size(self) -> int: ...


class LeaveOneOut:
    """`own` holds each class's objects as bits by class and word."""

    def __init__(self, population: Population) -> None:
        self._classes = population.classes
        self.own = np.empty((len(self._classes), len(population.present)), np.uint64)
        for label, members in enumerate(self.own, 1):
            members[:] = pack(population.labels == label)
        self.labelled = union(self.own)

    def votes(self, granules: _Counted, rule: Rule) -> Bits:
        """Two verdicts per granule serve all its members, since the one who is left out either
        has the class that is being judged or does not.
        """
        thresholds = rule.thresholds(self._classes)
        for_others, for_own = (
            judge(granules.counts, granules.size, thresholds, (1, off_class)).spread(
                granules.codes, self.labelled
            )
            for off_class in (0, 1)
        )
        for_own ^= for_others
        for_own &= self.own
        for_others ^= for_own
        return for_others
