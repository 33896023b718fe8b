"""A column in any form that users hold, checked and brought to one of three plain forms."""

import math
import struct
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.inputs.forms import as_arrow, is_pandas_gap, python_cell
from stream_app.core.kernels.arrow import numbers_of
from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.text import code_text
from stream_app.errors import quoted

_NUMBER_TYPES = {int, float, NoneType}
_TOO_LARGE = "is too large for a 64-bit integer; send it as text"


class BadCell(Exception):
    """The caller knows the column's name and the object's id, and words the refusal."""

    def __init__(self, index: Any, reason: str) -> None:
        super().__init__(reason)
        self.index: int = -1 if index is None else int(index)


@dataclass
class Numbers:
    """Integers or float64. The value under a missing cell means nothing."""

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def known(self) -> NDArray[Any]:
        return self.values if self.missing is None else self.values[~self.missing]


@dataclass
class Categories:
    """Each cell is `values[code]`. No two values are equal, and some may be unused."""

    codes: Integers
    values: list[Any]

    def __len__(self) -> int:
        return len(self.codes)


@dataclass
class Intervals:
    """A row of low and high per cell, both NaN where the cell is missing."""

    ends: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.ends)


Cells = Numbers | Categories | Intervals


def identity(value: object) -> object:
    """A dictionary key under which 1 and 1.0 are equal, and true is not."""
    return (value,) if isinstance(value, bool) else value


def kind_of(cells: Cells) -> str:
    if isinstance(cells, Categories):
        types = frozenset(map(type, cells.values)) - {NoneType}
        return "text" if types == {str} else "boolean" if types == {bool} else "mixed"
    return "number" if isinstance(cells, Numbers) else "interval"


def is_measurement(cells: Cells) -> bool:
    if isinstance(cells, Intervals):
        return True
    if isinstance(cells, Categories):
        return any(type(value) is float and not value.is_integer() for value in cells.values)
    return cells.values.dtype.kind == "f" and bool((np.floor(cells.values) < cells.values).any())


def is_all_missing(cells: Cells) -> bool:
    if isinstance(cells, Intervals):
        return bool(np.isnan(cells.ends).all())
    if not isinstance(cells, Categories):
        return not len(cells) or (cells.missing is not None and bool(cells.missing.all()))
    if len(cells) and cells.values[cells.codes[0]] is not None:
        return False
    return not np.array([value is not None for value in cells.values], bool)[cells.codes].any()


def is_small_number(cell: object) -> bool:
    """Or missing. It is then fit for any relation, and for a float."""
    return cell is None or (type(cell) in _NUMBER_TYPES and abs(cell) <= 2**53)  # type: ignore[arg-type]


def is_sound(cell: object) -> bool:
    """A quick test that a cell needs no reading. Some that fail it are sound all the same."""
    return cell.isascii() if type(cell) is str else is_small_number(cell)


def read_cells(column: Any) -> Cells:
    """Take a list or tuple, or a NumPy, Arrow, pandas or Polars column."""
    if isinstance(column, Cells):
        return column
    if isinstance(column, np.ndarray) and not np.ma.isMaskedArray(column):
        if column.ndim == 1 and column.dtype.isnative and column.dtype.kind in "iu":
            return _integers(column, None)
        if column.ndim == 1 and column.dtype == np.float64:
            return _floats(column)
    if isinstance(column, pa.lib.IntegerArray):
        return _from_arrow(column)
    plain = plain_column(column)
    return _from_list(plain) if isinstance(plain, list) else _from_arrow(plain)


def plain_column(column: Any) -> "pa.Array | list[Any]":
    try:
        return as_arrow(column)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise BadCell(None, f"cannot be read as a column: {str(error)[:200]}") from None


