"""Objects' ids by position, and sets of objects as users see them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import arrow_of, numbers_of, text_of
from stream_app.core.kernels.bits import Bits, Positions, bit_at, positions_of, size
from stream_app.core.kernels.lookalikes import lookalikes

_ORDINAL = re.compile(r"[1-9][0-9]{0,17}")
ABSENT = -1
# Listing ids is many times quicker from Python strings, which only a small space can afford.
_KEPT_AS_OBJECTS = 100_000


@dataclass(frozen=True)
class Ids:
    """The first `numbered` objects are "1", "2", … and take no memory; `named` follows them."""

    numbered: int
    named: pa.LargeStringArray

    @classmethod
    def counting(cls, objects: int) -> "Ids":
        return cls(objects, text_of([]))

    def __len__(self) -> int:
        return self.numbered + len(self.named)

    def extended(self, new: pa.LargeStringArray) -> "Ids":
        return Ids(self.numbered, pa.concat_arrays([self.named, new]))

    def take(self, positions: Positions) -> pa.LargeStringArray:
        """`positions` is sorted."""
        split = np.searchsorted(positions, self.numbered)
        numbers = arrow_of(positions[:split] + 1).cast(pa.large_string())
        names = self.named.take(arrow_of(positions[split:] - self.numbered))
        return pa.concat_arrays([numbers, names])

    def names(self, positions: Positions) -> list[str]:
        few = len(self) <= _KEPT_AS_OBJECTS
        names: list[str] = (self._objects[positions] if few else self.take(positions)).tolist()
        return names

    @cached_property
    def _objects(self) -> NDArray[np.object_]:
        return np.array(self.take(np.arange(len(self))).to_pylist(), object)

    def at(self, position: int) -> str:
        named = position - self.numbered
        return str(position + 1) if named < 0 else str(self.named[named].as_py())

    def find(self, wanted: pa.LargeStringArray, present: Bits) -> Positions:
        """The position of each of these distinct ids among the present objects, or ABSENT."""
        import pyarrow.compute as pc  # Slow to import, and `show` never looks an id up.

        found = np.full(len(wanted), ABSENT)
        if self.numbered:
            ordinals = [int(id) if _ORDINAL.fullmatch(id) else 0 for id in wanted.to_pylist()]
            found = np.array(ordinals, np.int64) - 1
            found[found >= self.numbered] = ABSENT
            found[~bit_at(present, found)] = ABSENT
        if len(self.named):
            rows = lookalikes(self.named, wanted)
            matches = pc.index_in(self.named.take(arrow_of(rows)), value_set=wanted)
            rows = rows[numbers_of(pc.indices_nonzero(matches.is_valid()))[0]]
            # An id that was removed and added again has several positions, one of them present.
            live = bit_at(present, rows + self.numbered)
            found[numbers_of(matches.drop_null())[0][live]] = rows[live] + self.numbered
        return found


class Members(Sequence[str]):
    """The ids of some objects, in object order. They are held as bits until they are read.

    With `words`, `bits[i]` is word `words[i]` of the whole set, and the other words are empty.
    """

    def __init__(self, ids: Ids, bits: Bits, words: Positions | None = None) -> None:
        self.ids, self._bits, self._words = ids, bits, words

    @cached_property
    def positions(self) -> Positions:
        local = positions_of(self._bits)
        return local if self._words is None else self._words[local >> 6] << 6 | local & 63

    @property
    def bits(self) -> Bits:
        if self._words is None:
            return self._bits
        whole = np.zeros(self._words.max(initial=-1) + 1, np.uint64)
        whole[self._words] = self._bits
        return whole

    @property
    def are_numbered(self) -> bool:
        """Whether each id in the space is its position plus one."""
        return not len(self.ids.named)

    def to_arrow(self) -> pa.LargeStringArray:
        return self.ids.take(self.positions)

    def __len__(self) -> int:
        return size(self._bits)

    def tolist(self) -> list[str]:
        return self.ids.names(self.positions) if len(self._bits) else []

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
