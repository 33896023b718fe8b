"""A column cut as finely as all the structures together cut it."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np

from stream_app.core.kernels.bits import Flags, Integers, Positions
from stream_app.core.relations.equivalence.cutting import Edges
from stream_app.core.relations.equivalence.keys import ByBin, spelled_value
from stream_app.core.table.columns import Column, FloatColumn

Listed = str | bool | None


class FineKeys(ByBin):
    """The keys are those of bins, then `other` for unlisted text, then one per listed value."""

    def __init__(self, edges: Iterable[int | float], values: Iterable[Listed]) -> None:
        super().__init__(sorted(set(edges)))
        self.gap_key, self.other = self._gap, self._gap + 1
        listed = dict.fromkeys(value for value in values if value is not None)
        self.key_of: dict[Listed, int] = {None: self._gap}
        self.key_of |= {value: key for key, value in enumerate(listed, self.other + 1)}
        self.size = self.other + len(self.key_of)

    @property
    def edges(self) -> Edges:
        return self._edges

    def of(self, column: Column, positions: Positions | None) -> Integers:
        """None stands for all positions. An interval is a gap, unless it is a single point."""
        if isinstance(column, FloatColumn) and column.values.ndim == 2:
            low, high = (column.values if positions is None else column.values[positions]).T
            column, positions = FloatColumn(np.where(low == high, low, np.nan), column.kind), None
        return self.everywhere(column) if positions is None else self.at(column, positions)

    def count(self, column: Column) -> int:
        return self.size

    def above(self, edge: float) -> range:
        return range(bisect_left(self._edges, edge) + 1, self._gap)

    def condition(self, name: str, chosen: Flags) -> str:
        """In words, for keys that make up one bin or several that overlap."""
        numbers = np.flatnonzero(chosen[: self._gap])
        if 0 < len(numbers) < self._gap:
            low, high = numbers[0] - 1, numbers[-1]
            if high == len(self._edges):
                return f"{name} > {spelled_value(self._edges[low])}"
            above = f"{spelled_value(self._edges[low])} < " if low >= 0 else ""
            return f"{above}{name} <= {spelled_value(self._edges[high])}"
        is_rest = len(numbers) > 0
        named = sorted(
            "missing" if value is None else spelled_value(value)
            for value, key in self.key_of.items()
            if chosen[key] != is_rest and not (is_rest and value is None)
        )
        if is_rest:
            return f"{name} is not {' or '.join(named) or 'missing'}"
        return f"{name} is missing" if named == ["missing"] else f"{name} = {' or '.join(named)}"

    def _of_values(self, values: list[Any]) -> Integers:
        edges, key_of, other = self._edges, self.key_of, self.other
        keys = [
            bisect_left(edges, value) if type(value) in (int, float) else key_of.get(value, other)
            for value in values
        ]
        return np.array(keys, np.int64)
