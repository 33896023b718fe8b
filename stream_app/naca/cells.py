"""Raw columns, from JSON or Arrow, as integer codes that are equal where the cells are."""

from collections.abc import Hashable, Sequence
from decimal import Decimal
from fractions import Fraction
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Column: TypeAlias = Sequence[Any] | pa.Array
Flags: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.integer[Any]]

# From here on, a whole float and the decimal that it stands for can differ.
LARGE = 2**53


def exact(number: float) -> Fraction:
    """The decimal that was typed: 0.3 is 3/10."""
    return Fraction(Decimal(str(number)))


def plain_array(column: Column) -> pa.Array | None:
    """The column in one flat Arrow array with NaN as null, or None if that would change a cell."""
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        types = _types(column)
        if len(types - {NoneType}) > 1 and not types <= {int, float, NoneType}:
            return None
        try:
            if types == {int}:
                return pa.array(np.fromiter(column, np.int64, len(column)))
            return pa.array(column, from_pandas=True)
        except (pa.ArrowInvalid, OverflowError, UnicodeError):
            return None
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_dictionary(array.type):
        return plain_array(array.dictionary_decode())
    if pa.types.is_floating(array.type):
        numbers = array.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return pa.array(numbers, from_pandas=bool(np.isnan(numbers).any()))
    return array


def _types(cells: Sequence[Any]) -> set[type]:
    types = list(map(type, cells))
    all_alike = bool(types) and types.count(types[0]) == len(types)  # quicker than the set
    return {types[0]} if all_alike else set(types)


def python_cells(column: Column) -> Sequence[Any]:
    return column.to_pylist() if isinstance(column, pa.Array | pa.ChunkedArray) else column


def identity(cell: Any) -> Hashable:
    """Equal for 1 and 1.0, different for 1, "1" and true."""
    if isinstance(cell, bool):
        return (cell,)
    if isinstance(cell, float):
        return None if cell != cell else exact(cell) if abs(cell) >= LARGE else cell
    return cell  # type: ignore[no-any-return]


def spelled(value: Any) -> str | None:
    """An id or a label as text."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower()


def compact(codes: Integers, count: int) -> Integers:
    """Codes below `count`, in the fewest bytes."""
    return codes.astype(np.min_scalar_type(count), copy=False)


def look_up(table: Integers, codes: Integers) -> Integers:
    """`table[codes]`, without NumPy's copy of the codes as eight-byte integers."""
    found: Integers = pc.take(pa.array(table), pa.array(codes)).to_numpy()
    return found


def encode(column: Column) -> tuple[Integers, Column]:
    """A code for each cell, and the value that each code stands for. Some may go unused."""
    if isinstance(column, pa.DictionaryArray):
        return _encode_dictionary(column)
    array = plain_array(column)
    if array is None:
        return _encode_mixed(column)
    if array.null_count == len(array):
        return np.zeros(len(array), np.uint8), [None]
    if pa.types.is_boolean(array.type):
        codes = array.cast(pa.uint8()).fill_null(2).to_numpy()
        return codes, [False, True, None]
    if pa.types.is_integer(array.type) and not array.null_count:
        numbers = array.to_numpy()
        least, most = int(numbers.min()), int(numbers.max())
        if most - least < max(len(array), 256):
            # Both terms wrap around in the narrow type, and their difference is right.
            distances = compact(numbers, most - least) - compact(np.array([least]), most - least)
            return distances, range(least, most + 1)
    if pa.types.is_floating(array.type):
        array = pc.add(array, 0.0)  # -0.0 becomes 0.0, which Arrow would tell apart
    encoded = array.dictionary_encode(null_encoding="encode")
    return compact(encoded.indices.to_numpy(), len(encoded.dictionary)), encoded.dictionary


def _encode_dictionary(column: pa.DictionaryArray) -> tuple[Integers, Column]:
    # Arrow allows repeats and nulls in a dictionary, so it is encoded like any column.
    entries = column.dictionary
    entry_codes, values = encode(pa.concat_arrays([entries, pa.nulls(1, entries.type)]))
    indices = column.indices.cast(pa.int64()).fill_null(len(entries))
    return entry_codes.take(indices.to_numpy()), values


def _encode_mixed(cells: Sequence[Any]) -> tuple[Integers, Column]:
    typed_cells = list(zip(map(type, cells), cells, strict=True))
    code_of = dict.fromkeys(typed_cells, 0)
    known: dict[Hashable, int] = {}
    values: list[Any] = []
    for kind, cell in code_of:
        code_of[kind, cell] = known.setdefault(identity(cell), len(known))
        if len(values) < len(known):
            values.append(cell)
    codes = np.fromiter(map(code_of.__getitem__, typed_cells), np.intp, len(cells))
    return compact(codes, len(values)), values
