"""Steps on Arrow arrays that do without pandas.

`pa.array`, `to_numpy` and any Python scalar given to a kernel import pandas if it is installed,
which takes as long as reading a million rows. A clean CSV file is read with these instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import text_of


def strings(texts: Sequence[str]) -> pa.Array:
    return text_of([text.encode(errors="replace").decode() for text in texts]).cast(pa.string())


def present(numbers: pa.Array) -> NDArray[Any]:
    """The numbers that are not null."""
    return np.from_dlpack(numbers.drop_null() if numbers.null_count else numbers)


def only_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    """The values, with null wherever the mask is not true."""
    return pc.if_else(mask, values, pa.nulls(1, values.type)[0])


def except_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    return only_where(pc.invert(mask), values)


def is_true(mask: pa.Array) -> pa.Array:
    """The mask, with false for null."""
    return pc.and_kleene(mask, pc.is_valid(mask))


def first_true(mask: pa.Array) -> int | None:
    return int(pc.index(mask, True).as_py()) if pc.any(mask).as_py() else None
