"""The relation's thresholds, as shares and as whole numbers of columns."""

from fractions import Fraction
from math import floor
from typing import NamedTuple

from stream_app.core.kernels.intervals.arrays import MissLimits


class Thresholds(NamedTuple):
    """λ in [0, 1], then shares of the columns: one in (0.5, 1] and two in [0, 0.5)."""

    similarity: Fraction
    min_agree: Fraction
    max_oppose: Fraction
    max_unknown: Fraction


def miss_limits(thresholds: Thresholds, columns: int) -> MissLimits:
    misses = floor((1 - thresholds.min_agree) * columns)
    opposed = min(misses, floor(thresholds.max_oppose * columns))
    unknown = min(misses, floor(thresholds.max_unknown * columns))
    return MissLimits(min(misses, opposed + unknown), opposed, unknown)
