"""Choosing the edges of bins, and cutting a column at them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.bits import narrowest
from stream_app.core.cells import Numbers
from stream_app.core.coding import Coded, with_gaps

Edges = list[int | float]

# Up to here, one comparison of the whole column per edge beats a binary search per cell.
_FEW_EDGES = 64


def equal_frequency_edges(numbers: Numbers, count: int) -> Edges:
    """Edges are values of the column, so no rounding can move one. Ties leave fewer bins."""
    ordered = np.sort(numbers.known())
    below_largest = np.searchsorted(ordered, ordered[-1]) if len(ordered) else 0
    if not below_largest:
        return []
    ranks = np.arange(1, count) * (len(ordered) - 1) // count
    # An edge at the largest value would cut nothing off, so it moves down one value.
    edges: Edges = (np.unique(ordered[np.minimum(ranks, below_largest - 1)]) + 0).tolist()
    return edges


def cut(numbers: Numbers, edges: Edges) -> Coded:
    values = numbers.values
    comparable = [_rounded_down(edge, values) for edge in edges]
    codes = np.zeros(len(values), narrowest(len(edges) + 1))
    if len(edges) <= _FEW_EDGES:
        for edge in comparable:
            codes += (values > edge).view(np.uint8)
    else:
        codes[:] = _search(comparable, values)
    return with_gaps(Coded(codes, [np.arange(len(edges) + 1)]), numbers.missing)


def _rounded_down(edge: float, values: NDArray[Any]) -> int | float:
    """The largest number of the column's kind that is not above the edge."""
    if values.dtype.kind != "f":
        return math.floor(edge)
    return float(edge) if float(edge) <= edge else math.nextafter(edge, -math.inf)


def _search(edges: Edges, values: NDArray[Any]) -> NDArray[np.intp]:
    if values.dtype.kind == "f":
        return np.searchsorted(edges, values)
    reachable = np.array([edge for edge in edges if -(2**63) <= edge < 2**63], np.int64)
    return np.searchsorted(reachable, values) + sum(edge < -(2**63) for edge in edges)
