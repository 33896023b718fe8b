"""The values at a few ranks of a column, without sorting all of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.memory import allocate

_MANY_VALUES = 1 << 15
_BUCKETS = 4096


def at_ranks(values: NDArray[Any], ranks: Integers) -> NDArray[Any]:
    """`np.sort(values)[ranks]`. Values fall into buckets, and only those with a rank are sorted.

    `np.partition` takes twice as long, and ten times as long on a column of mostly zeros.
    """
    if len(values) < _MANY_VALUES:
        return np.sort(values)[ranks]
    sample = np.sort(values[:: len(values) // 1000])
    low, high = float(sample[10]), float(sample[-10])
    scale = _BUCKETS / (high - low) if high > low else 0.0
    if not 0 < scale < math.inf:
        return np.sort(values)[ranks]

    values, buckets = readonly(values), allocate(values.shape, np.uint16)
    sizes, wanted = np.zeros(_BUCKETS, np.int64), np.zeros(_BUCKETS, np.bool_)
    _distribute(values, low, scale, buckets, sizes)
    holding = np.searchsorted(sizes.cumsum(), ranks, "right")
    wanted[holding] = True
    candidates = np.empty(sizes[wanted].sum(), values.dtype)
    _collect(values, buckets, wanted, candidates)
    candidates.sort()
    passed_over = np.cumsum(sizes * ~wanted)
    return candidates.take(ranks - passed_over[holding])


@kernel
def _distribute(
    values: NDArray[Any], low: float, scale: float, buckets: Integers, sizes: Integers
) -> None:
    """Rounding may move a value to the next bucket, but never past a larger value."""
    for index in range(len(values)):
        buckets[index] = np.int32(min(max((values[index] - low) * scale, 0.0), _BUCKETS - 1.0))
    for index in range(len(values)):
        sizes[buckets[index]] += 1


@kernel
def _collect(
    values: NDArray[Any], buckets: Integers, wanted: NDArray[np.bool_], candidates: NDArray[Any]
) -> None:
    found = 0
    for index in range(len(values)):
        if wanted[buckets[index]]:
            candidates[found] = values[index]
            found += 1
