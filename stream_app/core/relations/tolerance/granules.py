"""The granules of a tolerance structure: each object has its own, and they overlap."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream_app.core.inputs.cells import as_intervals
from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import Integers, Positions, widened
from stream_app.core.kernels.distinct import number_distinct
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts, from_table
from stream_app.core.relations.protocol import Overlapping
from stream_app.core.relations.tolerance.cost import estimate_seconds
from stream_app.core.relations.tolerance.counting import count_tolerated
from stream_app.core.relations.tolerance.thresholds import Thresholds
from stream_app.core.table.columns import Column, Selection

# Low and high ends by column and object.
Ends = NDArray[np.float64]


class Neighbourhoods(Overlapping):
    """The granule of the object at a position has that position as its number."""

    def __init__(
        self,
        thresholds: Thresholds,
        columns: list[Column],
        population: Population,
        counts: Counts | None,
    ) -> None:
        self._thresholds, self._population = thresholds, population
        self.ends = np.zeros((len(columns), 0, 2))
        self._take_values(columns, population.selection())
        self._counts = self._count_afresh(population.positions()) if counts is None else counts

    @property
    def counts(self) -> Counts:
        return self._counts

    @property
    def nbytes(self) -> int:
        return self.ends.nbytes + 2 * self.counts.slots.nbytes

    def follow(self, move: Move, columns: list[Column] | None) -> None:
        """Compare only the moved objects with the rest."""
        order = np.argsort(move.positions)
        positions, before, after = move.positions[order], move.before[order], move.after[order]
        staying = self._population.positions()
        if columns is not None:
            staying = np.setdiff1d(staying, positions, assume_unique=True)
            self._counts = self._counts.plus(self._counts.of_granules(positions).negated())
        self._count_in(staying, positions, before, -1)
        if columns is not None:
            self._take_values(columns, positions[after >= 0])
            self._counts = self._counts.plus(self._count_afresh(positions[after >= 0]))
        self._count_in(staying, positions, after, 1)

    def relabel(self, new_label: Integers) -> None:
        self._counts = self._counts.relabelled(new_label)

    def of_guests(
        self, guests: list[Column], rows: int, columns: list[Column]
    ) -> tuple[Integers, Counts, int]:
        labels = self._population.labels
        members, theirs = np.flatnonzero(labels), _ends_of(guests, slice(None))
        ends = np.concatenate([theirs[:, :rows], self.ends[:, members]], axis=1)
        table = self._count(ends, np.arange(rows), np.arange(len(members)) + rows, labels[members])
        table[:, 0] = 1
        return np.arange(theirs.shape[1], dtype=np.uint32), from_table(table), theirs.shape[1]

    def seconds(self, queries: int, members: int, guests: list[Column] | None = None) -> float:
        ends = self.ends[:, self._population.selection()]
        if guests is not None:
            ends = np.concatenate([_ends_of(guests, slice(None)), ends], axis=1)
        classes = max(len(self._population.classes), 1) * bool(ends.shape[1])
        return estimate_seconds(list(ends), self._thresholds, queries, members, classes)

    def conditions(
        self, names: list[str], columns: list[Column], chosen: Positions
    ) -> pa.LargeStringArray:
        cells = map(_in_words, names, self.ends[:, chosen])
        return _joined("", "resembles (", _joined(", ", *cells), ")")

    def without_repeats(self, chosen: Positions, classes: Integers) -> Positions:
        """Objects with the same intervals have a granule each."""
        ends = np.nan_to_num(self.ends[:, chosen] + 0.0, nan=np.inf)
        rows = np.column_stack([*ends.view(np.int64), classes])
        return np.sort(number_distinct(np.ascontiguousarray(rows))[1]).astype(np.int64)

    def _take_values(self, columns: list[Column], chosen: Selection) -> None:
        room = self._population.room
        self.ends = widened(self.ends.reshape(len(columns), -1), 2 * room).reshape(-1, room, 2)
        self.codes, self.size = np.arange(room, dtype=np.uint32), room
        self.ends[:, chosen] = _ends_of(columns, chosen)

    def _count_in(self, queries: Positions, members: Positions, labels: Integers, by: int) -> None:
        if (labels > 0).any():
            counts = from_table(self._count(self.ends, queries, members, labels), queries)
            self._counts = self._counts.plus(counts if by > 0 else counts.negated())

    def _count_afresh(self, queries: Positions) -> Counts:
        everyone = self._population.positions()
        table = self._count(self.ends, queries, everyone, self._population.labels[everyone])
        table[:, 0] = 1
        return from_table(table, queries)

    def _count(
        self, ends: Ends, queries: Positions, members: Positions, labels: Integers
    ) -> NDArray[np.uint32]:
        classes, labelled = len(self._population.classes), labels > 0
        table = np.zeros((len(queries), classes + 1), np.uint32)
        if len(queries) and labelled.any():
            indices = labels[labelled].astype(np.int64) - 1
            table[:, 1:] = count_tolerated(
                list(ends), self._thresholds, queries, members[labelled], indices, classes
            )
        return table


def _ends_of(columns: list[Column], chosen: Selection) -> Ends:
    return np.stack([as_intervals(column.cells(chosen)).ends for column in columns])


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