def as_numbers(cells: Cells) -> Numbers:
    if isinstance(cells, Numbers):
        return cells
    if isinstance(cells, Intervals):
        raise BadCell(None, "holds intervals, which need a tolerance relation")
    others = np.array([type(value) not in _NUMBER_TYPES for value in cells.values], np.bool_)
    wrong = np.flatnonzero(others[cells.codes])
    if len(wrong):
        raise BadCell(wrong[0], f"{quoted(cells.values[cells.codes[wrong[0]]])} is not a number")
    if any(type(value) is int and abs(value) > 2**53 for value in cells.values):
        if float not in set(map(type, cells.values)):
            whole = [value if type(value) is int else 0 for value in cells.values]
            missing = np.array([value is None for value in cells.values])[cells.codes]
            return Numbers(np.array(whole)[cells.codes], missing if missing.any() else None)
        raise BadCell(None, "mixes fractions with integers too large to compare with them")
    values = [None if other else value for value, other in zip(cells.values, others, strict=True)]
    return _floats(np.array(values, np.float64)[cells.codes])


def as_intervals(cells: Cells) -> Intervals:
    if isinstance(cells, Intervals):
        return cells
    numbers = as_numbers(cells)
    points = exact_floats(numbers.values)
    if numbers.missing is not None:
        points = np.where(numbers.missing, np.nan, points)
    return Intervals(np.column_stack([points, points]))


def _refuse_first(wrong: NDArray[np.bool_], values: NDArray[Any], reason: str) -> None:
    if wrong.any():
        index = np.argwhere(wrong)[0][0]
        raise BadCell(index, f"{quoted(values[index].tolist())} {reason}")


def exact_floats(values: NDArray[Any]) -> NDArray[np.float64]:
    if values.dtype.kind != "f":
        inexact = (values > 2**53) | (values < -(2**53))
        _refuse_first(inexact, values, "is too large an integer for an interval")
    return values.astype(np.float64, copy=False)


def _integers(values: NDArray[Any], missing: NDArray[np.bool_] | None) -> Numbers:
    if values.dtype == np.uint64:
        _refuse_first(values >= 2**63, values, _TOO_LARGE)
        values = values.view(np.int64)
    return Numbers(values, missing)


def _floats(values: NDArray[np.float64]) -> Numbers:
    if np.isfinite(values).all():
        return Numbers(values)
    _refuse_first(np.isinf(values), values, "is not finite")
    return Numbers(values, np.isnan(values))


def _intervals(ends: NDArray[np.float64]) -> Intervals:
    _refuse_first(np.isinf(ends), ends, "has an end that is not finite")
    _refuse_first(ends[:, 0] > ends[:, 1], ends, "has its low end above its high end")
    return Intervals(np.where(np.isnan(ends).any(axis=1, keepdims=True), np.nan, ends))


def _from_arrow(column: pa.Array) -> Cells:
    kind = column.type
    if pa.types.is_null(kind):
        return _floats(np.full(len(column), np.nan))
    if pa.types.is_integer(kind):
        return _integers(*numbers_of(column))
    if pa.types.is_floating(kind):
        return _floats(_nan_for_null(column))
    if pa.types.is_list(kind):
        return _arrow_intervals(column)
    if pa.types.is_dictionary(kind):
        return _arrow_categories(column)
    if pa.types.is_boolean(kind):
        codes, missing = numbers_of(column.cast(pa.uint8()))
        if missing is None:
            return Categories(codes, [False, True])
        return Categories(codes + missing * np.uint8(2), [False, True, None])
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return Categories(*code_text(column))
    raise BadCell(None, f"has the type {str(kind)[:80]}; use numbers, text or booleans")


def _nan_for_null(column: pa.Array) -> NDArray[np.float64]:
    values, missing = numbers_of(column)
    values = exact_floats(values)
    return values if missing is None else np.where(missing, np.nan, values)


def _arrow_categories(column: pa.DictionaryArray) -> Categories:
    # Arrow lets a dictionary repeat a value, and hold null besides the null index.
    values = [*column.dictionary.to_pylist(), None]
    codes, missing = numbers_of(column.indices)
    if missing is not None:
        codes = np.where(missing, np.int64(len(values) - 1), codes)
    if len(set(values)) == len(values):
        return Categories(codes, values)
    distinct = _mixed(values)
    return Categories(distinct.codes[codes], distinct.values)


