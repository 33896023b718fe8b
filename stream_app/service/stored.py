"""How a partition is laid out in the cache, and checked reads of it.

    directory         the stamp, and each space's head with its checksum
    structures        by name: the description, the sizes, and where the granules are
    granules:<order>  one structure's arrays
    objects, tally    the population's arrays, and the consensus votes
    sets              one bitmap by model, side and class, and one of the objects present
    ids               by command id: the version that it made, and its digest

The head holds the checksums of the sections, and `structures` those of the granules.
"""

import math
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn, TypedDict, cast

import orjson

from stream_app.contract import FORMAT
from stream_app.core.description import Description
from stream_app.errors import DamagedLog
from stream_app.service import incidents
from stream_app.service.ports import (
    DIRECTORY,
    NO_SPACE,
    SAVING,
    SETS,
    STAMP,
    Cache,
    Fields,
    Stale,
    Update,
    Want,
)
from stream_app.service.sections import Section, hash_field

STRUCTURES, OBJECTS, TALLY, IDS = "structures", "objects", "tally", "ids"
SECTIONS = (STRUCTURES, OBJECTS, TALLY, SETS, IDS)
PRESENT = "present"
_HEAD, _CHECKSUM = "space:", "checksum:"


class Head(TypedDict):
    """`sizes[model]` has three rows by class: the lower set, the upper set and their overlap."""

    space: str
    version: int
    objects_version: int
    cause: int
    encoding: str
    beta: float
    min_support: int
    objects: int
    numbered: int
    structures: int
    next_order: int
    classes: list[str]
    sizes: dict[str, list[list[int]]]
    checksums: dict[str, str]


class Damage(TypedDict):
    """Stands in for the head of a space whose log could not be replayed past `version`.

    If our own code failed, the first use after the time `retry_at` has it replayed again.
    """

    space: str
    version: int
    damaged: str
    retry_at: float | None


class SetAside(Exception):
    """A fault of ours keeps a space from being rebuilt, for now."""

    def __init__(self, damage: Damage) -> None:
        super().__init__(damage["damaged"])
        self.retry_at = damage["retry_at"] or 0.0


class StructureEntry(TypedDict):
    order: int
    description: Description
    sizes: list[list[int]]
    bytes: int
    checksum: str


def make_stamp(identity: str | None, offset: int) -> bytes:
    """Says that the cache holds the effect of all of this log's events below the offset."""
    return f"{FORMAT}:{identity}:{offset}".encode()


def stamped_offset(stamp: bytes | None, identity: str | None) -> int | None:
    """None for no stamp, and for one of another log or format."""
    offset = (stamp or b"").rpartition(b":")[2]
    ours = offset.isdigit() and len(offset) < 20 and stamp == make_stamp(identity, int(offset))
    return int(offset) if ours else None


def set_fields(models: Iterable[str], classes: Sequence[str]) -> list[str]:
    """In the order of the bits in memory: by model, side and class."""
    sides = ("lower", "upper")
    return [f"{model}:{side}:{label}" for model in models for side in sides for label in classes]


def granules_section(order: int) -> str:
    return f"granules:{order}"


def head_update(head: Head | Damage) -> Update:
    name, text = head["space"], orjson.dumps(head)
    fields = {_HEAD + name: text, _CHECKSUM + name: b"%016x" % hash_field(name, text)}
    return Update(NO_SPACE, DIRECTORY, fields)


class Stored(NamedTuple):
    """A space as it was at one instant. `sections` are the writer's view of `fields`."""

    head: Head
    fields: dict[str, Fields]
    sections: dict[str, Section]

    def structures(self) -> dict[str, StructureEntry]:
        entries = [(name, orjson.loads(text)) for name, text in self.fields[STRUCTURES].items()]
        return dict(sorted(entries, key=lambda entry: entry[1]["order"]))


class Shelf:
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
        names = {field.partition(":")[2] for field in directory} - {""}
        return [head for name in names if (head := self._head(directory, name))]

    def space(self, name: str, sections: Sequence[str], raw_sets: bool = False) -> Stored | None:
        """`raw_sets` leaves the bitmaps unchecked, for the audit to judge."""
        # Only the head knows which sets there are, so it may have to be read first.
        wanted, names = [] if SETS in sections else sections, list[str]()
        while True:
            wants = [Want(name, each, names if each == SETS else None) for each in wanted]
            directory, *fields = self._read([STAMP, _HEAD + name, _CHECKSUM + name], wants)
            head = self._head(directory, name)
            if head is None:
                self._require_no_remains(name)
                return None
            if "damaged" in head:
                damage = cast(Damage, head)
                raise SetAside(damage) if damage["retry_at"] else DamagedLog(damage["damaged"])
            asked, names = names, [PRESENT, *set_fields(head["sizes"], head["classes"])]
            if SETS not in sections or asked == names:
                break
            wanted = sections
        stored = Stored(head, dict(zip(sections, fields, strict=True)), {})
        for section, values in stored.fields.items():
            stored.sections[section] = Section(name, section, values)
            if section not in head["checksums"]:
                self._distrust()
            trusted = stored.sections[section].checksum == head["checksums"][section]
            incomplete = section == SETS and len(values) != len(names)
            if incomplete or not (trusted or (raw_sets and section == SETS)):
                self._distrust(None if trusted else (name, section))
        return stored

    def granules(self, space: str, entry: StructureEntry) -> tuple[Fields, Section]:
        """The checksum proves that they belong to the entry, even if the stamp has moved on."""
        name, stamp = granules_section(entry["order"]), self.stamp
        _, fields = self._read([STAMP], [Want(space, name)])
        moved, self.stamp = self.stamp != stamp, stamp
        section = Section(space, name, fields)
        if section.checksum != entry["checksum"]:
            if moved:
                raise Stale
            self._distrust((space, name))
        return fields, section

    def verify_granules(self, space: str, structure: str, order: int) -> None:
        """Read together with their entry, so that a space may go on changing meanwhile."""
        name = granules_section(order)
        _, entries, fields = self._read(
            [STAMP], [Want(space, STRUCTURES, [structure]), Want(space, name)]
        )
        for entry in map(orjson.loads, entries.values()):
            if (
                entry["order"] == order
                and Section(space, name, fields).checksum != entry["checksum"]
            ):
                self._distrust((space, name))

    def invalidate(self) -> None:
        self._cache.write(self._partition, self.stamp, [Update(NO_SPACE, DIRECTORY, {}, [STAMP])])

    def _read(self, directory: Sequence[str] | None, wants: list[Want]) -> list[Fields]:
        found = self._cache.read(self._partition, [Want(NO_SPACE, DIRECTORY, directory), *wants])
        self.stamp = found[0].get(STAMP)
        return found

    def _head(self, directory: Fields, name: str) -> Head | Damage | None:
        text, checksum = directory.get(_HEAD + name), directory.get(_CHECKSUM + name)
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
        directory, remains = self._read([STAMP, _HEAD + name], [Want(name, SETS, [PRESENT])])
        if remains and _HEAD + name not in directory:
            self._distrust((name, "head"))
        self.stamp = stamp

    def _distrust(self, harmed: tuple[str, str] | None = None) -> NoReturn:
        """`harmed` names a space and its section."""
        if self.stamp is not None and not self.stamp.startswith(SAVING):
            if harmed:
                incidents.record(self._cache, self._partition, *harmed)
            with suppress(Stale):
                self.invalidate()
        raise Stale
