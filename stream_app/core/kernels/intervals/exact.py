"""Ordering the span ends that floats cannot tell apart, in integers of any length.

An integer is a row of limbs in base 10**9, least first. Only the last limb has a sign.
"""

from math import lcm

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.intervals.arrays import Flags, Floats, Integers
from stream_app.core.kernels.intervals.bounds import Weights
from stream_app.core.kernels.intervals.decimals import shortest_decimals

_LIMB_DIGITS = 9
_BASE = 10**_LIMB_DIGITS
_TENS = 10 ** np.arange(_LIMB_DIGITS, dtype=np.int64)
# A float's 17 digits, moved up by at most 8 places.
_FLOAT_LIMBS = 3


def settle_near_ties(cells: Floats, weights: Weights, order: Integers, rises: Flags) -> None:
    """Finish sorting `order`, and set `rises` wherever its exact value goes up.

    `order` holds span ends, numbered as by `enclose_all`. On entry `rises`, which is one longer,
    marks off runs that are in order among themselves but not within.
    """
    starts = np.flatnonzero(rises[:-2] & ~rises[1:-1])
    if len(starts) == 0:
        return
    stops = np.flatnonzero(~rises[1:-1] & rises[2:]) + 2
    needed = np.zeros(len(cells), np.bool_)
    runs = _keep_doubtful(cells, sum(weights[0]) == sum(weights[1]), order, starts, stops, needed)
    decimals = shortest_decimals(cells.compress(needed, axis=0).ravel()).reshape(-1, 2, 2)
    rows = np.cumsum(needed) - 1
    _settle(decimals, rows, _in_limbs(weights), order, rises, starts[:runs], stops[:runs])


@kernel
def _keep_doubtful(
    cells: Floats, level: bool, order: Integers, starts: Integers, stops: Integers, needed: Flags
) -> int:
    """Move the runs in doubt to the front, mark their cells, and return how many they are.

    If a point's span is `level`, a run of just its two ends is a tie already.
    """
    runs = 0
    for run in range(len(starts)):
        start, stop, cell = starts[run], stops[run], order[starts[run]] >> 1
        alone = stop - start == 2 and order[start + 1] >> 1 == cell
        if not (level and alone and cells[cell, 0] == cells[cell, 1]):
            starts[runs], stops[runs], runs = start, stop, runs + 1
            for place in range(start, stop):
                needed[order[place] >> 1] = True
    return runs


def _in_limbs(weights: Weights) -> Integers:
    """Clear the denominators. Here every limb carries its number's sign."""
    flat = [weight for pair in weights for weight in pair]
    scale = lcm(*(weight.denominator for weight in flat))
    length = scale.bit_length() // (_BASE.bit_length() - 1) + 1
    limbs = [
        (-1 if weight < 0 else 1) * (int(abs(weight) * scale) // _BASE**place % _BASE)
        for weight in flat
        for place in range(length)
    ]
    return np.array(limbs, np.int64).reshape(2, 2, length)


@kernel
def _settle(
    decimals: Integers,
    rows: Integers,
    weights: Integers,
    order: Integers,
    rises: Flags,
    starts: Integers,
    stops: Integers,
) -> None:
    """`decimals[rows[cell], side]` is the digits and the exponent of a cell's low or high."""
    values = np.empty((0, 0), np.int64)
    for run in range(len(starts)):
        start, size = starts[run], stops[run] - starts[run]
        # Each run has its own unit, so that one tiny number does not lengthen all the others.
        unit, greatest = 400, -400
        for item in range(size):
            row = rows[order[start + item] >> 1]
            for side in range(2):
                if decimals[row, side, 0]:
                    exponent = decimals[row, side, 1]
                    unit, greatest = min(unit, exponent), max(greatest, exponent)
        length = max(greatest - unit, 0) // _LIMB_DIGITS + _FLOAT_LIMBS + weights.shape[2]
        if size > values.shape[0] or length > values.shape[1]:
            values = np.empty((size, length), np.int64)

        for item in range(size):
            for place in range(length):
                values[item, place] = 0
            row, end = rows[order[start + item] >> 1], order[start + item] & 1
            for side in range(2):
                digits = decimals[row, side, 0]
                if digits == 0:
                    continue
                shift = decimals[row, side, 1] - unit
                sign, rest, carry = (-1 if digits < 0 else 1), abs(digits), 0
                for limb in range(_FLOAT_LIMBS):
                    carry += rest % _BASE * _TENS[shift % _LIMB_DIGITS]
                    # At most six products below 10**18 meet in one limb, which fits.
                    for other in range(weights.shape[2]):
                        place = shift // _LIMB_DIGITS + limb + other
                        values[item, place] += sign * (carry % _BASE) * weights[end, side, other]
                    rest, carry = rest // _BASE, carry // _BASE
            for place in range(length - 1):
                values[item, place + 1] += values[item, place] // _BASE
                values[item, place] %= _BASE
        _sort_run(values, length, order, rises, start, size)


@kernel
def _sort_run(
    values: Integers, length: int, order: Integers, rises: Flags, start: int, size: int
) -> None:
    """Three-way quicksort, since a run has few distinct values as a rule.

    It needs no stack: `rises` shows where the leftmost unsorted part ends.
    """
    first, seed = 0, 1
    while first < size:
        stop = first + 1
        while not rises[start + stop]:
            stop += 1
        seed = seed * 48271 % 2147483647
        # Rows [first, below) are less than the pivot, [below, item) equal, [above, stop) greater.
        below, item, above = first, first + 1, stop
        one, other = first, first + ((seed * (stop - first)) >> 31)
        while True:
            if one != other:
                order[start + one], order[start + other] = order[start + other], order[start + one]
                for place in range(length):
                    held = values[one, place]
                    values[one, place] = values[other, place]
                    values[other, place] = held
            if item == above:
                break
            place = length - 1
            while place and values[item, place] == values[below, place]:
                place -= 1
            one = other = item
            if values[item, place] > values[below, place]:
                above -= 1
                other = above
            else:
                if values[item, place] < values[below, place]:
                    other = below
                    below += 1
                item += 1
        rises[start + below] = rises[start + above] = True
        if below == first:
            first = above
