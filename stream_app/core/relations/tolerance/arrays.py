"""The array types that the kernels are compiled for."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Ranks = NDArray[np.int32]
Counts = NDArray[np.uint32]
Words = NDArray[np.uint64]
Flags = NDArray[np.bool_]


def for_kernels(cells: Floats) -> Floats:
    """Copy a strided or read-only column, for which Numba would compile everything again."""
    return np.require(cells, np.float64, ["C", "ALIGNED", "WRITEABLE"])


class Members(NamedTuple):
    """How many members have each distinct row and label, in order of label."""

    rows: Integers
    labels: Integers
    weights: Integers
