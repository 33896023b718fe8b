"""The command ids that a name has used. Only hashes are kept, as an id may name a person."""

import struct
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
    """Rows are only ever appended, and the last one for an id counts. `room` has some to spare."""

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

    def find(self, id: str, digest: str | None) -> Use | None:
        if (row := self._row_of(_hashed(id))) is None:
            return None
        _, content, version = _LAYOUT.unpack(self.room[row].tobytes())
        return Use(version, content == _hashed(digest))

    def _row_of(self, key: bytes) -> int | None:
        unsorted = self.count - len(self._order)
        if unsorted != len(self._unsorted) or unsorted > _FEW_UNSORTED + self.count // 8:
            self._order, self._unsorted = self.rows[:, 0].argsort(kind="stable"), {}
            self._sorted = self.rows[self._order, 0]
        if key in self._unsorted:
            return self._unsorted[key]
        word = np.uint64(int.from_bytes(key[:8], "little"))
        place = int(self._sorted.searchsorted(word, "right"))
        while (place := place - 1) >= 0 and self._sorted[place] == word:
            if self.room[self._order[place], :2].tobytes() == key:
                return int(self._order[place])
        return None


def _hashed(text: str | None) -> bytes:
    return xxh3_128_digest((text or "").encode())
