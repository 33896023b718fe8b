"""Small integer codes for the granules of an equivalence relation."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrow import arrow_of, numbers_of
from stream_app.core.bits import Integers, narrowest
from stream_app.core.cells import BadCell, Categories, Cells, Intervals, Numbers
from stream_app.core.compiled import kernel, readonly
from stream_app.core.memory import allocate

_WORTH_A_GUESS = 1 << 15


class Coded(NamedTuple):
    """Object i is in granule `codes[i]`, whose value in column c is `keys[c][codes[i]]`."""

    codes: Integers
    keys: list[NDArray[Any]]

    @property
    def granules(self) -> int:
        return len(self.keys[0])


def code_column(cells: Cells) -> Coded:
    if isinstance(cells, Intervals):
        raise BadCell(None, "holds intervals, which need a tolerance relation")
    if isinstance(cells, Categories):
        codes = cells.codes.astype(narrowest(len(cells.values)), copy=False)
        return Coded(codes, [np.array(cells.values, object)])
    return with_gaps(_code_numbers(cells), cells.missing)


def with_gaps(coded: Coded, missing: NDArray[np.bool_] | None) -> Coded:
    """Give the missing cells a granule of their own."""
    if missing is None:
        return coded
    gap = narrowest(coded.granules + 1).type(coded.granules)
    keys = np.append(coded.keys[0].astype(object), np.array([None]))
    return Coded(np.maximum(coded.codes, missing * gap), [keys])


def code_jointly(columns: list[Coded]) -> Coded:
    return reduce(_pair, columns)


def _pair(left: Coded, right: Coded) -> Coded:
    width = right.granules
    pairs = left.granules * width
    codes = left.codes.astype(narrowest(pairs + 1))
    codes *= codes.dtype.type(width)
    codes += right.codes
    few = pairs <= max(256, len(codes) // 16)
    joint = Coded(codes, [np.arange(pairs)]) if few else _code_integers(codes)
    in_left, in_right = np.divmod(joint.keys[0].astype(np.int64), max(width, 1))
    keys = [key[in_left] for key in left.keys] + [key[in_right] for key in right.keys]
    return Coded(joint.codes, keys)


def _code_numbers(numbers: Numbers) -> Coded:
    if numbers.values.dtype.kind != "f":
        return _code_integers(numbers.values)
    # Adding zero turns -0.0 into 0.0, which Arrow would keep apart.
    values = numbers.values + 0.0
    if numbers.missing is not None:
        values[numbers.missing] = 0
    return _code_by_hashing(values)


def _code_integers(values: NDArray[Any]) -> Coded:
    """Integers that lie close together are their own codes, less the smallest."""
    if not len(values):
        return Coded(np.empty(0, np.uint8), [values])
    if values.dtype == np.uint64:
        values = values.view(np.int64)
    values = readonly(values)
    # A guess at the spread, which picks the codes' width. A wrong one costs another pass.
    spread = 0 if len(values) < _WORTH_A_GUESS else _spread(values[:: len(values) // 256])
    while spread < max(256, 2 * len(values)):
        codes = allocate(values.shape, narrowest(spread + 1))
        low, high = _truncate(values, codes)
        spread = high - low
        if spread < min(1 << 8 * codes.itemsize, max(256, 2 * len(values))):
            if low:
                codes -= codes.dtype.type(low % (1 << 8 * codes.itemsize))
            return Coded(codes, [np.arange(low, high + 1, dtype=np.int64)])
    return _code_by_hashing(values)


def _spread(values: NDArray[Any]) -> int:
    return int(values.max()) - int(values.min())


def _code_by_hashing(values: NDArray[Any]) -> Coded:
    coded = arrow_of(values).dictionary_encode()
    distinct = numbers_of(coded.dictionary)[0]
    return Coded(numbers_of(coded.indices)[0].astype(narrowest(len(distinct))), [distinct])


@kernel
def _truncate(values: Integers, low_bits: Integers) -> tuple[int, int]:
    """Copy the low bits and find the range in one pass, as reading the input is the cost."""
    low = high = values[0]
    for index in range(len(values)):
        value = values[index]
        low_bits[index] = value
        low = min(low, value)
        high = max(high, value)
    return low, high
