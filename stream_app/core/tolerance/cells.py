"""Keeping one cell from each group that the count cannot tell apart.

Equal cells always form a group. When one side of the count is only a few rows, the anchors, so
do all cells that compare alike with every anchor, which spares sorting the other side.
"""

from fractions import Fraction

import numpy as np

from stream_app.core.compiled import kernel
from stream_app.core.tolerance.arrays import Floats, Integers, Ranks
from stream_app.core.tolerance.distinct import number_distinct
from stream_app.core.tolerance.spans import (
    enclose,
    enclose_all,
    in_floats,
    position_weights,
    size_weights,
)
from stream_app.core.tolerance.threads import in_parallel, shares

# Four gap numbers must fit in one word.
_GAP_BITS = 13
_MOST_ANCHORS = 1 << (_GAP_BITS - 2)
_POINT_GAP = (1 << _GAP_BITS) - 1
_ROWS_PER_ANCHOR = 64
# The bits of a NaN, so that a group's key never equals a known cell's.
_GROUP = -1


def worth_anchoring(few: int, many: int) -> bool:
    return few <= _MOST_ANCHORS and few * _ROWS_PER_ANCHOR <= many


def group_cells(
    cells: Floats, similarity: Fraction, anchors: Integers | None, threaded: bool
) -> tuple[Ranks, Floats]:
    """Return each cell's group number, and a cell from each group."""
    if similarity == 0:
        # All known cells agree, as copies of one point would.
        return np.isnan(cells[:, 0]).astype(np.int32), np.array([[0, 0], [np.nan, np.nan]])
    keys = cells.view(np.int64)
    if anchors is not None:
        keys = _keys_by_anchors(cells, similarity, anchors, threaded)
    numbers, firsts = number_distinct(keys)
    return numbers, cells.take(firsts, axis=0)


def _keys_by_anchors(
    cells: Floats, similarity: Fraction, anchors: Integers, threaded: bool
) -> Integers:
    known = cells[anchors[~np.isnan(cells[anchors, 0])]]
    axes = [in_floats(size_weights(similarity)), in_floats(position_weights(similarity))]
    # Gap g lies between floors[g] and ceilings[g]; the padding makes every search equally long.
    ceilings = np.full((4, 1 << len(known).bit_length()), np.inf)
    floors = np.full_like(ceilings, -np.inf)
    for axis, weights in enumerate(axes):
        lower, upper = enclose_all(known, weights)
        for end in range(2):
            # A span's start is only ever compared with ends, and its end with starts.
            facing = slice(1 - end, None, 2)
            ceilings[2 * axis + end, : len(known)] = np.sort(lower[facing])
            floors[2 * axis + end, 1 : len(known) + 1] = np.sort(upper[facing])

    keys = np.empty(cells.shape, np.int64)
    in_parallel(
        lambda part: _key_by_gaps(cells[part], np.concatenate(axes), floors, ceilings, keys[part]),
        shares(len(cells), len(cells)),
        steps=len(cells) if threaded else 0,
    )
    keys[anchors] = cells[anchors].view(np.int64)
    return keys


@kernel
def _key_by_gaps(
    cells: Floats, weights: Floats, floors: Floats, ceilings: Floats, keys: Integers
) -> None:
    """Key a cell by the gaps that its four ends fall in, or by its bits if any is in doubt."""
    bits = cells.view(np.int64)
    for cell in range(len(cells)):
        low, high = cells[cell, 0], cells[cell, 1]
        gaps, certain = 0, True
        for end in range(4):
            lower, upper = enclose(low, high, weights[end, 0], weights[end, 1])
            gap, step = 0, ceilings.shape[1] >> 1
            while step:
                gap += step * (ceilings[end, np.uint64(gap + step - 1)] <= upper)
                step >>= 1
            if end < 2 and low == high:
                gap = _POINT_GAP
            else:
                certain &= floors[end, gap] < lower
            gaps = gaps << _GAP_BITS | gap
        keys[cell, 0] = _GROUP if certain else bits[cell, 0]
        keys[cell, 1] = gaps if certain else bits[cell, 1]
