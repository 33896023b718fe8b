"""One column: counting the rectangles that each one intersects, in O(n log n).

The members whose size span overlaps a query's are those that start by its end, less those that
end before its start. Each of the two is a sweep along the size axis, and within a sweep two
Fenwick trees take the same difference along the position axis.
"""

from functools import partial

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.intervals.arrays import (
    POSITION_END,
    POSITION_START,
    SIZE_END,
    SIZE_START,
    ClassCounts,
    Integers,
    Ranks,
    WeightedRows,
    rank_bound,
)
from stream_app.core.kernels.intervals.sorting import order_by_rank
from stream_app.core.kernels.threads import in_parallel

# A tree's node holds a count for each class, so many classes are taken a batch at a time.
_COUNTS_PER_TREE = 1 << 23


def classes_per_batch(nodes: int) -> int:
    return max(2, _COUNTS_PER_TREE // nodes)


def count_by_sweep(
    rectangles: Ranks, queries: Integers, members: WeightedRows, counts: ClassCounts
) -> None:
    """Fill a row of `counts` for each of the rectangles that `queries` names."""
    asking, asked = rectangles.take(queries, axis=0), rectangles.take(members.rows, axis=0)
    nodes = rank_bound(rectangles)
    if 4 * len(queries) < len(rectangles):
        nodes = _shrink_positions(asking, asked, nodes)
    classes, batch = counts.shape[1], classes_per_batch(nodes)

    def sweep(first: int, last: int, edges: tuple[int, int]) -> ClassCounts:
        member_edge, query_edge = edges
        start, stop = np.searchsorted(members.labels, (first, last))
        member_order = start + order_by_rank(asked[start:stop, member_edge])
        query_order = order_by_rank(asking[:, query_edge])
        found, placed = (np.empty((len(queries), last - first), np.uint32) for _ in range(2))
        _sweep(
            asked.take(member_order, axis=0),
            members.labels.take(member_order) - first,
            members.weights.take(member_order),
            asking.take(query_order, axis=0),
            member_edge,
            query_edge,
            np.zeros((2, nodes, last - first), np.uint32),
            found,
        )
        _place(found, query_order, placed)
        return placed

    for first in range(0, classes, batch):
        last = min(first + batch, classes)
        started, ended = in_parallel(
            partial(sweep, first, last),
            [(SIZE_START, SIZE_END), (SIZE_END, SIZE_START)],
            steps=len(queries) + len(members.rows),
        )
        np.subtract(started, ended, out=counts[:, first:last])


def _shrink_positions(queries: Ranks, members: Ranks, bound: int) -> int:
    """Merge the ranks that no query separates, to keep the trees small; return the new bound."""
    used = np.zeros(bound, np.int32)
    used[queries[:, POSITION_START:]] = 1
    merged = 2 * np.cumsum(used, dtype=np.int32) - used + 1
    for side in (queries, members):
        side[:, POSITION_START:] = merged.take(side[:, POSITION_START:])
    return int(merged[-1]) + 1


@kernel
def _place(found: ClassCounts, rows: Integers, placed: ClassCounts) -> None:
    for index in range(len(rows)):
        for label in range(found.shape[1]):
            placed[rows[index], label] = found[index, label]


@kernel
def _sweep(
    members: Ranks,
    labels: Integers,
    weights: Integers,
    queries: Ranks,
    member_edge: int,
    query_edge: int,
    trees: ClassCounts,
    found: ClassCounts,
) -> None:
    """Count the members that each query's edge has passed and whose position overlaps its own."""
    _, nodes, classes = trees.shape
    # Spans are closed: one that ends where the query starts has not been passed.
    strict = 1 if member_edge == SIZE_END else 0
    member = 0
    for query in range(len(queries)):
        passed = queries[query, query_edge] - strict
        while member < len(members) and members[member, member_edge] <= passed:
            for tree in range(2):
                node = np.int64(members[member, POSITION_START + tree])
                while node < nodes:
                    trees[tree, node, labels[member]] += weights[member]
                    node += node & -node
            member += 1
        for label in range(classes):
            found[query, label] = 0
        # Unsigned counts may wrap on the way, and come right in the end.
        node = np.int64(queries[query, POSITION_END])
        while node:
            for label in range(classes):
                found[query, label] += trees[0, node, label]
            node &= node - 1
        node = np.int64(queries[query, POSITION_START]) - 1
        while node:
            for label in range(classes):
                found[query, label] -= trees[1, node, label]
            node &= node - 1