def _arrow_intervals(column: pa.ListArray) -> Intervals:
    lengths, missing = numbers_of(column.value_lengths())
    known = np.ones(len(column), np.bool_) if missing is None else ~missing
    _refuse_first(known & (lengths != 2), lengths, "ends are given; an interval is [low, high]")
    flat = column.flatten()
    if pa.types.is_null(flat.type):
        flat = flat.cast(pa.float64())
    if not (pa.types.is_integer(flat.type) or pa.types.is_floating(flat.type)):
        raise BadCell(None, f"has intervals of {str(flat.type)[:80]}; use numbers")
    ends = np.full((len(column), 2), np.nan)
    try:
        ends[known] = _nan_for_null(flat).reshape(-1, 2)
    except BadCell as fault:
        raise BadCell(np.flatnonzero(known).repeat(2)[fault.index], str(fault)) from None
    return _intervals(ends)


def _from_list(cells: list[Any]) -> Cells:
    cell_types = list(map(type, cells))
    # Counting one type is quicker than hashing each, and most columns have one.
    uniform = bool(cells) and cell_types.count(cell_types[0]) == len(cells)
    types = set(cell_types[:1] if uniform else cell_types)
    if any(issubclass(kind, np.generic | np.ndarray) or is_pandas_gap(kind) for kind in types):
        return _from_list(python_cell(cells))
    if types & {list, tuple}:
        return _list_intervals(cells)
    try:
        if types == {int}:
            return Numbers(np.frombuffer(struct.pack(f"{len(cells)}q", *cells), np.int64))
        if types == {float}:
            return _floats(np.fromiter(cells, np.float64, len(cells)))
        if str in types and types <= {str, NoneType}:
            return _texts(cells)
        if types <= _NUMBER_TYPES:
            return _from_arrow(pa.array(cells, from_pandas=False))
    except (OverflowError, struct.error, UnicodeError, pa.ArrowInvalid):
        pass  # `_mixed` is exact for huge integers, and finds the cell at fault.
    return _mixed(cells)


def _texts(cells: list[str | None]) -> Categories:
    """As quick as Arrow, whose conversion of a list imports pandas if it is installed."""
    code_of: dict[str | None, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    "".join(filter(None, code_of)).encode()  # Raises for half of a surrogate pair.
    return Categories(codes, list(code_of))


def _list_intervals(cells: list[Any]) -> Intervals:
    pairs = [cell if isinstance(cell, list | tuple) else (cell, cell) for cell in cells]
    types = set(map(type, chain.from_iterable(pairs)))
    if types - _NUMBER_TYPES:
        pairs = python_cell(pairs)
    if set(map(len, pairs)) != {2} or types - {float}:
        for index, pair in enumerate(pairs):
            if len(pair) != 2 or not all(map(_can_end_interval, pair)):
                raise BadCell(index, f"{quoted(cells[index])} is not [low, high], a number or null")
    return _intervals(np.array(pairs, np.float64))


def _can_end_interval(end: object) -> bool:
    return end is None or isinstance(end, float) or (type(end) is int and abs(end) <= 2**53)


def _mixed(cells: list[Any]) -> Categories:
    code_of: dict[object, int] = {}
    values: list[Any] = []
    codes = np.empty(len(cells), np.int32)
    for index, cell in enumerate(cells):
        value = _checked(index, cell)
        codes[index] = code = code_of.setdefault(identity(value), len(values))
        if code == len(values):
            values.append(value)
    return Categories(codes, values)


def _checked(index: int, cell: object) -> object:
    if isinstance(cell, float):
        if math.isinf(cell):
            raise BadCell(index, f"{cell} is not finite")
        return None if math.isnan(cell) else cell
    if isinstance(cell, int) and not -(2**63) <= cell < 2**63:
        raise BadCell(index, f"the number {_TOO_LARGE}")
    if isinstance(cell, str) and cell.encode(errors="replace").decode() != cell:
        raise BadCell(index, f"{quoted(cell)} is not valid Unicode")
    if not isinstance(cell, str | int | None):
        raise BadCell(index, f"{quoted(cell)} is not a number, text, a boolean or null")
    return cell
