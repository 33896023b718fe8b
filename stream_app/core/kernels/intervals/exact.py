"""Ordering the span ends that floats cannot tell apart, by the decimals that they stand for."""

from decimal import MAX_PREC, Decimal, localcontext
from math import lcm

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.core.kernels.arrow import arrow_of, numbers_of, text_of
from stream_app.core.kernels.intervals.arrays import Flags, Floats, Integers
from stream_app.core.kernels.intervals.bounds import Weights

# Arrow's decimals have 76 digits, which hold the weighted sum of any two floats in this range.
_SMALLEST, _LARGEST = 1e-15, 1e19
_FLOAT, _WEIGHT = pa.decimal256(53, 33), pa.decimal256(20, 0)


def settle_near_ties(cells: Floats, weights: Weights, order: Integers, rises: Flags) -> None:
    """Finish sorting `order`, and set `rises` wherever its exact value goes up.

    `order` holds span ends, numbered as by `enclose_all`. On entry `rises`, which is one longer,
    marks off runs that are in order among themselves but not within.
    """
    doubtful = ~(rises[:-1] & rises[1:])
    if sum(weights[0]) == sum(weights[1]):
        # A point's span is then a point, so a run of just its two ends is a tie already.
        pairs = np.flatnonzero(rises[:-2] & ~rises[1:-1] & rises[2:])
        first = order[pairs] >> 1
        ties = pairs[(first == order[pairs + 1] >> 1) & (cells[:, 0] == cells[:, 1])[first]]
        doubtful[ties] = doubtful[ties + 1] = False
    if len(places := np.flatnonzero(doubtful)):
        ends = order[places]
        ranks = _exact_ranks(cells.take(ends >> 1, axis=0), weights, ends & 1)
        ranked = np.argsort(ranks, kind="stable")
        order[places] = ends[ranked]
        rises[places[1:]] |= np.diff(ranks[ranked]) > 0


def _exact_ranks(cells: Floats, weights: Weights, ends: Integers) -> Integers:
    scale = lcm(*(weight.denominator for pair in weights for weight in pair))
    whole = [[int(pair[side] * scale) for pair in weights] for side in (0, 1)]
    sizes = np.abs(cells[cells != 0])
    if scale < _LARGEST and ((sizes > _SMALLEST) & (sizes < _LARGEST)).all():
        terms = [
            pc.multiply(
                arrow_of(cells[:, side]).cast(pa.string()).cast(_FLOAT),
                text_of(list(map(str, whole[side]))).cast(_WEIGHT).take(arrow_of(ends)),
            )
            for side in (0, 1)
        ]
        return numbers_of(pc.rank(pc.add(*terms), tiebreaker="dense"))[0]
    with localcontext(prec=MAX_PREC):
        decimals = np.frompyfunc(lambda value: Decimal(repr(value)), 1, 1)(cells)
        values = (decimals * np.array(whole, object).T[ends]).sum(axis=1)
    return np.unique(values, return_inverse=True)[1]
