"""How a partition is laid out in the cache, and checked reads of it.

    directory         the stamp, and each space's head with its checksum
    notes             incidents, and what the owner is doing
    structures        by name: the description, the sizes, and where the granules are
    granules:<order>  one structure's arrays
    objects, tally    the population's arrays, and the consensus votes
    sets              one bitmap by model, side and class, and one of the objects present
    ids               by command id: the version that it made, and its digest

The head holds the checksums of the sections, and `structures` those of the granules.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypedDict

import orjson

from stream_app.contract import FORMAT
from stream_app.contract.merging import Event as Event
from stream_app.core.description import Description
from stream_app.service.cache.checksums import Section, hash_field
from stream_app.service.ports import Fields, Update

# A partition's directory and notes belong to no space, and no space has this name.
NO_SPACE = ""
DIRECTORY, NOTES, SETS = "directory", "notes", "sets"
STAMP = "stamp"
# Starts the stamp of a partition that is half way through a write in several steps.
SAVING = b"saving:"
STRUCTURES, OBJECTS, TALLY, IDS = "structures", "objects", "tally", "ids"
SECTIONS = (STRUCTURES, OBJECTS, TALLY, SETS, IDS)
PRESENT = "present"
HEAD, CHECKSUM = "space:", "checksum:"


class Head(TypedDict):
    """`sizes[model]` has three rows by class: the lower set, the upper set and their overlap."""

    space: str
    version: int
    objects_version: int
    cause: int
    encoding: Literal["ids", "roaring"]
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
    fields = {HEAD + name: text, CHECKSUM + name: b"%016x" % hash_field(name, text)}
    return Update(NO_SPACE, DIRECTORY, fields)


class Stored(NamedTuple):
    """A space as it was at one instant. `sections` are the writer's view of `fields`."""

    head: Head
    fields: dict[str, Fields]
    sections: dict[str, Section]

    def structures(self) -> dict[str, StructureEntry]:
        entries = [(name, orjson.loads(text)) for name, text in self.fields[STRUCTURES].items()]
        return dict(sorted(entries, key=lambda entry: entry[1]["order"]))


def stamping(stamp: bytes) -> Update:
    return Update(NO_SPACE, DIRECTORY, {STAMP: stamp})
