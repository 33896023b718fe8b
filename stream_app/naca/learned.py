"""A learned model: its own structures, and the lead."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.naca import cells
from stream_app.naca.cells import Column, Flags, Integers
from stream_app.naca.partitions import bin_of, joint_codes, partition_votes
from stream_app.naca.votes import Approximation, Decision


def by_lead(
    definition: Mapping[str, Any], column_named: Callable[[str], Column], decision: Decision
) -> Approximation:
    """An object is in a set if its lead over the best other class reaches that set's threshold."""
    votes = np.zeros((len(decision.classes), len(decision.present)), np.int16)
    for structure in _votes(definition["structures"], column_named, decision):
        votes += np.unpackbits(structure.lower, axis=1, count=votes.shape[1])
    # Of the two largest counts, one is each class's best rival. A lone class has a rival of 0.
    ranked = np.sort(np.vstack([votes, np.zeros((2, votes.shape[1]), votes.dtype)]), axis=0)
    lower, upper = decision.no_sets(), decision.no_sets()
    for index, name in enumerate(decision.classes):
        lead = votes[index] - np.where(votes[index] == ranked[-1], ranked[-2], ranked[-1])
        least = definition["leads"].get(name, {})
        if least.get("lower") is not None:
            lower[index] = np.packbits(lead >= least["lower"])
        upper[index] = 0xFF if least.get("upper") is None else np.packbits(lead >= least["upper"])
    return Approximation(decision, lower & decision.everyone, upper & decision.everyone)


def _votes(
    structures: Sequence[Mapping[str, Any]],
    column_named: Callable[[str], Column],
    decision: Decision,
) -> Iterator[Approximation]:
    read = cache(lambda name: _Read(column_named(name)))
    for structure in structures:
        edges, values = structure.get("edges", {}), structure.get("values", {})
        labels, columns = decision.labels.copy(), []
        for name in edges | values:
            bins, count, is_evidence = read(name).bins(edges.get(name), values.get(name, []))
            labels[~is_evidence] = len(decision.classes)
            columns.append((bins, count))
        yield partition_votes(*joint_codes(columns), replace(decision, labels=labels))


class _Read:
    """A column as its numbers, and as codes for what else it holds. An interval is a gap."""

    def __init__(self, column: Column) -> None:
        kind = column.type if isinstance(column, pa.Array) else pa.null()
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            self._numbers, self._values = column, [0, None]
            self._codes: Integers = np.asarray(column.is_null(), np.uint8)  # type: ignore[union-attr]
            return
        if not isinstance(column, pa.Array):
            column = [None if isinstance(cell, tuple) else cell for cell in column]
        self._codes, values = cells.encode(column)
        self._values = list(cells.python_cells(values))
        self._numbers = None

    def bins(self, edges: Sequence[float] | None, listed: list[Any]) -> tuple[Integers, int, Flags]:
        """Numbers come first, then each listed value, and last those that are no evidence."""
        first = len(edges or ()) + 1
        own = {cells.identity(value): number for number, value in enumerate(listed, first)}
        nothing = first + len(listed)
        numbers = [value if type(value) in (int, float) else None for value in self._values]
        by_code = bin_of(numbers, edges or ()).astype(np.uint8)
        for code, value in enumerate(self._values):
            if numbers[code] is None:
                is_rest = value is not None and not edges
                by_code[code] = own.get(cells.identity(value), 0 if is_rest else nothing)
        bins: Integers = by_code[self._codes]
        if self._numbers is not None and edges:
            bins = np.where(self._codes, bins, bin_of(self._numbers, edges))
        return bins, nothing + 1, bins != nothing
