"""What the cache keeps of a deleted space. It goes by a hash, so that even the name is gone.

The record lies in the section `graves`, and its checksum in the directory.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import orjson
from xxhash import xxh3_128_hexdigest

from stream_app.service.cache.checksums import hash_field
from stream_app.service.cache.layout import DIRECTORY, GRAVE, GRAVES, NO_SPACE
from stream_app.service.ports import Update

if TYPE_CHECKING:
    from stream_app.service.versioned import VersionedSpace


def field_of(name: str) -> str:
    return GRAVE + xxh3_128_hexdigest(name.encode())


def checksum_of(name: str, record: bytes) -> bytes:
    return b"%016x" % hash_field(name, record)


def burying(space: "VersionedSpace") -> Iterator[Update]:
    facts = orjson.dumps([space.version, space.time, space.cause])
    field, record = field_of(space.name), b"%b\n%b" % (facts, space.used_ids.rows.tobytes())
    yield Update(NO_SPACE, GRAVES, {field: record})
    yield Update(NO_SPACE, DIRECTORY, {field: checksum_of(space.name, record)})


def dropping(name: str) -> Iterator[Update]:
    return (Update(NO_SPACE, section, {}, [field_of(name)]) for section in (GRAVES, DIRECTORY))


def space_in(name: str, record: bytes) -> "VersionedSpace":
    from stream_app.service.used_ids import UsedIds
    from stream_app.service.versioned import VersionedSpace

    facts, _, used_ids = record.partition(b"\n")
    version, time, cause = orjson.loads(facts)
    return VersionedSpace.deleted(name, version, time, cause, UsedIds.from_bytes(used_ids))
