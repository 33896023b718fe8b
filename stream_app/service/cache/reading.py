"""Reads of the cache, held against its checksums."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NoReturn, cast

import orjson

from stream_app.errors import DamagedLog
from stream_app.service.cache import graves, incidents, layout
from stream_app.service.cache.checksums import Section, hash_field
from stream_app.service.cache.layout import (
    DIRECTORY,
    NO_SPACE,
    PARTS,
    STAMP,
    Damage,
    Fetched,
    Head,
    Part,
    SetAside,
    Stored,
)
from stream_app.service.ports import Cache, Fields, Query, Stale, Update


class CacheReader:
    """Reads one partition. `stamp` is the stamp that came with the latest read.

    A read that finds something lost, altered or laid out in another way removes the stamp, which
    makes the owner rebuild. What was lost or altered is also noted as an incident.
    """

    def __init__(self, cache: Cache, partition: int) -> None:
        self._cache, self._partition = cache, partition
        self.stamp: bytes | None = None

    def read_stamp(self) -> bytes | None:
        self._read([STAMP], [])
        return self.stamp

    def heads(self) -> list[Head | Damage]:
        (directory,) = self._read(None, [])
        own = (field for field in directory if not field.startswith(layout.GRAVE))
        names = {field.partition(":")[2] for field in own} - {""}
        return [head for name in names if (head := self._head(directory, name))]

    def space(
        self, name: str, sections: Sequence[str], raw_sets: bool = False, with_parts: bool = False
    ) -> Stored | None:
        """`raw_sets` leaves the bitmaps unchecked, for the audit to judge."""
        own = [STAMP, layout.HEAD + name, layout.CHECKSUM + name]
        # Only the head and the index of parts know which fields there are, so they may come first.
        first = [PARTS] * with_parts if any(map(layout.has_spans, sections)) else sections
        queries = [Query(name, section) for section in first]
        while True:
            directory, *found = self._read(own, queries)
            if (head := self._head(directory, name)) is None:
                self._require_no_remains(name)
                return None
            if "damaged" in head:
                damage = cast(Damage, head)
                raise SetAside(damage) if damage["retry_at"] else DamagedLog(damage["damaged"])
            stored = Stored(
                head, {q.section: each for q, each in zip(queries, found, strict=True)}, {}
            )
            expected = {
                Query(name, each, _names(head, each)): head["checksums"][each] for each in sections
            }
            if with_parts:
                self._checked(Query(name, PARTS), stored.fields[PARTS], head["checksums"][PARTS])
                expected |= _of_parts(name, stored.parts().values())
            if queries == (queries := list(expected)):
                break
        for query, checksum in expected.items():
            trusted = None if raw_sets and query.section == layout.SETS else checksum
            stored.sections[query.section] = self._checked(
                query, stored.fields[query.section], trusted
            )
        return stored

    def parts(self, space: str, parts: Iterable[Part]) -> Fetched:
        """For the owner, whose entries are the latest."""
        expected, stamp, fetched = _of_parts(space, parts), self.stamp, Fetched({}, {})
        _, *found = self._read([STAMP], list(expected)) if expected else [{}]
        if self.stamp != stamp:
            raise Stale
        for (query, checksum), fields in zip(expected.items(), found, strict=True):
            fetched.fields[query.section] = fields
            fetched.sections[query.section] = self._checked(query, fields, checksum)
        return fetched

    def spans(
        self, name: str, queries: Sequence[Query], fits: Callable[[Head, list[Fields]], bool]
    ) -> tuple[Head | None, list[bytes]]:
        """The bytes asked for of each field. None if the head is not one that expects them all."""
        own = [STAMP, layout.HEAD + name, layout.CHECKSUM + name]
        directory, *found = self._read(own, list(queries))
        if not self.stamp or self.stamp.startswith(layout.SAVING):
            raise Stale
        head = self._head(directory, name)
        if head is None or "damaged" in head or not fits(head, found):
            return None, []
        for query, fields in zip(queries, found, strict=True):
            if len(fields) != len(query.fields or ()):
                self._distrust((name, query.section))
        return head, [value for fields in found for value in fields.values()]

    def grave(self, name: str) -> bytes | None:
        field = graves.field_of(name)
        directory, found = self._read([STAMP, field], [Query(NO_SPACE, layout.GRAVES, [field])])
        record = found.get(field)
        if directory.get(field) != (record and graves.checksum_of(name, record)):
            self._distrust((name, layout.GRAVES))
        return record

    def invalidate(self) -> None:
        self._cache.write(self._partition, self.stamp, [Update(NO_SPACE, DIRECTORY, {}, [STAMP])])

    def _read(self, directory: Sequence[str] | None, queries: list[Query]) -> list[Fields]:
        found = self._cache.read(self._partition, [Query(NO_SPACE, DIRECTORY, directory), *queries])
        self.stamp = found[0].get(STAMP)
        return found

    def _checked(self, query: Query, fields: Fields, checksum: str | None) -> Section:
        section = Section(query.space, query.section, fields)
        is_whole = query.fields is None or len(query.fields) == len(fields)
        if not is_whole or checksum not in (None, section.checksum):
            self._distrust((query.space, query.section))
        return section

    def _head(self, directory: Fields, name: str) -> Head | Damage | None:
        text, checksum = directory.get(layout.HEAD + name), directory.get(layout.CHECKSUM + name)
        if text is None and checksum is None:
            return None
        if text is None or checksum != b"%016x" % hash_field(name, text):
            self._distrust((name, "head"))
        head = orjson.loads(text)
        if head.keys() not in (Head.__required_keys__, Damage.__required_keys__):
            self._distrust()
        if "checksums" in head and head["checksums"].keys() != set(layout.SECTIONS):
            self._distrust()
        if time.time() > (head.get("retry_at") or math.inf):
            self._distrust()
        return cast(Head | Damage, head)

    def _require_no_remains(self, name: str) -> None:
        """A space that lost its head must not pass for one that never was."""
        stamp = self.stamp
        directory, remains = self._read([STAMP, layout.HEAD + name], [Query(name, layout.MODELS)])
        if remains and layout.HEAD + name not in directory:
            self._distrust((name, "head"))
        self.stamp = stamp

    def _distrust(self, harmed: tuple[str, str] | None = None) -> NoReturn:
        """`harmed` names a space and its section."""
        if self.stamp is not None and not self.stamp.startswith(layout.SAVING):
            if harmed:
                incidents.record(self._cache, self._partition, *harmed)
            with suppress(Stale):
                self.invalidate()
        raise Stale


def _names(head: Head, section: str) -> tuple[str, ...] | None:
    if section == layout.SETS:
        return tuple(layout.set_fields(head["sizes"], head["classes"], head["numbering"]))
    return tuple(layout.page_names(head["shapes"][section])) if layout.has_spans(section) else None


def _of_parts(space: str, parts: Iterable[Part]) -> dict[Query, str]:
    """What to ask for, with the checksum of each answer."""
    expected: dict[Query, str] = {}
    for part in parts:
        pages, values = layout.part_sections(part["number"])
        names = tuple(layout.page_names(part["shapes"]))
        queries = Query(space, pages, names), Query(space, values)
        expected |= dict(zip(queries, part["checksums"], strict=True))
    return expected
