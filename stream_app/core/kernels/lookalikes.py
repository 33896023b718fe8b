"""Narrows a search for a few ids among many, at a fraction of the cost of hashing each in full."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import buffers_of
from stream_app.core.kernels.bits import Positions
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.instructions import eight_bytes

_SLOT_BITS = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def lookalikes(ids: pa.LargeStringArray, wanted: pa.LargeStringArray) -> Positions:
    """The rows of all the wanted ids, and of some others that begin and end alike."""
    taken = np.zeros(1 << _SLOT_BITS, np.bool_)
    taken[_slots_of(wanted)] = True
    return np.flatnonzero(taken.take(_slots_of(ids)))


def _slots_of(ids: pa.LargeStringArray) -> NDArray[np.uint16]:
    bounds, text = buffers_of(ids)
    return _slots(readonly(bounds), readonly(text))


@kernel
def _slots(bounds: NDArray[np.int64], text: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """A hash of each value's first and last eight bytes."""
    slots = np.empty(len(bounds) - 1, np.uint16)
    for row in range(len(slots)):
        start, stop = bounds[row], bounds[row + 1]
        if stop >= 8 and stop > start:
            ending = eight_bytes(text, stop - 8) >> np.uint64(8 * max(0, 8 - stop + start))
        else:
            ending = np.uint64(0)
            for index in range(start, stop):
                ending |= np.uint64(text[index]) << np.uint64(8 * (index - start))
        if stop - start > 8:
            ending ^= eight_bytes(text, start) * _MIXER >> np.uint64(1)
        slots[row] = ending * _MIXER >> np.uint64(64 - _SLOT_BITS)
    return slots
