"""The granules of a tolerance structure: each object has its own, and they overlap."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import Integers, Positions, widened
from stream_app.core.kernels.distinct import number_distinct
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts, from_table
from stream_app.core.relations.protocol import Arrays, Granules
from stream_app.core.relations.tolerance.cost import estimate_seconds
from stream_app.core.relations.tolerance.counting import count_tolerated
from stream_app.core.relations.tolerance.thresholds import Thresholds

# Low and high ends by column and object.
Ends = NDArray[np.float64]


@dataclass
class Neighbourhoods(Granules):
    """The granule of the object at a position has that position as its number."""

    thresholds: Thresholds
    ends: Ends
    counts: Counts

    def placed(self, population: Population) -> Self:
        """From the intervals of the present objects, in order."""
        granules = replace(self, ends=np.zeros((len(self.ends), population.room, 2)))
        granules.ends[:, population.selection()] = self.ends
        granules.counts = granules._count_afresh(population.positions(), population)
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
        columns = len(self.ends)
        self.ends = widened(self.ends.reshape(columns, -1), 2 * room).reshape(columns, room, 2)
        self.ends[:, positions] = ends

    def follow(self, move: Move, population: Population) -> None:
        """Compare only the moved objects with the rest."""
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

    def of_guests(self, ends: Ends, room: int, population: Population) -> Self:
        members, guests = np.flatnonzero(population.labels), np.arange(ends.shape[1])
        both = replace(self, ends=np.concatenate([ends, self.ends[:, members]], axis=1))
        places = np.arange(len(members)) + len(guests)
        table = both._count(guests, places, population.labels[members], population)
        table[:, 0] = 1
        granules = replace(self, ends=self.ends[:, :0], counts=from_table(table))
        granules.admit(ends, guests, room)
        return granules

    def seconds(self, queries: int, members: int, classes: int, guests: Any = None) -> float:
        ends = self.ends if guests is None else np.concatenate([guests, self.ends], axis=1)
        return estimate_seconds(list(ends), self.thresholds, queries, members, classes)

    def conditions(self, columns: list[str], chosen: Positions) -> pa.LargeStringArray:
        cells = map(_in_words, columns, self.ends[:, chosen])
        return _joined("", "resembles (", _joined(", ", *cells), ")")

    def without_repeats(self, chosen: Positions, classes: Integers) -> Positions:
        """Objects with the same intervals have a granule each."""
        ends = np.nan_to_num(self.ends[:, chosen] + 0.0, nan=np.inf)
        rows = np.column_stack([*ends.view(np.int64), classes])
        return np.sort(number_distinct(np.ascontiguousarray(rows))[1]).astype(np.int64)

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

    def to_arrays(self) -> Arrays:
        return {"ends": self.ends, **self.counts._asdict()}


def _in_words(column: str, ends: NDArray[np.float64]) -> pa.LargeStringArray:
    low, high = (arrow_of(end + 0.0) for end in ends.T)
    low_text, high_text = low.cast(pa.large_string()), high.cast(pa.large_string())
    cell = pc.if_else(
        pc.equal(low, high), low_text, _joined("", "[", low_text, ", ", high_text, "]")
    )
    return pc.if_else(pc.is_nan(low), _text(f"{column} is missing"), _joined(" = ", column, cell))


def _joined(separator: str, *parts: Any) -> pa.LargeStringArray:
    texts = (_text(part) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*texts)


def _text(text: str) -> pa.Scalar:
    return text_of([text])[0]
