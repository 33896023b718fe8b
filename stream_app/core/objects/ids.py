"""Objects' ids by position, and sets of objects as users see them."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.kernels import indexes
from stream_app.core.kernels.arrow import arrow_of, buffers_of, text_from_buffers, text_of
from stream_app.core.kernels.bits import (
    WORD,
    Bits,
    Integers,
    Positions,
    bit_at,
    grown,
    pack,
    positions_of,
    size,
)
from stream_app.core.kernels.compiled import readonly
from stream_app.core.kernels.indexes import ABSENT

_ORDINAL = re.compile(r"[1-9][0-9]{0,17}")
# Up to here, ids are quicker one by one than as an array.
_FEW_IDS = 32


def ordinal(id: str) -> int:
    """The number that a default id spells, or 0 for any other id."""
    return int(id) if _ORDINAL.fullmatch(id) else 0


class Ids:
    """The first `numbered` objects are "1", "2", … and take no memory; `named` follows them.

    Named id i is `text[bounds[i] : bounds[i + 1]]`. Both arrays may have room to spare.

    Renumbering has given up `skipped` positions. An object's serial is the position that it would
    have without that: `serials` has those of the first positions, and the later ones count on.
    The first `defaults` serials came with default ids, which renumbering has to spell out.
    """

    def __init__(self, numbered: int, named: pa.LargeStringArray) -> None:
        bounds, text = buffers_of(named)
        self.numbered, self._named = numbered, len(named)
        self.bounds, self.text = bounds - bounds[0], text[bounds[0] :].copy()
        self.defaults, self.skipped, self.serials = numbered, 0, np.empty(0, np.int64)
        self._slots: indexes.Slots | None = None
        self._seed = indexes.SEED

    @classmethod
    def counting(cls, objects: int) -> "Ids":
        return cls(objects, text_of([]))

    @classmethod
    def restored(
        cls, numbered: int, total: int, bounds: Integers, text: NDArray[np.uint8]
    ) -> "Ids":
        ids = cls.counting(numbered)
        ids._named, ids.bounds, ids.text = total - numbered, bounds, text
        return ids

    @classmethod
    def scattered(
        cls, numbered: int, total: int, present: Positions, named: pa.LargeStringArray
    ) -> "Ids":
        """`named` has only the ids of the present objects."""
        ids, lengths = cls(numbered, named), np.zeros(total - numbered + 1, np.int64)
        lengths[present[present >= numbered] - numbered + 1] = np.diff(ids.bounds)
        return cls.restored(numbered, total, lengths.cumsum(), ids.text)

    def __len__(self) -> int:
        return self.numbered + self._named

    @property
    def ever(self) -> int:
        """How many objects have joined, with those that have left."""
        return len(self) + self.skipped

    def serials_of(self, positions: Positions) -> Positions:
        if not len(self.serials):
            return positions + self.skipped
        kept = self.serials.take(positions, mode="clip")
        return np.where(positions < len(self.serials), kept, positions + self.skipped)

    @property
    def named(self) -> pa.LargeStringArray:
        return text_from_buffers(self.bounds[: self._named + 1], self.text)

    def extend(self, new: pa.LargeStringArray) -> None:
        (bounds, text), first = buffers_of(new), self._named
        start, text = self.bounds[first], text[bounds[0] :]
        self._named += len(new)
        self.bounds, self.text = (
            grown(self.bounds, self._named + 1),
            grown(self.text, start + len(text)),
        )
        self.bounds[first + 1 : self._named + 1] = bounds[1:] + (start - bounds[0])
        self.text[start : start + len(text)] = text
        if self._slots is not None and indexes.is_crowded(self._slots, self._named):
            self._slots = None
        elif self._slots is not None:
            self._index(np.arange(first, self._named))

    def erase(self, positions: Positions) -> None:
        """Blank the ids of objects that have left, once nothing will name them again."""
        self.text[self.bytes_of(positions)] = 0

    def bytes_of(self, positions: Positions) -> Positions:
        """Where in `text` these objects' ids lie."""
        rows = positions[positions >= self.numbered] - self.numbered
        lengths = self.bounds[rows + 1] - (starts := self.bounds[rows])
        shifts: Positions = np.repeat(starts - lengths.cumsum() + lengths, lengths)
        return shifts + np.arange(len(shifts))

    def take(self, positions: Positions) -> pa.LargeStringArray:
        """`positions` is sorted."""
        split = np.searchsorted(positions, self.numbered)
        numbers = arrow_of(positions[:split] + 1).cast(pa.large_string())
        names = self.named.take(arrow_of(positions[split:] - self.numbered))
        return pa.concat_arrays([numbers, names])

    def names(self, positions: Positions) -> list[str]:
        if len(positions) < _FEW_IDS:
            return list(map(self.at, positions.tolist()))
        return list(self.take(positions).to_pylist())

    def at(self, position: int) -> str:
        if (row := position - self.numbered) < 0:
            return str(position + 1)
        return str(self.text[self.bounds[row] : self.bounds[row + 1]].data, "utf-8")

    def find(self, wanted: pa.LargeStringArray, present: Bits) -> Positions:
        """The position of each of these ids among the present objects, or ABSENT."""
        found = np.full(len(wanted), ABSENT)
        if self.numbered:
            found = np.array(list(map(ordinal, wanted.to_pylist())), np.int64) - 1
            found[found >= self.numbered] = ABSENT
            found[~bit_at(present, found)] = ABSENT
        if self._named:
            if self._slots is None:
                self._slots, positions = indexes.empty_slots(self._named), positions_of(present)
                self._index(positions[positions >= self.numbered] - self.numbered)
            table = self._slots, self._seed, self.bounds, self.text
            bounds, text = map(readonly, buffers_of(wanted))
            indexes.find_texts(*table, bounds, text, self.numbered, present, found)
        return found

    def _index(self, rows: Positions) -> None:
        assert self._slots is not None
        indexes.enter_texts(self._slots, self._seed, self.bounds, self.text, rows)


class Members(Sequence[str]):
    """The ids of some objects, in object order. They are held as bits until they are read.

    Bit i stands for position i, or with `among` for position `among[i]`.
    """

    def __init__(self, ids: Ids, bits: Bits, among: Positions | None = None) -> None:
        self.ids, self.bits, self.among = ids, bits, among

    @classmethod
    def at(cls, ids: Ids, positions: Positions) -> "Members":
        """`positions` is sorted."""
        flags = np.zeros(-(-len(positions) // WORD) * WORD, np.bool_)
        flags[: len(positions)] = True
        return cls(ids, pack(flags), positions)

    @cached_property
    def positions(self) -> Positions:
        rows = positions_of(self.bits)
        return rows if self.among is None else self.among[rows]

    @property
    def are_numbered(self) -> bool:
        """Whether each id in the space is its position plus one."""
        return len(self.ids) == self.ids.numbered

    def to_arrow(self) -> pa.LargeStringArray:
        return self.ids.take(self.positions)

    def __len__(self) -> int:
        return size(self.bits)

    def tolist(self) -> list[str]:
        return self.ids.names(self.positions) if len(self.bits) else []

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self.ids.at(position) for position in self.positions[index].tolist()]
        return self.ids.at(int(self.positions[index]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Members | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(self[:]) if len(self) <= 20 else f"{self[:20]!r}… ({len(self):,} in all)"
