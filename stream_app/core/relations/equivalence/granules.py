"""The granules of an equivalence or bins structure: each object is in exactly one."""

from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.core.inputs.coding import Coded, code_jointly
from stream_app.core.kernels import indexes
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import Flags, Integers, Positions, grown
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.objects.population import Population
from stream_app.core.relations.counts import Counts, count
from stream_app.core.relations.equivalence.keys import Keying
from stream_app.core.relations.protocol import Disjoint
from stream_app.core.table.columns import Column


class EquivalenceClasses(Disjoint):
    """With one column, a granule's number is its key. With several, `_keys` has a row of them."""

    def __init__(
        self,
        keyings: list[Keying],
        columns: list[Column],
        population: Population,
        counts_gaps: bool,
    ) -> None:
        self._keyings, self._population, self._counts_gaps = keyings, population, counts_gaps
        self._counts: Counts | None = None
        pairs = list(zip(keyings, columns, strict=True))
        if len(pairs) == 1:
            codes, self.size = keyings[0].everywhere(columns[0]), keyings[0].count(columns[0])
            self.void = np.zeros(self.size + 1, np.bool_)
            self._note_gap(columns[0])
        else:
            each = [Coded(k.everywhere(c), [_keys_below(k.count(c))]) for k, c in pairs]
            codes, keys = code_jointly(each)
            self._keys = indexes.RowIndex(np.stack(keys, axis=1, dtype=np.int32))
            self.size, self.void = self._keys.size, self._have_gaps(self._keys.rows, columns)
        self.codes = population.blanked(codes)

    @property
    def counts(self) -> Counts:
        if self._counts is None:
            slots, numbers = self._counts = count(self.codes, self.size, self._population)
            if self.void.any():
                kept = ~self.void[slots >> LABEL_BITS] | (slots & LABEL_MASK == 0)
                self._counts = Counts(slots[kept], numbers[kept])
        return self._counts

    @property
    def nbytes(self) -> int:
        counts = 2 * self._counts.slots.nbytes if self._counts else 0
        return self.codes.nbytes + counts + (self._keys.nbytes if len(self._keyings) > 1 else 0)

    def forget_counts(self) -> None:
        self._counts = None

    def locate(self, positions: Positions, columns: list[Column]) -> Integers:
        if len(columns) == 1:
            (keying,), (column,) = self._keyings, columns
            if (size := keying.count(column)) != self.size:
                self.size, self.void = size, grown(self.void, size + 1)
                self._note_gap(column)
            return keying.at(column, positions)
        keys = [k.at(column, positions) for k, column in zip(self._keyings, columns, strict=True)]
        known, granules = self.size, self._find(keys, adding=True)
        if self.size > known:
            self.void = grown(self.void, self.size)
            self.void[known : self.size] = self._have_gaps(
                self._keys.rows[known : self.size], columns
            )
        return granules

    def of_guests(
        self, guests: list[Column], rows: int, columns: list[Column]
    ) -> tuple[Integers, Counts, int]:
        """Unseen values go to one more granule. It has no counts, so it knows nothing."""
        triples = zip(self._keyings, columns, guests, strict=True)
        keys = [
            keying.of_guests(ours, theirs, self._population) for keying, ours, theirs in triples
        ]
        codes = keys[0].astype(np.int64) if len(keys) == 1 else self._find(keys, adding=False)
        return np.where(codes < 0, self.size, codes).astype(np.uint32), self.counts, self.size + 1

    def conditions(
        self, names: list[str], columns: list[Column], chosen: Positions
    ) -> pa.LargeStringArray:
        keys = [chosen] if len(names) == 1 else self._keys.rows[chosen].T
        parts = map(lambda k, *rest: k.conditions(*rest), self._keyings, names, columns, keys)
        return text_of(list(map(" and ".join, zip(*parts, strict=True))))

    def _note_gap(self, column: Column) -> None:
        if not self._counts_gaps and (gap := self._keyings[0].gap(column)) != indexes.ABSENT:
            self.void[gap] = True

    def _have_gaps(self, keys: Integers, columns: list[Column]) -> Flags:
        gaps = [keying.gap(column) for keying, column in zip(self._keyings, columns, strict=True)]
        void: Any = (keys == gaps).any(axis=1) & (not self._counts_gaps)
        return void  # type: ignore[no-any-return]

    def _find(self, keys: list[Integers], adding: bool) -> Positions:
        wanted = np.stack(keys, axis=1, dtype=np.int32, casting="unsafe")
        found, self.size = self._keys.find(wanted, adding), self._keys.size
        return found


def _keys_below(count: int) -> Integers:
    """An empty column needs one key too, but not 0, which may yet come to mean a gap."""
    return np.arange(count) if count else np.array([indexes.ABSENT])
