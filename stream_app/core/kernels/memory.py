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
    large = math.prod(shape) * np.dtype(dtype).itemsize >= _LARGE
    return aligned(shape, dtype) if large else np.empty(shape, dtype)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """From Arrow's pool, so that it starts at a cache line, which suits vector instructions."""
    return np.ndarray(shape, dtype, pa.allocate_buffer(math.prod(shape) * np.dtype(dtype).itemsize))
