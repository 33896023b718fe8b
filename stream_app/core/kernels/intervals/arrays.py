"""The arrays that the kernels are compiled for, and what they hold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Ranks = NDArray[np.int32]
ClassCounts = NDArray[np.uint32]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]

# Members are compared with a query this many at once, one to a bit.
LANES = 512
LANE_WORDS = LANES // 64

# A rectangle's four ranks. Those of a missing cell run backwards, from the bound to 0.
SIZE_START, SIZE_END, POSITION_START, POSITION_END = range(4)


def rank_bound(rectangles: Ranks) -> int:
    """A number above every rank of a known cell."""
    return 2 * len(rectangles) + 2


def for_kernels(cells: Floats | Flags) -> Floats:
    """Copy a strided or read-only column, for which Numba would compile everything again."""
    return np.require(cells, np.float64, ["C", "ALIGNED", "WRITEABLE"])


class WeightedRows(NamedTuple):
    """How many members have each distinct row and label, in order of label."""

    rows: Integers
    labels: Integers
    weights: Integers


class MissLimits(NamedTuple):
    """The most columns in which a tolerant pair may fail to agree, in all and for each reason."""

    misses: int
    opposed: int
    unknown: int
