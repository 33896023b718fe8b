"""Argsorts by way of NumPy's plain sort, which is several times quicker.

Each key gives up its last bits to carry its own index.
"""

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.intervals.arrays import Floats, Integers, Ranks

_MAGNITUDE = (1 << 63) - 1


@kernel
def ordinal(bits: int) -> int:
    """An integer that sorts as the float with these bits does."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


def sort_tagged(values: Floats) -> tuple[Integers, int]:
    """Overwrite `values` with their sorted ordinals; return those and the mask of their indices."""
    tagged = values.view(np.int64)
    index_mask = (1 << len(values).bit_length()) - 1
    _tag(tagged, index_mask)
    tagged.sort()
    return tagged, index_mask


def rough_order(values: Floats) -> Integers:
    """Argsort in place, ignoring as many of the last bits as an index has."""
    tagged, index_mask = sort_tagged(values)
    tagged &= index_mask
    return tagged


def order_by_rank(ranks: Ranks) -> Integers:
    tagged = ranks.astype(np.int64)
    tagged <<= 32
    tagged |= np.arange(len(ranks))
    tagged.sort()
    tagged &= (1 << 32) - 1
    return tagged


@kernel
def _tag(bits: Integers, index_mask: int) -> None:
    for index in range(len(bits)):
        bits[index] = (ordinal(bits[index]) & ~index_mask) | index
