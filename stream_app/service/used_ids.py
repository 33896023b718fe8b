"""The command ids that a name has used. Only hashes are kept, as an id may name a person."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from stream_app.core.kernels.bits import grown

Rows = NDArray[np.uint64]

# A row is the hash of the id and that of the command's digest, two words each, and the version.
WORDS, VERSION = 5, 4
_ROW = np.dtype(("<u8", WORDS))
ROW_BYTES = _ROW.itemsize
_LAYOUT = struct.Struct("<16s16sQ")
_FEW_UNSORTED = 4096


class Use(NamedTuple):
    version: int
    has_same_content: bool


class UsedIds:
    """Rows are only ever appended. `room` has some to spare."""

    def __init__(self, room: Rows | None = None, count: int | None = None) -> None:
        self.room: Rows = np.empty(0, _ROW) if room is None else room
        self.count = len(self.room) if count is None else count
        self._order, self._sorted = np.empty(0, np.int64), np.empty(0, np.uint64)
        self._unsorted: dict[bytes, int] = {}

    @classmethod
    def from_bytes(cls, data: bytes) -> "UsedIds":
        return cls(np.frombuffer(bytearray(data), _ROW))

    @property
    def rows(self) -> Rows:
        return self.room[: self.count]

    def add(self, id: str, digest: str | None, version: int) -> None:
        key = _hashed(id)
        self.extend(np.frombuffer(_LAYOUT.pack(key, _hashed(digest), version), _ROW))
        self._unsorted[key] = self.count - 1

    def extend(self, rows: Rows) -> None:
        start, self.count = self.count, self.count + len(rows)
        self.room = grown(self.room, self.count)
        self.room[start : self.count] = rows

    def find(self, id: str, digest: str | None) -> list[Use]:
        """The latest first. Each space that has had the name may have used it once."""
        rows = (_LAYOUT.unpack(self.room[row].tobytes()) for row in self._rows_of(_hashed(id)))
        return [Use(version, content == _hashed(digest)) for _, content, version in rows]

    def _rows_of(self, key: bytes) -> Iterator[int]:
        unsorted = self.count - len(self._order)
        if unsorted != len(self._unsorted) or unsorted > _FEW_UNSORTED + self.count // 8:
            self._order, self._unsorted = self.rows[:, 0].argsort(kind="stable"), {}
            self._sorted = self.rows[self._order, 0]
        if key in self._unsorted:
            yield self._unsorted[key]
        word = np.uint64(int.from_bytes(key[:8], "little"))
        place = int(self._sorted.searchsorted(word, "right"))
        while (place := place - 1) >= 0 and self._sorted[place] == word:
            if self.room[self._order[place], :2].tobytes() == key:
                yield int(self._order[place])


def _hashed(text: str | None) -> bytes:
    return xxh3_128_digest((text or "").encode())
