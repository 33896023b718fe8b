"""Equivalence and bins: the granules partition the objects, so each is counted once."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.naca import cells
from stream_app.naca.cells import Column, Integers, compact, exact
from stream_app.naca.columns import gaps
from stream_app.naca.votes import Approximation, Bits, Decision, Relation

# Up to this many edges, comparing a column with each is quicker than a binary search.
FEW_EDGES = 64


class Equivalence(Relation):
    """Objects share a granule if they are equal in every column, after cutting those with edges."""

    def __init__(self, relation: Mapping[str, Any]) -> None:
        self._edges = relation.get("edges") or {}
        self._missing_is_value = relation.get("missing") == "value"

    def votes(
        self, columns: Mapping[str, Column], decision: Decision, advance: Callable[[int], None]
    ) -> Approximation:
        granule_of, granule_count = joint_codes(self._codes(*named) for named in columns.items())
        evidence = decision if self._missing_is_value else _without_gaps(decision, columns)
        return partition_votes(granule_of, granule_count, evidence)

    def _codes(self, name: str, column: Column) -> tuple[Integers, int]:
        if name in self._edges:
            return bin_of(column, self._edges[name]), len(self._edges[name]) + 2
        codes, values = cells.encode(column)
        return codes, len(values)


def joint_codes(columns: Iterable[tuple[Integers, int]]) -> tuple[Integers, int]:
    """Each position's granule and a bound on their numbers, from the same of each column."""
    (granule_of, count), *others = columns
    for codes, code_count in others:
        if count * code_count >= 2**63:
            granule_of, count = _numbered(granule_of)
        granule_of = granule_of.astype(np.int64) * code_count + codes.astype(np.int64)
        count *= code_count
    return _numbered(granule_of) if others else (granule_of, count)


def _numbered(numbers: Integers) -> tuple[Integers, int]:
    encoded = pa.array(numbers).dictionary_encode()
    return encoded.indices.to_numpy(), len(encoded.dictionary)


def partition_votes(granule_of: Integers, granule_count: int, decision: Decision) -> Approximation:
    classes, granules, members = _class_members(granule_of, granule_count, decision)
    labelled = np.bincount(granules, members, granule_count).astype(np.int64)
    lower, upper = decision.vote(members, labelled[granules], classes)

    # One set for each class's lower votes, one for its upper votes, and one for the granules
    # that know nothing, whose upper votes go even to classes with no member in them.
    class_count = len(decision.classes)
    ignorant = np.flatnonzero(decision.knows_nothing(labelled))
    rows = [classes[lower], class_count + classes[upper]]
    rows.append(np.full(len(ignorant), 2 * class_count))
    voters = [granules[lower], granules[upper], ignorant]
    sets = np.zeros((2 * class_count + 1, len(decision.everyone)), np.uint8)
    _mark_members(sets, np.concatenate(rows), np.concatenate(voters), granule_of, granule_count)
    if sets[-1].any():
        sets[class_count:-1] |= sets[-1].copy()
    sets &= decision.everyone
    return Approximation(decision, sets[:class_count], sets[class_count:-1])


def _without_gaps(decision: Decision, columns: Mapping[str, Column]) -> Decision:
    """The label of an object that lacks a value is not counted.

    Only such objects share its granule, which therefore knows nothing.
    """
    labels = decision.labels
    for column in columns.values():
        if not isinstance(column, pa.Array) or column.null_count:
            labels = labels.copy()
            labels[gaps(column)] = len(decision.classes)
    return replace(decision, labels=labels)


def bin_of(column: Column, edges: Sequence[float]) -> Integers:
    """The number of edges strictly below each value. Null has the bin after the last."""
    null_bin = len(edges) + 1
    array = cells.plain_array(column)
    if array is None or array.null_count == len(array):
        bounds = sorted(map(exact, edges))
        bins = [
            null_bin if cell is None or cell != cell else bisect_left(bounds, exact(cell))
            for cell in cells.python_cells(column)
        ]
        return compact(np.array(bins, np.int64), null_bin)

    whole = pa.types.is_integer(array.type)
    limits = sorted(math.floor(exact(edge)) if whole else _float_at_most(edge) for edge in edges)
    values = (array.fill_null(0) if array.null_count else array).to_numpy()
    result = np.zeros(len(values), np.min_scalar_type(null_bin))
    if len(edges) > FEW_EDGES and not whole:
        result[:] = np.searchsorted(limits, values)
    else:
        for limit in limits:
            result += values > limit
    if array.null_count:
        result[array.is_null().to_numpy(zero_copy_only=False)] = null_bin
    return result


def _float_at_most(edge: float) -> float:
    """Floats are ordered as their decimals are, but a large integer may lie between two."""
    nearest = float(edge)
    return nearest if exact(nearest) <= exact(edge) else math.nextafter(nearest, -math.inf)


def _class_members(
    granule_of: Integers, granule_count: int, decision: Decision
) -> tuple[Integers, Integers, Integers]:
    """Class, granule and number of members, for the pairs that have any, in order of class."""
    table_size = (len(decision.classes) + 1) * granule_count
    pair_of = compact(decision.labels, table_size) * granule_count
    pair_of += compact(granule_of, table_size)
    if table_size <= 4 * len(granule_of):
        table = np.bincount(pair_of)
        pairs = np.flatnonzero(table)
        members = table[pairs]
    else:
        pairs, members = np.unique(pair_of, return_counts=True)
    with_label = np.searchsorted(pairs, table_size - granule_count)
    classes, granules = np.divmod(pairs[:with_label].astype(np.int64), granule_count)
    return classes, granules, members[:with_label]


def _mark_members(
    sets: Bits, rows: Integers, granules: Integers, granule_of: Integers, granule_count: int
) -> None:
    """Put the members of granules[i] in sets[rows[i]], for every i. `rows` ascends.

    Eight sets share a byte for each granule, and so one pass over the objects.
    """
    starts = np.searchsorted(rows, np.arange(len(sets) + 1))
    used_rows = np.flatnonzero(np.diff(starts)).tolist()
    for first in range(0, len(used_rows), 8):
        eight = list(enumerate(used_rows[first : first + 8]))
        by_granule = np.zeros(granule_count, np.uint8)
        for bit, row in eight:
            by_granule[granules[starts[row] : starts[row + 1]]] |= 1 << bit
        by_object = cells.look_up(by_granule, granule_of)
        for bit, row in eight:
            sets[row] = np.packbits(by_object & (1 << bit))
