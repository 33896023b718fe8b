"""Cells as rectangles with integer corners, which intersect exactly when the cells agree."""

from fractions import Fraction

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.relations.tolerance.arrays import Flags, Floats, Integers, Ranks
from stream_app.core.relations.tolerance.exact import settle_near_ties
from stream_app.core.relations.tolerance.sorting import ordinal, sort_tagged
from stream_app.core.relations.tolerance.spans import (
    Weights,
    enclose_all,
    in_floats,
    position_weights,
    size_weights,
)
from stream_app.core.relations.tolerance.threads import in_parallel

SIZE_START, SIZE_END, POSITION_START, POSITION_END = range(4)
_BELOW_ANY_FLOAT = 1 - (1 << 63)


def rank_bound(rectangles: Ranks) -> int:
    """A number above every rank of a known cell."""
    return 2 * len(rectangles) + 2


def rectangles_of(cells: Floats, similarity: Fraction, threaded: bool) -> Ranks:
    """Return four ranks for each cell, all positive.

    A missing cell's spans run backwards from the bound to 0, so it intersects nothing.
    """
    rectangles = np.empty((len(cells), 4), np.int32)
    known = ~np.isnan(cells[:, 0])
    # Points stay out of the size ranking, where they would all be near ties at zero.
    proper = cells[:, 0] < cells[:, 1]
    rectangles[np.flatnonzero(known & ~proper), :POSITION_START] = 1
    rectangles[np.flatnonzero(~known)] = (rank_bound(rectangles), 0) * 2

    def rank_spans(axis: tuple[int, Flags, Weights]) -> None:
        start, wanted, weights = axis
        chosen = np.flatnonzero(wanted)
        ranked = cells if len(chosen) == len(cells) else cells.take(chosen, axis=0)
        _write_ranks(*_sort_ends(ranked, weights), chosen, start, rectangles)

    axes = [
        (SIZE_START, proper, size_weights(similarity)),
        (POSITION_START, known, position_weights(similarity)),
    ]
    in_parallel(rank_spans, axes, steps=len(cells) if threaded else 0)
    return rectangles


def _sort_ends(cells: Floats, weights: Weights) -> tuple[Integers, Flags]:
    """Return the spans' ends in exact order, and where their value rises."""
    lower, upper = enclose_all(cells, in_floats(weights))
    # Losing its last bits only loosens a lower bound.
    order, index_mask = sort_tagged(lower)
    rises = np.ones(len(order) + 1, np.bool_)
    _separate_runs(order, upper.view(np.int64), index_mask, rises)
    settle_near_ties(cells, weights, order, rises)
    return order, rises


@kernel
def _separate_runs(order: Integers, upper: Integers, index_mask: int, rises: Flags) -> None:
    """Mark each end that is certainly above all before it, and keep only the indices."""
    reach = _BELOW_ANY_FLOAT
    for place in range(len(order)):
        rises[place] = (order[place] & ~index_mask) > reach
        order[place] &= index_mask
        reach = max(reach, ordinal(upper[order[place]]))


@kernel
def _write_ranks(
    order: Integers, rises: Flags, chosen: Integers, start: int, rectangles: Ranks
) -> None:
    rank = 1
    for place in range(len(order)):
        rank += rises[place]
        rectangles[chosen[order[place] >> 1], start + (order[place] & 1)] = rank
