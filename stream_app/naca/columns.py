"""A column's cells by position, as the last write to each position left them.

A *plain* column has null for every gap, a number for every interval [x, x], and a tuple for every
other interval. It is an Arrow array where one type holds it exactly, and a list otherwise.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from stream_app.naca.cells import Column, Flags, Integers, identity, plain_array, python_cells

Positions: TypeAlias = list[int] | Integers

# What is written to this position is thrown away.
NOWHERE = -1
# Writes are noted, and carried out when the column is read or they far outnumber its cells.
FEW_WRITES = 4096


class StoredColumn:
    def __init__(self, cells: Column = ()) -> None:
        """`cells` is plain, and for the first positions."""
        self._cells = cells
        self._writes: list[tuple[Positions, Column]] = []
        self._written = 0

    def write(self, positions: Positions, cells: Column, size: int) -> None:
        if len(positions) != len(cells):
            raise ValueError(f"{len(cells)} values are given for {len(positions)} objects")
        match self._writes[-1:], positions, cells:
            case [(list(earlier_positions), list(earlier_cells))], list(), list():
                earlier_positions += positions
                earlier_cells += cells
            case _:
                own = list(cells) if isinstance(cells, list) else cells
                self._writes.append((positions.copy(), own))
        self._written += len(cells)
        if self._written > 2 * size + FEW_WRITES:
            self.cells(size)

    def cells(self, size: int) -> Column:
        """Plain, with a gap wherever nothing was written."""
        if self._writes or len(self._cells) < size:
            written = [np.arange(len(self._cells)), *(positions for positions, _ in self._writes)]
            positions = np.concatenate([np.asarray(each, np.int64) for each in written])
            parts = [pa.nulls(1), self._cells, *(cells for _, cells in self._writes)]
            last_write = np.zeros(size + 1, np.int64)  # the spare one is NOWHERE
            np.maximum.at(last_write, positions, np.arange(1, len(positions) + 1))
            self._cells = take(joined([plain(part) for part in parts]), last_write[:size])
            self._writes, self._written = [], 0
        return self._cells


def plain(column: Column) -> Column:
    if isinstance(column, pa.DictionaryArray):
        entries = column.dictionary
        if entries.type in (pa.string(), pa.large_string()) and not entries.null_count:
            return column  # spelling its text out would only cost time and memory
    array = plain_array(column)
    if array is None or pa.types.is_nested(array.type):
        return [_plain_cell(cell) for cell in python_cells(column)]
    return pa.nulls(len(array)) if array.null_count == len(array) else array


def _plain_cell(cell: Any) -> Any:
    low, high = cell if isinstance(cell, list | tuple) else (cell, cell)
    if any(end is None or end != end for end in (low, high)):
        return None
    return low if low == high else (low, high)


def joined(parts: Sequence[Column]) -> Column:
    """Plain columns, one after another."""
    if all(isinstance(part, pa.Array) for part in parts):
        arrays: list[pa.Array] = [plain_array(part) for part in parts]
        types = {_widest(array.type) for array in arrays} - {pa.null()}
        if len(types) <= 1 or types == {pa.int64(), pa.float64()}:
            common = pa.float64() if len(types) > 1 else next(iter(types), pa.null())
            with suppress(pa.ArrowInvalid):  # an integer that the common type cannot hold
                return pa.concat_arrays([array.cast(common) for array in arrays])
    return list(chain.from_iterable(map(python_cells, parts)))


def _widest(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_integer(kind):
        return pa.int64()
    return pa.large_string() if kind in (pa.string(), pa.string_view()) else kind


def take(column: Column, positions: Integers) -> Column:
    if isinstance(column, pa.Array):
        return column.take(positions)
    return [column[position] for position in positions.tolist()]


def gaps(column: Column) -> Flags:
    if isinstance(column, pa.Array):
        return np.asarray(column.is_null(), np.bool_)
    return np.array([cell is None for cell in column], np.bool_)


def equal(first: Column, second: Column) -> bool:
    """Whether two plain columns have, cell by cell, both a gap or the same value."""
    if isinstance(first, pa.Array) and isinstance(second, pa.Array) and first.equals(second):
        return True
    both = joined([first, second])
    first, second = both[: len(first)], both[len(first) :]
    if isinstance(first, pa.Array):
        return bool(first.equals(second))
    return list(map(identity, first)) == list(map(identity, second))
