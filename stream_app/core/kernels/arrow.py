"""Between Arrow and NumPy through their buffers, as their own converters import pandas."""

from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def numbers_of(column: pa.Array) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The values, with zero for null, and which are null if any is.

    Read from the buffers, since `to_numpy` imports pandas when it is installed.
    """
    kind = "f" if pa.types.is_floating(column.type) else str(column.type)[0]
    dtype = np.dtype(f"{kind}{column.type.byte_width}")
    validity, data = column.buffers()
    start, stop = column.offset, column.offset + len(column)
    values = np.frombuffer(data or b"", dtype, stop)[start:]
    if not column.null_count:
        return values, None
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=stop, bitorder="little")
    missing = valid[start:] == 0
    return np.where(missing, dtype.type(0), values), missing


def arrow_of(values: NDArray[Any]) -> pa.Array:
    """Numbers as Arrow without a copy, and without the import of pandas in `pa.array`."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def text_of(texts: list[str]) -> pa.LargeStringArray:
    """Likewise for text."""
    encoded = list(map(str.encode, texts))
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(texts) + 1)
    return text_from_buffers(offsets, b"".join(encoded))


def text_from_buffers(offsets: NDArray[np.int64], data: Any) -> pa.LargeStringArray:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def buffers_of(text: pa.Array) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Where each value starts and ends, and the UTF-8 bytes that those offsets point into."""
    _, offsets, data = text.buffers()
    kind = np.int32 if text.type == pa.string() else np.int64
    bounds = np.frombuffer(offsets, kind, text.offset + len(text) + 1)[text.offset :]
    return bounds, np.frombuffer(data or b"", np.uint8, bounds[-1])
