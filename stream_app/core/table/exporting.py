"""Stored values as Arrow."""

from typing import Any

import orjson
import pyarrow as pa

from stream_app.core.inputs.cells import Categories, Intervals
from stream_app.core.kernels.arrow import arrow_of
from stream_app.core.table.columns import CodedColumn, Column, Selection


def to_arrow(column: Column, present: Selection) -> pa.Array:
    """A column that no one Arrow type can hold becomes the JSON text of each value."""
    cells = column.cells(present)
    if isinstance(cells, Intervals):
        missing = pa.array(cells.ends[:, 0] != cells.ends[:, 0])
        return pa.FixedSizeListArray.from_arrays(arrow_of(cells.ends.ravel()), 2, mask=missing)
    if not isinstance(cells, Categories):
        return pa.array(cells.values.copy(), mask=cells.missing)
    used = set(cells.codes.tolist()) if column.kind == "mixed" else range(len(cells.values))
    values = [value if code in used else None for code, value in enumerate(cells.values)]
    kinds = {float if type(value) is int else type(value) for value in values if value is not None}
    try:
        if len(kinds) <= 1:
            return pa.array(values).take(arrow_of(cells.codes))
    except pa.ArrowInvalid:
        pass  # Fractions, beside integers that no float holds.
    texts = [None if value is None else orjson.dumps(value).decode() for value in values]
    return pa.array(texts, pa.string()).take(arrow_of(cells.codes))


def value_at(column: Column, position: int) -> Any:
    """As a record would give it."""
    if isinstance(column, CodedColumn):
        return column.dictionary.values(column.codes[position : position + 1])[0]
    low, high = column.values[position].repeat(2)[[0, -1]].tolist()
    return None if low != low else low if low == high else [low, high]
