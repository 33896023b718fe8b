"""From columns to the class counts of each query's granule."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.distinct import number_distinct
from stream_app.core.kernels.intervals.arrays import (
    SIZE_END,
    ClassCounts,
    Flags,
    Floats,
    Integers,
    Ranks,
    WeightedRows,
    for_kernels,
)
from stream_app.core.kernels.intervals.bitsets import count_by_bitsets
from stream_app.core.kernels.intervals.grouping import worth_anchoring
from stream_app.core.kernels.intervals.sweep import count_by_sweep
from stream_app.core.kernels.threads import in_parallel
from stream_app.core.relations.tolerance.rectangles import rectangles_of
from stream_app.core.relations.tolerance.thresholds import Thresholds, miss_limits


def count_tolerated(
    columns: Sequence[Floats],
    thresholds: Thresholds,
    queries: Integers,
    members: Integers,
    labels: NDArray[np.integer[Any]],
    classes: int,
) -> ClassCounts:
    """Return, for each query and class, how many members of that class the query tolerates.

    A column has a row (low, high) for each object: finite with low <= high, or both NaN where
    the cell is missing. A float means the decimal that `repr` prints, and every tie is exact.
    `queries` and `members` are sorted distinct row numbers, and `labels` gives each member's
    class. A row always tolerates itself.
    """
    if len(queries) == 0 or len(members) == 0:
        return np.zeros((len(queries), classes), np.uint32)
    involved, queries, members = _restrict(len(columns[0]), queries, members)
    few, many = (queries, members) if len(queries) < len(members) else (members, queries)
    anchors = few if worth_anchoring(len(few), len(many)) else None
    alone = len(columns) == 1

    def prepare(column: Floats) -> tuple[Ranks, Ranks]:
        cells = for_kernels(column if involved is None else column.take(involved, axis=0))
        return rectangles_of(cells, thresholds.similarity, anchors, threaded=alone)

    prepared = in_parallel(prepare, columns, steps=len(many) * len(columns))
    rectangles = [column for _, column in prepared]
    row_of, rows = _distinct_rows([numbers for numbers, _ in prepared], len(rectangles[0]))
    del prepared

    limits = miss_limits(thresholds, len(columns))
    gaps = sum(column[:, SIZE_END].take(rows[:, at]) == 0 for at, column in enumerate(rectangles))
    comparable = np.asarray(gaps) <= limits.unknown
    query_rows, member_rows = _pick(row_of, queries), _pick(row_of, members)
    asked = np.zeros(len(rows), np.bool_)
    asked[query_rows] = True
    asked &= comparable
    distinct_queries = np.flatnonzero(asked)
    distinct_members = _weigh(member_rows, labels, comparable)

    # Answer 0 stays empty, for the rows that are not comparable.
    answers = np.zeros((1 + len(distinct_queries), classes), np.uint32)
    if len(distinct_queries) and len(distinct_members.rows):
        found = answers[1:]
        if alone:
            count_by_sweep(rectangles[0], distinct_queries, distinct_members, found)
        else:
            count_by_bitsets(rectangles, rows, distinct_queries, distinct_members, limits, found)
    answer_of = np.zeros(len(rows), np.int32)
    answer_of[distinct_queries] = np.arange(1, len(answers), dtype=np.int32)
    counts = answers.take(answer_of.take(query_rows), axis=0)

    # A row with too many gaps has been compared with nothing, not even itself.
    if not comparable.all():
        isolated = few[~comparable[row_of[few]]]
        isolated = isolated[many.take(np.searchsorted(many, isolated), mode="clip") == isolated]
        counts[np.searchsorted(queries, isolated), labels[np.searchsorted(members, isolated)]] = 1
    return counts


def _restrict(
    size: int, queries: Integers, members: Integers
) -> tuple[Integers | None, Integers, Integers]:
    """Return the rows on either side (None for all), and each side's places among them."""
    if size in (len(queries), len(members)):
        return None, queries, members
    used = np.zeros(size, np.bool_)
    used[queries] = used[members] = True
    involved = np.flatnonzero(used)
    places = np.empty(size, np.int64)
    places[involved] = np.arange(len(involved))
    return involved, places[queries], places[members]


def _pick(values: Ranks, places: Integers) -> Ranks:
    return values if len(places) == len(values) else values.take(places)


def _distinct_rows(columns: Sequence[Ranks], first_column_cells: int) -> tuple[Ranks, Integers]:
    """Return each row's number, and the cells of each distinct row."""
    if len(columns) == 1:
        return columns[0], np.arange(first_column_cells).reshape(-1, 1)
    matrix = np.ascontiguousarray(np.stack(columns).T, np.int64)
    numbers, firsts = number_distinct(matrix)
    return numbers, matrix if len(firsts) == len(matrix) else matrix.take(firsts, axis=0)


def _weigh(rows: Ranks, labels: NDArray[np.integer[Any]], comparable: Flags) -> WeightedRows:
    pairs = labels.astype(np.int64)
    pairs <<= 32
    pairs |= rows
    pairs, weights = np.unique(pairs, return_counts=True)
    kept = comparable[pairs & 0xFFFFFFFF]
    pairs = pairs[kept]
    return WeightedRows(pairs & 0xFFFFFFFF, pairs >> 32, weights[kept])
