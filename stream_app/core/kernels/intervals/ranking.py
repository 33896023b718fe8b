"""Exact ranks of the ends of spans: by floats where they can tell, and else by decimals."""

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.intervals.arrays import Flags, Floats, Integers, Ranks
from stream_app.core.kernels.intervals.bounds import Weights, enclose_all, in_floats
from stream_app.core.kernels.intervals.exact import settle_near_ties
from stream_app.core.kernels.intervals.sorting import ordinal, sort_tagged

_BELOW_ANY_FLOAT = 1 - (1 << 63)


def rank_spans(cells: Floats, wanted: Flags, weights: Weights, start: int, ranks: Ranks) -> None:
    """Rank the wanted cells' spans from 2 up, into column `start` of `ranks` and the next."""
    chosen = np.flatnonzero(wanted)
    if len(chosen) < len(cells):
        cells = cells.take(chosen, axis=0)
    lower, upper = enclose_all(cells, in_floats(weights))
    # Losing its last bits only loosens a lower bound.
    order, index_mask = sort_tagged(lower)
    rises = np.ones(len(order) + 1, np.bool_)
    _separate_runs(order, upper.view(np.int64), index_mask, rises)
    settle_near_ties(cells, weights, order, rises)
    _write_ranks(order, rises, chosen, start, ranks)


@kernel
def _separate_runs(order: Integers, upper: Integers, index_mask: int, rises: Flags) -> None:
    """Mark each end that is certainly above all before it, and keep only the indices."""
    reach = _BELOW_ANY_FLOAT
    for place in range(len(order)):
        rises[place] = (order[place] & ~index_mask) > reach
        order[place] &= index_mask
        reach = max(reach, ordinal(upper[order[place]]))


@kernel
def _write_ranks(order: Integers, rises: Flags, chosen: Integers, start: int, ranks: Ranks) -> None:
    rank = 1
    for place in range(len(order)):
        rank += rises[place]
        ranks[chosen[order[place] >> 1], start + (order[place] & 1)] = rank
