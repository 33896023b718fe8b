"""Granules in words."""

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import Positions
from stream_app.core.relations.tolerance.granules import Neighbourhoods
from stream_app.core.structure import Structure


def describe(structure: Structure, chosen: Positions) -> pa.LargeStringArray:
    """For each of these granules, the condition that its members meet."""
    granules, columns = structure.granules, structure.description["columns"]
    if isinstance(granules, Neighbourhoods):
        cells = map(_intervals, columns, granules.ends[:, chosen])
        return _joined("", "resembles (", _joined(", ", *cells), ")")
    edges = structure.description["relation"].get("edges", {})
    parts = []
    for column, key in zip(columns, granules.keys, strict=True):
        values = [key[at] for at in chosen] if isinstance(key, list) else key[chosen].tolist()
        parts.append(_values(column, values, edges.get(column)))
    return _joined(" and ", *parts)


def _values(column: str, values: list[Any], edges: Sequence[float] | None) -> pa.LargeStringArray:
    missing = f"{column} is missing"
    if edges is None:
        return text_of([missing if v is None else f"{column} = {_spelled(v)}" for v in values])
    ranges = _ranges(column, list(map(_spelled, edges)))
    return text_of([missing if number is None else ranges[number] for number in values])


def _ranges(column: str, edges: list[str]) -> list[str]:
    if not edges:
        return [f"{column} is any number"]
    between = [f"{low} < {column} <= {high}" for low, high in pairwise(edges)]
    return [f"{column} <= {edges[0]}", *between, f"{column} > {edges[-1]}"]


def _spelled(value: Any) -> str:
    """As JSON, so that 1, "1" and true differ. 1.0 is the same value as 1."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        value = int(value)
    return str(value) if type(value) in (int, float) else json.dumps(value, ensure_ascii=False)


def _intervals(column: str, ends: NDArray[np.float64]) -> pa.LargeStringArray:
    low, high = (arrow_of(end + 0.0) for end in ends.T)
    low_text, high_text = low.cast(pa.large_string()), high.cast(pa.large_string())
    cell = pc.if_else(
        pc.equal(low, high), low_text, _joined("", "[", low_text, ", ", high_text, "]")
    )
    return pc.if_else(pc.is_nan(low), _text(f"{column} is missing"), _joined(" = ", column, cell))


def _joined(separator: str, *parts: Any) -> pa.LargeStringArray:
    texts = (_text(part) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*texts)


def _text(text: str) -> pa.Scalar:
    return text_of([text])[0]
