"""A column's values by position, as codes or as floats. Where there is no object, it holds zero."""

from collections.abc import Callable
from types import NoneType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.inputs import cells as reading
from stream_app.core.inputs.cells import Categories, Cells, Intervals, Numbers
from stream_app.core.inputs.coding import code_numbers, with_gap
from stream_app.core.kernels.bits import Flags, Integers, Positions, grown, narrowest
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.kernels.integers import reassign
from stream_app.core.kernels.memory import allocate
from stream_app.core.table.dictionary import Dictionary

# What a relation makes of a column: values to compare for equality, numbers, or intervals.
Reading = Literal["values", "numbers", "intervals"]
Selection = Positions | slice

EMPTY = "empty"
_KINDS = {str: "text", bool: "boolean", int: "number", float: "number"}
_PLAIN = {str, int, float, NoneType}
# About what a value costs as a Python object in a list and in a dict.
_OBJECT_BYTES = 150


class Incoming(NamedTuple):
    """Cell i has the code `known[i]`, or where that is ABSENT the next of the `new` values.

    With `spread`, those are distinct values, and cell i is number `spread[i]` of them.
    """

    known: Positions
    new: list[Any]
    spread: Integers | None = None


class CodedColumn:
    def __init__(self, codes: Integers, dictionary: Dictionary, kind: str) -> None:
        self.codes, self.dictionary, self.kind = codes, dictionary, kind
        self._uses: Integers | None = None

    @property
    def room(self) -> int:
        return len(self.codes)

    @property
    def nbytes(self) -> int:
        numbers, others = self.dictionary.numbers, self.dictionary.others
        return self.codes.nbytes + 3 * numbers.nbytes + _OBJECT_BYTES * len(others)

    def cells(self, chosen: Selection) -> Cells:
        codes, dictionary = self.codes[chosen], self.dictionary
        if len(dictionary.numbers) and not dictionary.others:
            return Numbers(dictionary.numbers[codes])
        used = np.arange(dictionary.size)
        if len(codes) < len(used):
            used, codes = np.unique(codes, return_inverse=True)
        return Categories(codes, dictionary.values(used))

    def taken(self, chosen: Selection) -> "CodedColumn":
        """These cells alone, with no value in the dictionary that none of them has."""
        codes = self.codes[chosen]
        is_used = np.zeros(self.dictionary.size, np.bool_)
        is_used[codes] = True
        dictionary = self.dictionary.reduced_to(is_used)
        if dictionary.size < len(is_used):
            codes = (is_used.cumsum() - 1).astype(narrowest(dictionary.size))[codes]
        return CodedColumn(codes, dictionary, self.kind)

    def placed(self, place: "Place") -> "CodedColumn":
        return CodedColumn(
            place.spread(self.codes, 0, self.codes.dtype), self.dictionary, self.kind
        )

    def indexed(self, present: Callable[[], Selection]) -> Dictionary:
        """Ready for look-ups and changes. The first call must come before any object changes."""
        if self._uses is None:
            self._uses = np.bincount(self.codes[present()], minlength=self.dictionary.size)
            self.dictionary.index(self._uses)
        return self.dictionary

    def look_up(self, values: list[Any], readings: frozenset[Reading]) -> Incoming | None:
        """The quick way for a list of plain values. None leaves them, and any fault, to `take`."""
        if not _PLAIN.issuperset(map(type, values)):
            return None
        codes = list(map(self.dictionary.code_of.get, values))
        if None not in codes:
            return Incoming(np.array(codes, np.int64), [])
        unknown = [value for value, code in zip(values, codes, strict=True) if code is None]
        is_fit = reading.is_small_number if readings - {"values"} else reading.is_sound
        return self._incoming(values) if all(map(is_fit, unknown)) else None

    def take(self, cells: Numbers | Categories) -> Incoming:
        if isinstance(cells, Numbers):
            codes, numbers = code_numbers(cells)
            cells = Categories(
                with_gap(codes, len(numbers), cells.missing), [*numbers.tolist(), None]
            )
        used, spread = np.unique(cells.codes, return_inverse=True)
        return self._incoming([cells.values[code] for code in used.tolist()])._replace(
            spread=spread
        )

    def write(self, positions: Positions, incoming: Incoming | None, held: Flags) -> None:
        """None is a missing value for each. `held` says which positions had a value before."""
        if incoming is None:
            targets = np.full(len(positions), self.dictionary.add(None))
        else:
            targets = incoming.known
            if incoming.new:
                targets[targets == ABSENT] = list(map(self.dictionary.add, incoming.new))
                self.kind = _kind_with(self.kind, incoming.new)
            targets = targets if incoming.spread is None else targets[incoming.spread]
        self._assign(positions, targets, held)

    def erase(self, positions: Positions) -> None:
        self._assign(positions, np.full(len(positions), ABSENT), np.ones(len(positions), np.bool_))

    def widen(self, room: int) -> None:
        self.codes = grown(self.codes, room, exactly=True)

    def _incoming(self, values: list[Any]) -> Incoming:
        codes = self.dictionary.find(values)
        new = [value for value, code in zip(values, codes, strict=True) if code == ABSENT]
        return Incoming(np.array(codes, np.int64), new)

    def _assign(self, positions: Positions, targets: Positions, held: Flags) -> None:
        assert self._uses is not None
        if self.dictionary.size > len(self._uses):
            self._uses = grown(self._uses, self.dictionary.size)
        if self.dictionary.size > 1 << 8 * self.codes.itemsize:
            self.codes = self.codes.astype(narrowest(self.dictionary.size))
        if unused := reassign(self.codes, self._uses, positions, targets, held):
            for code in set(targets[:unused].tolist()):
                self.dictionary.erase(code)


