"""How a partition is laid out in the cache, and checked reads of it.

    directory         the stamp, and each space's head with its checksum
    notes             incidents, and what the owner is doing
    graves            what is left of each deleted space
    structures        by name: its place in the order, its description and its maker
    sizes             by structure: how many objects get its votes
    models            by name: its definition
    objects, tally    the pages of the population's arrays, and of each consensus model's votes
    index             the pages of the table from ids to positions
    sets              one bitmap by model, side and class, and one of the objects present
    ids               the pages of the used command ids
    parts             by column, and by structure whose granules overlap: a `Part`
    pages:<number>    the pages of one part's arrays
    values:<number>   what one column's codes stand for

The head holds the checksums of the sections, and each `Part` those of its two.
"""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any, Literal, NamedTuple, TypedDict

import orjson

from stream_app.contract import FORMAT
from stream_app.core.description import Description
from stream_app.service.cache.checksums import Section, hash_field
from stream_app.service.ports import Fields, Update

# A partition's directory, notes and graves belong to no space, and no space has this name.
NO_SPACE = ""
DIRECTORY, NOTES, GRAVES, SETS = "directory", "notes", "graves", "sets"
STAMP = "stamp"
# Starts the stamp of a partition that is half way through a write in several steps.
SAVING = b"saving:"
STRUCTURES, SIZES, PARTS, IDS = "structures", "sizes", "parts", "ids"
MODELS, OBJECTS, INDEX, TALLY = "models", "objects", "index", "tally"
SUMMARY = (STRUCTURES, SIZES, PARTS, MODELS)
PAGED = (OBJECTS, INDEX, TALLY, IDS)
SECTIONS = (*SUMMARY, *PAGED, SETS)
COLUMN, COUNTS = "column:", "counts:"
PAGE_BYTES = 1 << 16
ID_PRIME = 2**31 - 1
HEAD, CHECKSUM, GRAVE = "space:", "checksum:", "deleted:"

# By array: its NumPy type, such as "<u4", and then its shape.
Shapes = dict[str, list[Any]]


class Head(TypedDict):
    """`sizes[model]` has three rows by class: the lower set, the upper set and their overlap.

    `voting` names the models that have a structure, and `records` has their track records.
    """

    space: str
    version: int
    objects_version: int
    upserted: int
    last_deleted: int
    work: int
    used_ids: int
    cause: int
    encoding: Literal["ids", "roaring"]
    beta: float
    min_support: int
    objects: int
    numbered: int
    defaults: int
    numbering: int
    structures: int
    positions: int
    has_gained: bool
    time: str | None
    id_column: str | None
    decision_column: str | None
    allowed_classes: list[str] | None
    shapes: dict[str, Shapes]
    classes: list[str]
    sizes: dict[str, list[list[int]]]
    first_model: str
    voting: list[str]
    records: dict[str, Any]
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
    maker: tuple[int, str | None]
    sizes: list[list[int]]


class Part(TypedDict):
    number: int
    shapes: Shapes
    kind: str
    gap: int
    bytes: int
    checksums: list[str]


def make_stamp(identity: str | None, offset: int) -> bytes:
    """Says that the cache holds the effect of all of this log's events below the offset."""
    return f"{FORMAT}:{identity}:{offset}".encode()


def stamped_offset(stamp: bytes | None, identity: str | None) -> int | None:
    """None for no stamp, and for one of another log or format."""
    offset = (stamp or b"").rpartition(b":")[2]
    ours = offset.isdigit() and len(offset) < 20 and stamp == make_stamp(identity, int(offset))
    return int(offset) if ours else None


def set_fields(models: Iterable[str], classes: Sequence[str], numbering: int) -> list[str]:
    """The present objects, and then the order of the bits in memory: by model, side and class."""
    sides, start = ("lower", "upper"), sets_prefix(numbering)
    sets = (f"{model}:{side}:{label}" for model in models for side in sides for label in classes)
    return [start + name for name in ("present", *sets)]


def sets_prefix(numbering: int) -> str:
    """A reader with a position of another numbering finds no key, and so no wrong answer."""
    return f"@{numbering}:" if numbering else ""


def part_sections(number: int) -> tuple[str, str]:
    return f"pages:{number}", f"values:{number}"


def has_spans(section: str) -> bool:
    """Whether its fields can be written in part. They can then be read only by name."""
    return section in (SETS, *PAGED) or section.startswith("pages:")


def page_names(shapes: Shapes) -> list[str]:
    sizes = {name: int(dtype[2:]) * prod(shape) for name, (dtype, *shape) in shapes.items()}
    return [f"{name}:{start}" for name in sizes for start in range(0, sizes[name], PAGE_BYTES)]


def head_update(head: Head | Damage) -> Update:
    name, text = head["space"], orjson.dumps(head)
    fields = {HEAD + name: text, CHECKSUM + name: b"%016x" % hash_field(name, text)}
    return Update(NO_SPACE, DIRECTORY, fields)


class Fetched(NamedTuple):
    """By section. `sections` are the writer's view of `fields`."""

    fields: dict[str, Fields]
    sections: dict[str, Section]


class Stored(NamedTuple):
    """A space as it was at one instant. `sections` are the writer's view of `fields`."""

    head: Head
    fields: dict[str, Fields]
    sections: dict[str, Section]

    def structures(self) -> dict[str, StructureEntry]:
        entries: list[Any] = [
            (*orjson.loads(text), name) for name, text in self.fields[STRUCTURES].items()
        ]
        sizes = self.fields[SIZES]
        return {
            name: StructureEntry(
                order=order,
                description=described,
                maker=tuple(maker),
                sizes=orjson.loads(sizes[name]),
            )
            for order, described, maker, name in sorted(entries, key=lambda entry: entry[0])
        }

    def definitions(self) -> dict[str, dict[str, Any]]:
        return {name: orjson.loads(self.fields[MODELS][name]) for name in self.head["sizes"]}

    def parts(self) -> dict[str, Part]:
        return {key: orjson.loads(text) for key, text in self.fields[PARTS].items()}

    def columns(self) -> dict[str, str]:
        """The kind of each."""
        parts = self.parts().items()
        return {
            key.removeprefix(COLUMN): each["kind"] for key, each in parts if key.startswith(COLUMN)
        }


def stamping(stamp: bytes) -> Update:
    return Update(NO_SPACE, DIRECTORY, {STAMP: stamp})
