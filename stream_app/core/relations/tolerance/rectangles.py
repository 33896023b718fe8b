"""Cells as rectangles with integer corners, which intersect exactly when the cells agree."""

from fractions import Fraction

import numpy as np

from stream_app.core.kernels.intervals import arrays
from stream_app.core.kernels.intervals.arrays import Floats, Integers, Ranks
from stream_app.core.kernels.intervals.bounds import Weights
from stream_app.core.kernels.intervals.grouping import group_cells
from stream_app.core.kernels.intervals.ranking import rank_spans
from stream_app.core.kernels.threads import in_parallel


def span_weights(similarity: Fraction) -> tuple[Weights, Weights]:
    """The size span of [l, h] is [λ(h - l), h - l], and its position span [l + λh, h + λl]."""
    one = Fraction(1)
    return ((-similarity, similarity), (-one, one)), ((one, similarity), (similarity, one))


def rectangles_of(
    cells: Floats, similarity: Fraction, anchors: Integers | None, threaded: bool
) -> tuple[Ranks, Ranks]:
    """Each cell's rectangle by number, and the rectangles. A missing cell's intersects nothing.

    With `anchors`, the rectangles are right only for pairs that include one of those cells.
    """
    size, position = span_weights(similarity)
    if similarity == 0:
        # All known cells agree, as copies of one point would.
        numbers, cells = np.isnan(cells[:, 0]).astype(np.int32), np.array([[0, 0], [np.nan] * 2])
    else:
        numbers, cells = group_cells(cells, (size, position), anchors, threaded)
    rectangles = np.empty((len(cells), 4), np.int32)
    known = ~np.isnan(cells[:, 0])
    # Points stay out of the size ranking, where they would all be near ties at zero.
    proper = cells[:, 0] < cells[:, 1]
    rectangles[np.flatnonzero(known & ~proper), : arrays.POSITION_START] = 1
    rectangles[np.flatnonzero(~known)] = (arrays.rank_bound(rectangles), 0) * 2
    in_parallel(
        lambda axis: rank_spans(cells, *axis, rectangles),
        [(proper, size, arrays.SIZE_START), (known, position, arrays.POSITION_START)],
        steps=len(cells) if threaded else 0,
    )
    return numbers, rectangles