class FloatColumn:
    """A row of `values` is a number, or the two ends of an interval. NaN is missing."""

    def __init__(self, values: NDArray[np.float64], kind: str, has_gaps: bool = True) -> None:
        self.values, self.kind, self.has_gaps = values, kind, has_gaps

    @property
    def room(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def cells(self, chosen: Selection) -> Numbers | Intervals:
        values = self.values[chosen]
        if values.ndim == 2:
            return Intervals(values)
        return Numbers(values, np.isnan(values) if self.has_gaps else None)

    def taken(self, chosen: Selection) -> "FloatColumn":
        return FloatColumn(self.values[chosen], self.kind)

    def placed(self, place: "Place") -> "FloatColumn":
        return FloatColumn(place.spread(self.values, np.nan), self.kind)

    def write(self, positions: Positions, incoming: NDArray[Any] | None, held: Flags) -> None:
        self.values[positions], self.has_gaps = np.nan if incoming is None else incoming, True
        if self.kind == EMPTY and incoming is not None and not np.isnan(incoming).all():
            self.kind = "number" if self.values.ndim == 1 else "interval"

    def erase(self, positions: Positions) -> None:
        self.values[positions] = 0

    def widen(self, room: int) -> None:
        self.values = grown(self.values, room, exactly=True)


Column = CodedColumn | FloatColumn


class Place(NamedTuple):
    """Where some cells go among `room` positions. The objects at `others` get missing values."""

    room: int
    positions: Selection
    others: Selection | None = None

    def spread(self, values: NDArray[Any], missing: float, dtype: Any = np.float64) -> NDArray[Any]:
        array = allocate((self.room, *values.shape[1:]), dtype)
        array[self.positions.stop if isinstance(self.positions, slice) else 0 :] = 0
        if self.others is not None:
            array[self.others] = missing
        array[self.positions] = values
        return array


def _kind_with(kind: str, values: list[Any]) -> str:
    kinds = {kind, *(_KINDS.get(type(value), EMPTY) for value in values)} - {EMPTY}
    return "mixed" if len(kinds) > 1 else next(iter(kinds), EMPTY)
