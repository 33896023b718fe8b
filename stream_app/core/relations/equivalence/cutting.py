"""Choosing the edges of bins, and cutting a column at them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.inputs.cells import Numbers
from stream_app.core.inputs.coding import with_gap
from stream_app.core.kernels.bits import Integers, narrowest
from stream_app.core.kernels.compiled import readonly
from stream_app.core.kernels.integers import count_below
from stream_app.core.kernels.ranks import at_ranks

Edges = list[int | float]

# Up to here, one comparison of the whole column per edge beats a binary search per cell.
_FEW_EDGES = 24


def equal_frequency_edges(numbers: Numbers, count: int) -> Edges:
    """Edges are values of the column, so no rounding can move one. Ties leave fewer bins."""
    values = numbers.known()
    chosen = at_ranks(values, np.arange(1, count + 1) * (len(values) - 1) // count)
    chosen, largest = chosen[:-1], chosen[-1]
    # An edge at the largest value would cut nothing off, so it moves down one value.
    if len(chosen) and chosen[-1] == largest:
        smaller = values[values < largest]
        if not len(smaller):
            return []
        chosen = np.minimum(chosen, smaller.max())
    edges: Edges = sorted(set((chosen + 0).tolist()))
    return edges


def cut(numbers: Numbers, edges: Edges) -> Integers:
    """The number of edges below each value. A missing one gets one more than any."""
    values = numbers.values
    comparable = [rounded_down(edge, values.dtype.kind != "f") for edge in edges]
    codes = np.zeros(len(values), narrowest(len(edges) + 1))
    if len(edges) <= _FEW_EDGES:
        for edge in comparable:
            codes += (values > edge).view(np.uint8)
    else:
        _search(comparable, values, codes)
    return with_gap(codes, len(edges) + 1, numbers.missing)


def rounded_down(edge: float, whole: bool) -> int | float:
    """The largest integer, or float, that is not above the edge."""
    if whole:
        return math.floor(edge)
    return float(edge) if float(edge) <= edge else math.nextafter(edge, -math.inf)


def _search(edges: Edges, values: NDArray[Any], codes: Integers) -> None:
    whole, below_all = values.dtype.kind != "f", 0
    if whole:
        below_all = sum(edge < -(2**63) for edge in edges)
        edges = [edge for edge in edges if -(2**63) <= edge < 2**63]
    # No value is above the padding.
    steps = len(edges).bit_length()
    padded = np.full(1 << steps, 2**63 - 1 if whole else math.inf)
    padded[: len(edges)] = edges
    count_below(padded, steps, readonly(values.astype(padded.dtype, copy=False)), codes)
    codes += below_all
