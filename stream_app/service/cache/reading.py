"""Reads of the cache, held against its checksums."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn, cast

import orjson

from stream_app.errors import DamagedLog
from stream_app.service.cache import incidents, layout
from stream_app.service.cache.checksums import Section, hash_field
from stream_app.service.cache.layout import Damage, Head, SetAside, Stored, StructureEntry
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
        self._read([layout.STAMP], [])
        return self.stamp

    def heads(self) -> list[Head | Damage]:
        (directory,) = self._read(None, [])
        names = {field.partition(":")[2] for field in directory} - {""}
        return [head for name in names if (head := self._head(directory, name))]

    def space(self, name: str, sections: Sequence[str], raw_sets: bool = False) -> Stored | None:
        """`raw_sets` leaves the bitmaps unchecked, for the audit to judge."""
        # Only the head knows which sets there are, so it may have to be read first.
        wanted, names = [] if layout.SETS in sections else sections, list[str]()
        own = [layout.STAMP, layout.HEAD + name, layout.CHECKSUM + name]
        while True:
            queries = [Query(name, each, names if each == layout.SETS else None) for each in wanted]
            directory, *fields = self._read(own, queries)
            head = self._head(directory, name)
            if head is None:
                self._require_no_remains(name)
                return None
            if "damaged" in head:
                damage = cast(Damage, head)
                raise SetAside(damage) if damage["retry_at"] else DamagedLog(damage["damaged"])
            asked, names = (
                names,
                [layout.PRESENT, *layout.set_fields(head["sizes"], head["classes"])],
            )
            if layout.SETS not in sections or asked == names:
                break
            wanted = sections
        stored = Stored(head, dict(zip(sections, fields, strict=True)), {})
        for section, values in stored.fields.items():
            stored.sections[section] = Section(name, section, values)
            if section not in head["checksums"]:
                self._distrust()
            trusted = stored.sections[section].checksum == head["checksums"][section]
            incomplete = section == layout.SETS and len(values) != len(names)
            if incomplete or not (trusted or (raw_sets and section == layout.SETS)):
                self._distrust(None if trusted else (name, section))
        return stored

    def granules(self, space: str, entry: StructureEntry) -> tuple[Fields, Section]:
        """The checksum proves that they belong to the entry, even if the stamp has moved on."""
        name, stamp = layout.granules_section(entry["order"]), self.stamp
        _, fields = self._read([layout.STAMP], [Query(space, name)])
        moved, self.stamp = self.stamp != stamp, stamp
        section = Section(space, name, fields)
        if section.checksum != entry["checksum"]:
            if moved:
                raise Stale
            self._distrust((space, name))
        return fields, section

    def verify_granules(self, space: str, structure: str, order: int) -> None:
        """Read together with their entry, so that a space may go on changing meanwhile."""
        name = layout.granules_section(order)
        _, entries, fields = self._read(
            [layout.STAMP], [Query(space, layout.STRUCTURES, [structure]), Query(space, name)]
        )
        for entry in map(orjson.loads, entries.values()):
            if (
                entry["order"] == order
                and Section(space, name, fields).checksum != entry["checksum"]
            ):
                self._distrust((space, name))

    def invalidate(self) -> None:
        self._cache.write(
            self._partition,
            self.stamp,
            [Update(layout.NO_SPACE, layout.DIRECTORY, {}, [layout.STAMP])],
        )

    def _read(self, directory: Sequence[str] | None, queries: list[Query]) -> list[Fields]:
        found = self._cache.read(
            self._partition, [Query(layout.NO_SPACE, layout.DIRECTORY, directory), *queries]
        )
        self.stamp = found[0].get(layout.STAMP)
        return found

    def _head(self, directory: Fields, name: str) -> Head | Damage | None:
        text, checksum = directory.get(layout.HEAD + name), directory.get(layout.CHECKSUM + name)
        if text is None and checksum is None:
            return None
        if text is None or checksum != b"%016x" % hash_field(name, text):
            self._distrust((name, "head"))
        head = orjson.loads(text)
        if head.keys() not in (Head.__required_keys__, Damage.__required_keys__):
            self._distrust()
        if time.time() > (head.get("retry_at") or math.inf):
            self._distrust()
        return cast(Head | Damage, head)

    def _require_no_remains(self, name: str) -> None:
        """A space that lost its head must not pass for one that never was."""
        stamp = self.stamp
        directory, remains = self._read(
            [layout.STAMP, layout.HEAD + name], [Query(name, layout.SETS, [layout.PRESENT])]
        )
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
