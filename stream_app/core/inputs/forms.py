"""The many forms of a column and of a cell, brought to Arrow or to plain Python."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa


def as_arrow(column: Any) -> "pa.Array | list[Any]":
    """One Arrow array of a plain type, or a list where cells may differ in type."""
    if isinstance(column, list):
        return column
    if isinstance(column, tuple | range):
        return list(column)
    if isinstance(column, str | bytes | Mapping | set) or not hasattr(column, "__len__"):
        raise TypeError(f"a {type(column).__name__} is not a sequence of cells")
    if isinstance(column, np.ndarray):
        if column.ndim == 2 and column.shape[1] == 2:
            return _plain(pa.FixedSizeListArray.from_arrays(column.ravel(), 2))
        return column.tolist() if column.dtype == object else _plain(pa.array(column))
    if getattr(column, "dtype", None).__class__ is np.dtypes.ObjectDType:
        # pandas has several markers for a gap, and Arrow would merge true with 1.
        return list(column.where(column.notna(), None))
    if hasattr(column, "__arrow_c_stream__") and not isinstance(column, pa.ChunkedArray):
        column = pa.chunked_array(column)
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return _plain(column if isinstance(column, pa.Array) else pa.array(column))


def python_cell(cell: Any) -> Any:
    """What a NumPy value or pandas's NA means in plain Python, also inside a list or a tuple."""
    if isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim):
        return list(map(python_cell, cell))
    if isinstance(cell, float):
        return float(cell)
    if isinstance(cell, np.floating):
        return float(str(cell))  # A float32 0.1 means 0.1.
    if isinstance(cell, np.datetime64 | np.timedelta64):
        # In nanoseconds it would become an integer.
        return cell.astype(f"{cell.dtype.char}8[us]").item()
    if isinstance(cell, np.generic | np.ndarray):
        return cell.tolist()
    return None if is_pandas_gap(type(cell)) else cell


def is_pandas_gap(kind: type) -> bool:
    """By name, since pandas is slow to import and may not be installed."""
    return kind.__name__ == "NAType"


def _plain(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = _plain(column.dictionary)
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return pa.DictionaryArray.from_arrays(column.indices, values, safe=False)
        return values.take(column.indices)
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_float32(kind) or pa.types.is_float16(kind) or pa.types.is_decimal(kind):
        # A float32 0.1 means 0.1, not the 0.10000000149 that widening it would give.
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        column = column.cast(pa.list_(kind.value_type))
        if not pa.types.is_nested(kind.value_type):
            offsets = pa.concat_arrays([column]).offsets
            ends = _plain(pa.concat_arrays([column]).values)
            return pa.ListArray.from_arrays(offsets, ends, mask=column.is_null())
    return column
