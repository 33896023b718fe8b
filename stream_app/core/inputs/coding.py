"""Small integer codes for the granules of an equivalence relation."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.inputs.cells import BadCell, Categories, Cells, Intervals, Numbers
from stream_app.core.kernels.arrow import arrow_of, numbers_of
from stream_app.core.kernels.bits import Integers, narrowest
from stream_app.core.kernels.compiled import readonly
from stream_app.core.kernels.integers import append_digit, truncate
from stream_app.core.kernels.memory import allocate

_WORTH_A_GUESS = 1 << 15
_QUICKER_TO_SORT = 1000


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
    codes, numbers = code_numbers(cells)
    if cells.missing is None:
        return Coded(codes, [numbers])
    keys = np.append(numbers.astype(object), np.array([None]))
    return Coded(with_gap(codes, len(numbers), cells.missing), [keys])


def with_gap(codes: Integers, gap: int, missing: NDArray[np.bool_] | None) -> Integers:
    """Give the missing cells the code `gap`, which is above the others."""
    return codes if missing is None else np.maximum(codes, missing * narrowest(gap + 1).type(gap))


def code_jointly(columns: list[Coded]) -> Coded:
    """Runs of columns become the digits of one number, until a single column is left."""
    while len(columns) > 1:
        columns = [_code_digits(run) if len(run) > 1 else run[0] for run in _runs(columns)]
    return columns[0]


def _runs(columns: list[Coded]) -> Iterator[list[Coded]]:
    """As many at a time as have no more combinations than a 64-bit integer."""
    run: list[Coded] = []
    combinations = 1
    for column in columns:
        combinations *= column.granules
        if combinations >= 2**63:
            yield run
            run, combinations = [], column.granules
        run.append(column)
    yield run


def _code_digits(columns: list[Coded]) -> Coded:
    numbers, combinations = columns[0].codes, columns[0].granules
    for column in columns[1:]:
        combinations *= column.granules
        longer = allocate(numbers.shape, narrowest(combinations))
        append_digit(readonly(numbers), column.granules, readonly(column.codes), longer)
        numbers = longer
    few = combinations <= max(256, len(numbers) // 16)
    codes, (rest,) = (numbers, [np.arange(combinations)]) if few else _code_integers(numbers)
    keys: list[NDArray[Any]] = []
    for column in reversed(columns):
        base = np.int64(max(column.granules, 1))
        # Dividing by one number is many times quicker than taking a remainder.
        leading = rest // base
        digits = rest - leading * base
        keys[:0], rest = [key.take(digits) for key in column.keys], leading
    return Coded(codes, keys)


def code_numbers(numbers: Numbers) -> tuple[Integers, NDArray[Any]]:
    """A code for each cell, even a missing one, and the number that each code stands for."""
    if numbers.values.dtype.kind != "f":
        codes, (distinct,) = _code_integers(numbers.values)
        return codes, distinct if distinct.dtype == np.int64 else distinct.astype(np.int64)
    # Adding zero turns -0.0 into 0.0, which Arrow would keep apart.
    values = numbers.values + 0.0
    if numbers.missing is not None:
        values[numbers.missing] = 0
    codes, (distinct,) = _code_scattered(values)
    return codes, distinct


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
        low, high = truncate(values, codes)
        spread = high - low
        if spread < min(1 << 8 * codes.itemsize, max(256, 2 * len(values))):
            if low:
                codes -= codes.dtype.type(low % (1 << 8 * codes.itemsize))
            return Coded(codes, [np.arange(low, high + 1, dtype=np.int64)])
    return _code_scattered(values)


def _spread(values: NDArray[Any]) -> int:
    return int(values.max()) - int(values.min())


def _code_scattered(values: NDArray[Any]) -> Coded:
    if len(values) <= _QUICKER_TO_SORT:
        distinct, codes = np.unique(values, return_inverse=True)
        return Coded(codes.astype(narrowest(len(distinct))), [distinct])
    coded = arrow_of(values).dictionary_encode()
    distinct = numbers_of(coded.dictionary)[0]
    return Coded(numbers_of(coded.indices)[0].astype(narrowest(len(distinct))), [distinct])
