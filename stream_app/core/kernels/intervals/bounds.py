"""Floats on either side of a span's end, which is a weighted sum of a cell's two decimals."""

from fractions import Fraction

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.intervals.arrays import Floats

# What multiplies a cell's (low, high) to give the start of a span, and what gives its end.
Weights = tuple[tuple[Fraction, Fraction], tuple[Fraction, Fraction]]

# Reading the decimals, rounding the weights, multiplying and adding lose 2**-53 each.
_RELATIVE_ERROR = 2.0**-50
# Covers underflow, where errors stop being relative.
_TINY = 1e-290


def in_floats(weights: Weights) -> Floats:
    """Round the weights, and scale them down so that no sum overflows."""
    return np.array(weights, np.float64) / 4


@kernel
def enclose(low: float, high: float, low_weight: float, high_weight: float) -> tuple[float, float]:
    """Return floats that lie either side of the exact weighted sum."""
    total = low_weight * low + high_weight * high
    magnitude = (abs(low_weight) + _TINY) * abs(low) + (abs(high_weight) + _TINY) * abs(high)
    error = magnitude * _RELATIVE_ERROR + _TINY
    return total - error, total + error


def enclose_all(cells: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Enclose every span's ends: cell i starts at index 2i and ends at 2i + 1."""
    lower, upper = np.empty(cells.size), np.empty(cells.size)
    _enclose_all(cells, weights, lower, upper)
    return lower, upper


@kernel
def _enclose_all(cells: Floats, weights: Floats, lower: Floats, upper: Floats) -> None:
    for index in range(len(lower)):
        cell, end = index >> 1, index & 1
        lower[index], upper[index] = enclose(
            cells[cell, 0], cells[cell, 1], weights[end, 0], weights[end, 1]
        )
