"""The Arrow form of a command: an IPC stream with the other fields as JSON in its metadata."""

import io
import struct
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from stream_app.core.inputs.forms import as_arrow
from stream_app.core.limits import Limits
from stream_app.errors import Code, Refusal

MAGIC = b"\xff\xff\xff\xff"
_METADATA_KEY = b"roughstream.command"
_OTHER_SCALARS = (pa.null(), pa.bool_(), pa.string(), pa.large_string(), pa.string_view())
_CELL_BYTES = {pa.null(): 9}
# Each array that a batch describes takes about this many times its description.
_GROWTH_OF_METADATA = 16


def can_carry(kind: pa.DataType) -> bool:
    """Only types whose size in memory can be told before they are read."""
    types = pa.types
    if types.is_dictionary(kind):
        return _is_scalar(kind.value_type)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _is_number(kind.value_type)
    return _is_scalar(kind)


def pointer(path: tuple[str, ...]) -> str:
    return "".join("/" + name.replace("~", "~0").replace("/", "~1") for name in path)


def write(envelope: bytes, columns: Mapping[tuple[str, ...], pa.Array]) -> bytes:
    names, metadata = list(map(pointer, columns)), {_METADATA_KEY: envelope}
    batch = pa.RecordBatch.from_arrays(list(columns.values()), names, metadata=metadata)
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def read(
    payload: bytes, limits: Limits | None
) -> tuple[bytes, list[tuple[tuple[str, ...], pa.Array]]]:
    """The JSON in the metadata, and each column with the path that its name points to."""
    try:
        if limits:
            _require_room(payload, limits)
        reader = pa.ipc.open_stream(payload)
        for field in reader.schema:
            if not can_carry(field.type):
                raise ValueError(f"{field.name[:80]!r} has the type {str(field.type)[:80]}")
        table = reader.read_all()
        if limits:
            limits.require("objects", table.num_rows)
            # Nulls and booleans take little or no room in the stream, and some in memory.
            widths = (_CELL_BYTES.get(kind, 1) for kind in table.schema.types)
            limits.require("command_bytes", table.num_rows * sum(widths))
            table.validate()
            limits.require("command_bytes", sum(map(_viewed_bytes, table.columns)))
        table.validate(full=True)
        if _METADATA_KEY not in (table.schema.metadata or {}):
            raise ValueError(f"the schema has no metadata {_METADATA_KEY.decode()}")
        columns = zip(map(_path, table.column_names), map(as_arrow, table.columns), strict=True)
        return table.schema.metadata[_METADATA_KEY], list(columns)
    except Refusal:
        raise
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        reason = str(error)[:300]
        raise Refusal(Code.MALFORMED, f"the Arrow stream cannot be used: {reason}") from None


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _is_scalar(kind: pa.DataType) -> bool:
    return _is_number(kind) or kind in _OTHER_SCALARS


def _viewed_bytes(column: pa.ChunkedArray) -> int:
    """String views may all show the same long text, which reading them would copy for each."""
    size = 0
    for chunk in column.chunks:
        values = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
        if pa.types.is_string_view(values.type) and len(values):
            views = np.frombuffer(values.buffers()[1], np.uint32, 4 * len(values))
            size += int(views[::4].sum(dtype=np.uint64))
    return size


def _path(name: str) -> tuple[str, ...]:
    if not name.startswith("/"):
        raise ValueError(f"the field name {name[:80]!r} is not a pointer such as /columns/age")
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in name.split("/")[1:])


def _require_room(payload: bytes, limits: Limits) -> None:
    """A batch counts with the dictionaries before it, since it may get its own copy of them."""
    size = dictionaries = 0
    for message in pa.ipc.MessageReader.open_stream(payload):
        size += _GROWTH_OF_METADATA * len(message.metadata)
        if message.type == "dictionary":
            dictionaries += _decompressed_size(message)
        elif message.type == "record batch":
            size += _decompressed_size(message) + dictionaries
        limits.require("command_bytes", max(size, dictionaries))


def _decompressed_size(message: pa.ipc.Message) -> int:
    """Arrow allocates what a compressed buffer claims to hold, so the claims are added up first.

    pyarrow does not show them. The field numbers are those of Message.fbs.
    """
    header, body = memoryview(message.metadata), memoryview(message.body or b"")

    def number(layout: str, position: int) -> int:
        return int(struct.unpack_from(layout, header, position)[0])

    def child(table: int, field: int) -> int:
        offsets, entry = table - number("<i", table), 4 + 2 * field
        relative = number("<H", offsets + entry) if entry < number("<H", offsets) else 0
        return relative and table + relative + number("<I", table + relative)

    batch = child(number("<I", 0), 2)
    if message.type == "dictionary":
        batch = child(batch, 1)
    buffers, compressed = child(batch, 2), child(batch, 3)
    size = 0
    for index in range(number("<I", buffers) if buffers else 0):
        start, length = struct.unpack_from("<qq", header, buffers + 4 + 16 * index)
        claimed = struct.unpack_from("<q", body, start)[0] if compressed and length else 0
        # Buffers may overlap, so even plain ones can add up to more than the stream.
        size += max(claimed, length, 0)
    return size
