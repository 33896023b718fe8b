"""The objects' ids by position. A removed object leaves its position empty."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa

from stream_app.errors import DamagedLog, quoted
from stream_app.naca.cells import Column, Flags, Integers, plain_array, python_cells, spelled


class Objects:
    def __init__(self, ids: Column) -> None:
        array = plain_array(ids)
        if array is None or pa.types.is_floating(array.type):  # Arrow would spell 1e15 as "1e+15"
            array = pa.array(as_ids(ids), pa.large_string())
        self._first = array.cast(pa.large_string())
        self._later: list[str] = []
        self._present = bytearray([True]) * len(array)
        self.count = len(array)
        # Renumbering has given up so many positions, and the first objects had these before any.
        self.skipped = 0
        self.serials: Integers = np.empty(0, np.int64)

    def keep_only(self, positions: Integers) -> None:
        present = np.zeros(self.size, np.bool_)
        present[positions] = True
        self._present, self.count = bytearray(present.tobytes()), len(positions)

    def serials_of(self, positions: Integers) -> Integers:
        later = np.arange(len(self.serials), self.size) + self.skipped
        return np.concatenate([self.serials, later])[positions]

    def renumbered(self) -> "Objects":
        positions = np.flatnonzero(self.present)
        objects = Objects(self.ids(positions))
        objects.skipped = self.skipped + self.size - self.count
        objects.serials = self.serials_of(positions)
        return objects

    @property
    def size(self) -> int:
        """The number of positions, of which `count` hold an object."""
        return len(self._present)

    @property
    def present(self) -> Flags:
        return np.array(self._present, np.bool_)

    @cached_property
    def position_of(self) -> dict[str, int]:
        """Of the present objects. A space that only gains whole columns never needs it."""
        first = enumerate(self._first.to_pylist())
        return {id: position for position, id in first if self._present[position]}

    def ids(self, positions: Integers) -> pa.Array:
        """`positions` ascends."""
        split = np.searchsorted(positions, len(self._first))
        later = [self._later[index] for index in (positions[split:] - len(self._first)).tolist()]
        first = self._first.take(positions[:split])
        return pa.concat_arrays([first, pa.array(later, first.type)])

    def positions(self, ids: Iterable[str]) -> list[int]:
        try:
            return [self.position_of[id] for id in ids]
        except KeyError as unknown:
            stranger = quoted(unknown.args[0])
            raise DamagedLog(f"The log changes object {stranger}, which does not exist.") from None

    def join(self, id: str) -> None:
        self.position_of[id] = self.size
        self._later.append(id)
        self._present.append(True)
        self.count += 1

    def leave(self, id: str) -> None:
        self._present[self.position_of.pop(id)] = False
        self.count -= 1


def as_ids(column: Column) -> list[str]:
    return [str(spelled(value)) for value in python_cells(column)]
