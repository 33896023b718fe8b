"""Room for large arrays."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

_LARGE = 1 << 17


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, whose fresh pages take longer to fault in than a kernel takes to fill.

    Arrow's pool keeps freed memory for a moment, and asks the system for huge pages.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LARGE:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, pa.allocate_buffer(size))
