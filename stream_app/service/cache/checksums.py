"""Checksums over a section's fields, so that a lost or altered field never passes for data.

A checksum is the XOR of one hash per field. It follows a change at the cost of that field alone.
"""

from collections.abc import Iterable, KeysView, Mapping
from functools import reduce
from operator import xor

from xxhash import xxh3_64_intdigest

from stream_app.service.ports import Span, Update

Values = Mapping[str, bytes | memoryview]


def hash_field(name: str, value: bytes | memoryview) -> int:
    return xxh3_64_intdigest(value, seed=xxh3_64_intdigest(name.encode()))


class Section:
    """What the cache holds of one section, so that only what differs is written."""

    def __init__(self, space: str, name: str, fields: Values | None = None) -> None:
        self._space, self._name = space, name
        self._hashes = {field: hash_field(field, value) for field, value in (fields or {}).items()}
        self._lengths = {field: len(value) for field, value in (fields or {}).items()}
        self._checksum = reduce(xor, self._hashes.values(), 0)

    def fields(self) -> KeysView[str]:
        return self._hashes.keys()

    def length(self, field: str) -> int:
        return self._lengths[field]

    @property
    def checksum(self) -> str:
        return f"{self._checksum:016x}"

    def replace(self, fields: Values) -> Update:
        return self.change(fields, self._hashes.keys() - fields.keys())

    def change(
        self, fields: Values, dropped: Iterable[str] = (), spans: Mapping[str, list[Span]] = {}
    ) -> Update:
        gone = [field for field in dropped if field in self._hashes]
        for field in gone:
            self._checksum ^= self._hashes.pop(field)
            del self._lengths[field]
        differing = {}
        for field, value in fields.items():
            old, new = self._hashes.get(field, 0), hash_field(field, value)
            if old != new:
                self._checksum ^= old ^ new
                self._hashes[field], self._lengths[field], differing[field] = new, len(value), value
        return Update(self._space, self._name, differing, gone, spans)
