"""The granules of a tolerance structure: each object has its own, and they overlap."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import Integers, Positions, widened
from stream_app.core.kernels.shares import as_typed
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import NO_COUNTS, Counts, from_table
from stream_app.core.relations.tolerance import Thresholds, count_tolerated

# Low and high ends by column and object.
Ends = NDArray[np.float64]


def thresholds_of(relation: Mapping[str, Any]) -> Thresholds:
    return Thresholds(*(as_typed(relation[name]) for name in Thresholds._fields))


@dataclass
class Neighbourhoods:
    """The granule of the object at a position has that position as its number."""

    thresholds: Thresholds
    ends: Ends
    counts: Counts

    @classmethod
    def build(cls, thresholds: Thresholds, ends: Ends, population: Population) -> "Neighbourhoods":
        everyone = population.positions()
        granules = cls(thresholds, np.zeros((len(ends), population.room, 2)), NO_COUNTS)
        granules.ends[:, population.selection()] = ends
        granules.counts = granules._count_afresh(everyone, population)
        return granules

    @property
    def size(self) -> int:
        return int(self.ends.shape[1])

    @property
    def codes(self) -> Integers:
        return np.arange(self.size, dtype=np.uint32)

    @property
    def nbytes(self) -> int:
        return self.ends.nbytes + 2 * self.counts.slots.nbytes

    def admit(self, ends: Ends, positions: Positions, room: int) -> None:
        """Keep the intervals of new objects. `follow` then counts them."""
        columns = len(self.ends)
        self.ends = widened(self.ends.reshape(columns, -1), 2 * room).reshape(columns, room, 2)
        self.ends[:, positions] = ends

    def follow(self, move: Move, population: Population) -> None:
        """Compare only the moved objects with the rest. `population` has already followed."""
        staying = population.positions()
        if move.before is None:
            staying = staying[: len(staying) - len(move.positions)]
            self.counts = self.counts.plus(self._count_afresh(move.positions, population))
        if move.after is None:
            self.counts = self.counts.plus(self.counts.of_granules(move.positions).negated())
        if move.before is not None:
            table = self._count(staying, move.positions, move.before, population)
            self.counts = self.counts.plus(from_table(table, staying).negated())
        if move.after is not None:
            table = self._count(staying, move.positions, move.after, population)
            self.counts = self.counts.plus(from_table(table, staying))

    def _count_afresh(self, queries: Positions, population: Population) -> Counts:
        everyone = population.positions()
        table = self._count(queries, everyone, population.labels[everyone], population)
        table[:, 0] = 1
        return from_table(table, queries)

    def _count(
        self, queries: Positions, members: Positions, labels: Integers, population: Population
    ) -> NDArray[np.uint32]:
        classes, labelled = len(population.classes), labels > 0
        table = np.zeros((len(queries), classes + 1), np.uint32)
        if len(queries) and labelled.any():
            columns, indices = list(self.ends), labels[labelled].astype(np.int64) - 1
            table[:, 1:] = count_tolerated(
                columns, self.thresholds, queries, members[labelled], indices, classes
            )
        return table

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"ends": self.ends, **self.counts._asdict()}

    @classmethod
    def from_arrays(
        cls, thresholds: Thresholds, arrays: Mapping[str, NDArray[Any]]
    ) -> "Neighbourhoods":
        return cls(thresholds, arrays["ends"], Counts(arrays["slots"], arrays["counts"]))
