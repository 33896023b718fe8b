"""What one column says of an object's granule: a small number, which is its key."""

import json
from bisect import bisect_left
from itertools import pairwise
from typing import Any

import numpy as np

from stream_app.core.inputs.cells import Numbers
from stream_app.core.kernels.bits import Integers, Positions, narrowest
from stream_app.core.objects.population import Population
from stream_app.core.relations.equivalence.cutting import Edges, cut, rounded_down
from stream_app.core.table.columns import CodedColumn, Column, FloatColumn

# More values than this are worth cutting a whole dictionary for.
_FEW = 200


class ByValue:
    """The key is the value's code. Such a column is always stored as codes."""

    def everywhere(self, column: Any) -> Integers:
        return column.codes  # type: ignore[no-any-return]

    def at(self, column: Any, positions: Positions) -> Integers:
        return column.codes[positions]  # type: ignore[no-any-return]

    def count(self, column: Any) -> int:
        return int(column.dictionary.size)

    def gap(self, column: Any) -> int:
        return int(column.dictionary.gap)

    def of_guests(self, column: Any, guests: Any, population: Population) -> Integers:
        """ABSENT for a value that no object has."""
        theirs = guests.dictionary.values(np.arange(guests.dictionary.size))
        codes = column.indexed(population.selection).find(theirs)
        return np.array(codes or [0], np.int64)[guests.codes]  # type: ignore[no-any-return]

    def conditions(self, name: str, column: Any, keys: Integers) -> list[str]:
        return [
            f"{name} is missing" if value is None else f"{name} = {spelled_value(value)}"
            for value in column.dictionary.values(keys)
        ]


class ByBin:
    """The key is the number of edges below the value, and one more than any for a gap."""

    def __init__(self, edges: Edges) -> None:
        self._edges, self._gap = edges, len(edges) + 1
        # NaN sorts after infinity.
        self._bounds = np.array([*(rounded_down(edge, whole=False) for edge in edges), np.inf])

    def everywhere(self, column: Column) -> Integers:
        if isinstance(column, FloatColumn):
            return cut(column.cells(slice(None)), self._edges)  # type: ignore[arg-type]
        return self._by_code(column).take(column.codes)

    def at(self, column: Column, positions: Positions) -> Integers:
        if isinstance(column, CodedColumn):
            codes = column.codes[positions]
            if len(codes) > column.dictionary.size + _FEW:
                return self._by_code(column).take(codes)
            return self._of_values(column.dictionary.values(codes))
        return self._bounds.searchsorted(column.values[positions])

    def count(self, column: Column) -> int:
        return self._gap + 1

    def gap(self, column: Column) -> int:
        return self._gap

    def of_guests(self, column: Column, guests: Column, population: Population) -> Integers:
        return self.everywhere(guests)

    def conditions(self, name: str, column: Column, keys: Integers) -> list[str]:
        ends, ranges = list(map(spelled_value, self._edges)), [f"{name} is any number"]
        if ends:
            between = [f"{low} < {name} <= {high}" for low, high in pairwise(ends)]
            ranges = [f"{name} <= {ends[0]}", *between, f"{name} > {ends[-1]}"]
        ranges.append(f"{name} is missing")
        return [ranges[key] for key in keys.tolist()]

    def _by_code(self, column: CodedColumn) -> Integers:
        numbers, others = column.dictionary.numbers, self._of_values(column.dictionary.others)
        by_code = np.concatenate([cut(Numbers(numbers), self._edges), others, [0]])
        return by_code.astype(narrowest(self.count(column)))

    def _of_values(self, values: list[Any]) -> Integers:
        """Text can only be a leftover in a dictionary, which no object has."""
        edges, gap = self._edges, self._gap
        keys = [gap if v is None or type(v) is str else bisect_left(edges, v) for v in values]
        return np.array(keys, np.int64)


Keying = ByValue | ByBin


def spelled_value(value: Any) -> str:
    """As JSON, so that 1, "1" and true differ. 1.0 is the same value as 1."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        value = int(value)
    return str(value) if type(value) in (int, float) else json.dumps(value, ensure_ascii=False)
