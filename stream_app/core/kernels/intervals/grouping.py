"""Keeping one cell from each group that the count cannot tell apart.

Equal cells form a group. When one side of the count is only a few rows, the anchors, so
do all cells that compare alike with every anchor, which spares sorting the other side.
"""

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.distinct import number_distinct, number_if_few
from stream_app.core.kernels.intervals.arrays import Floats, Integers, Ranks
from stream_app.core.kernels.intervals.bounds import Weights, enclose, enclose_all, in_floats
from stream_app.core.kernels.intervals.sorting import rough_order
from stream_app.core.kernels.threads import even_slices, in_parallel

# Four gap numbers must fit in one word.
_GAP_BITS = 13
_MOST_ANCHORS = 1 << (_GAP_BITS - 2)
_POINT_GAP = (1 << _GAP_BITS) - 1
# Makes the whole word negative.
_DOUBT = -1
_ROWS_PER_ANCHOR = 64
# The bits of a NaN, so that a group's key never equals a known cell's.
_GROUP = -1
# Cells that are searched for side by side, so that no step waits for the one before.
_STRIP = 256


def worth_anchoring(few: int, many: int) -> bool:
    return few <= _MOST_ANCHORS and few * _ROWS_PER_ANCHOR <= many


def group_cells(
    cells: Floats, spans: tuple[Weights, Weights], anchors: Integers | None, threaded: bool
) -> tuple[Ranks, Floats]:
    """Return each cell's group number, and a cell from each. `spans`: size, then position."""
    if anchors is not None:
        numbered = number_distinct(_keys_by_anchors(cells, spans, anchors, threaded))
    elif (few := number_if_few(cells.view(np.int64))) is not None:
        numbered = few
    else:
        return _group_in_order(cells)
    numbers, firsts = numbered
    return numbers, cells.take(firsts, axis=0)


def _group_in_order(cells: Floats) -> tuple[Ranks, Floats]:
    """Number many cells along the line, so that later steps read memory nearly in order.

    Equal cells that a near tie keeps apart stay in separate groups, which costs only time.
    """
    # An irrational ratio keeps different cells of a grid from tying.
    with np.errstate(under="ignore"):
        order = rough_order(cells[:, 0] / np.pi + cells[:, 1] / 2)
    ordered = cells.take(order, axis=0)
    numbers = np.empty(len(cells), np.int32)
    groups = _merge_neighbours(ordered.view(np.int64), order, numbers)
    return numbers, ordered[:groups]


@kernel
def _merge_neighbours(bits: Integers, order: Integers, numbers: Ranks) -> int:
    last = 0
    for place in range(len(order)):
        low, high = bits[place, 0], bits[place, 1]
        last += (low != bits[last, 0]) | (high != bits[last, 1])
        bits[last, 0], bits[last, 1], numbers[order[place]] = low, high, last
    return last + 1


def _keys_by_anchors(
    cells: Floats, spans: tuple[Weights, Weights], anchors: Integers, threaded: bool
) -> Integers:
    known = cells[anchors[~np.isnan(cells[anchors, 0])]]
    axes = [in_floats(weights) for weights in spans]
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
        even_slices(len(cells), len(cells)),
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
    lower, upper = np.empty(_STRIP), np.empty(_STRIP)
    gaps, packed = np.empty(_STRIP, np.int64), np.empty(_STRIP, np.int64)
    for first in range(0, len(cells), _STRIP):
        strip = cells[first : first + _STRIP]
        for cell in range(len(strip)):
            packed[cell] = 0
        for end in range(4):
            low_weight, high_weight = weights[end, 0], weights[end, 1]
            for cell in range(len(strip)):
                low, high = strip[cell, 0], strip[cell, 1]
                lower[cell], upper[cell] = enclose(low, high, low_weight, high_weight)
                gaps[cell] = 0
            step = ceilings.shape[1] >> 1
            while step:
                probes = ceilings[end][step - 1 :]
                for cell in range(len(strip)):
                    gaps[cell] += step * (probes[np.uint64(gaps[cell])] <= upper[cell])
                step >>= 1
            for cell in range(len(strip)):
                gap = gaps[cell] if floors[end, np.uint64(gaps[cell])] < lower[cell] else _DOUBT
                if end < 2 and strip[cell, 0] == strip[cell, 1]:
                    gap = _POINT_GAP
                packed[cell] |= gap << (end * _GAP_BITS)
        for cell in range(len(strip)):
            at = np.uint64(first + cell)
            keys[at, 0] = bits[at, 0] if packed[cell] < 0 else _GROUP
            keys[at, 1] = bits[at, 1] if packed[cell] < 0 else packed[cell]
