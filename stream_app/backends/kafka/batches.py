"""A fetch's record batches, unpacked within bounds. It stands in for aiokafka's `MemoryRecords`.

A broker limits only the compressed size of a batch, and does not check that a header's name is
text. aiokafka would run out of memory on the one and raise on the other, each time it came to them.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from aiokafka.codec import snappy_decode
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.util import decode_varint

from stream_app.contract import BATCH_BYTES, UNREAD

# Places in the head of a batch. Its length counts from the end of the field that holds it.
_LENGTH, _COUNTED, _CODEC, _RECORDS = 8, 12, 22, 61
_CODEC_BITS = 0b111
_CODECS = {1: "gzip", 2: "snappy", 3: "lz4", 4: "zstd"}


class Batches:
    """Ends early once it has unpacked its share. The next fetch gets the rest again."""

    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0
        self.unpacked = 0

    def size_in_bytes(self) -> int:
        return len(self._data)

    def has_next(self) -> bool:
        """A broker may cut the last batch short."""
        whole = self._position + _RECORDS <= len(self._data) and self._end() <= len(self._data)
        return whole and self.unpacked < BATCH_BYTES

    def next_batch(self) -> Any:
        start, self._position = self._position, self._end()
        data = self._data[start : self._position]
        batch = DefaultRecordBatch(data)
        return batch if batch.is_control_batch else _Batch(batch, data, self)

    def _end(self) -> int:
        (length,) = struct.unpack_from(">I", self._data, self._position + _LENGTH)
        return self._position + _COUNTED + int(length)


class _Unread(NamedTuple):
    """Holds the place of a record, so that it still gets an outcome."""

    offset: int
    headers: tuple[tuple[str, bytes], ...] = ((UNREAD, b""),)
    key: None = None
    value: None = None
    timestamp: None = None
    timestamp_type: None = None
    checksum: None = None


class _Batch:
    def __init__(self, batch: Any, data: bytes, fetch: Batches) -> None:
        self._batch, self._data, self._fetch = batch, data, fetch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Any]:
        plain = _decompressed(self._data)
        self._fetch.unpacked += BATCH_BYTES if plain is None else len(plain)
        if plain is None:
            yield from map(_Unread, range(self._batch.base_offset, self._batch.next_offset))
            return
        try:
            yield from DefaultRecordBatch(plain)
        except UnicodeDecodeError:
            # aiokafka drops the records that it has had already.
            yield from DefaultRecordBatch(_with_text_names(plain))


def _decompressed(batch: bytes) -> bytes | None:
    """None if it is too large. Its checksum no longer holds, and has been checked before."""
    codec = batch[_CODEC] & _CODEC_BITS
    if not codec:
        return batch
    packed = memoryview(batch)[_RECORDS:]
    if _CODECS[codec] == "snappy":
        # Kafka frames it in a way of its own, and it cannot grow more than 22 times.
        records = snappy_decode(packed)
    else:
        import pyarrow as pa  # Slow to import, and a worker's own batches are not compressed.

        stream = pa.CompressedInputStream(pa.py_buffer(packed), _CODECS[codec])
        records = stream.read(BATCH_BYTES + 1)
    if len(records) > BATCH_BYTES:
        return None
    head = bytearray(batch[:_RECORDS])
    head[_CODEC] ^= codec
    return b"".join([head, records])


def _with_text_names(batch: bytes) -> bytes:
    """Question marks in place of each header name that is not ASCII, and so none of ours."""
    data, position = bytearray(batch), _RECORDS

    def number() -> int:
        nonlocal position
        value, position = decode_varint(data, position)
        return int(value)

    def field() -> slice:
        nonlocal position
        length = max(0, number())
        position += length
        return slice(position - length, position)

    while position < len(data):
        # The length, the attributes, the timestamp and the offset; then the key and the value.
        for skip in (number, number, number, number, field, field):
            skip()
        for _ in range(number()):
            name, _value = field(), field()
            if not data[name].isascii():
                data[name] = b"?" * len(data[name])
    return bytes(data)
