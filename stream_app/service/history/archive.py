"""A partition's catalog, base and checkpoints, from their bytes in the log and back."""

from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from stream_app.errors import DamagedLog
from stream_app.service.history.catalog import Base, Catalog, IdBlock, Link, Node, Saved
from stream_app.service.ports import BASES, CHECKPOINTS, EVENTS, Address, Append, Log, Root

Entry = TypeVar("Entry", Base, Catalog, Node)

_PIECE_BYTES = 890_000
_ADAPTERS: dict[type, TypeAdapter[Any]] = {
    each: TypeAdapter(each) for each in (Base, Catalog, Node)
}


def stored(append: Append, contents: list[bytes]) -> list[Address]:
    starts = [range(0, max(len(each), 1), _PIECE_BYTES) for each in contents]
    pairs = list(zip(contents, starts, strict=True))
    pieces = [each[at : at + _PIECE_BYTES] for each, own in pairs for at in own]
    offsets = iter(append(pieces) if pieces else ())
    return [[xxh3_64_intdigest(each), *islice(offsets, len(own))] for each, own in pairs]


def hashed(space: str) -> str:
    return xxh3_128_hexdigest(space.encode())


def as_json(entry: Base | Catalog | Node) -> bytes:
    return orjson.dumps(entry, default=list)


class Archive:
    """As one root has it. The events below `cut` are compacted, with all that describes them."""

    def __init__(self, log: Log, partition: int, root: Root | None = None) -> None:
        self.log, self.partition, self.root = log, partition, root or log.root(partition)
        self.cut = self.root.starts[EVENTS]

    @cached_property
    def catalog(self) -> Catalog:
        address = self.root.catalog
        return self.entry(Catalog, address) if address else Catalog(0, [], None, {})

    @cached_property
    def base(self) -> Base:
        address = self.root.base
        return self.entry(Base, address) if address else Base(None, self.root.starts, {}, {})

    @cached_property
    def names(self) -> list[str]:
        """Of all that have an event in the catalog, whether or not they are spaces."""
        links = filter(self.is_left, self.catalog.spaces.values())
        return sorted(
            {self.entry(Node, each.address).space for each in links} | {*self.base.spaces}
        )

    def newest(self, space: str) -> Link | None:
        link = self.catalog.spaces.get(hashed(space))
        return link if link and self.is_left(link) else None

    def is_left(self, entry: Link | Saved | IdBlock) -> bool:
        return entry.end > self.cut

    def has(self, saved: Saved, block: IdBlock) -> bool:
        return saved.stream == BASES or self.is_left(block)

    def entry(self, kind: type[Entry], address: Address) -> Entry:
        text = self.read(BASES if kind is Base else CHECKPOINTS, address)
        entry: Entry = _ADAPTERS[kind].validate_json(text)
        return entry

    def read(self, stream: str, address: Address) -> bytes:
        checksum, *offsets = address
        content = b"".join(self.log.piece(stream, self.partition, each) for each in offsets)
        if xxh3_64_intdigest(content) != checksum:
            raise DamagedLog(f"the {stream} are not as they were written at offset {offsets[0]}")
        return content

    def used_ids(self, space: str, saved: Saved) -> bytes:
        from stream_app.service.used_ids import ROW_BYTES  # It imports NumPy.

        blocks = [each for each in saved.blocks if self.has(saved, each)]
        pieces = [self.read(saved.stream, each.address) for each in blocks]
        if inherited := blocks[0].start if blocks else saved.used:
            pieces[:0] = [self.used_ids(space, self.base.spaces[space])[: inherited * ROW_BYTES]]
        return b"".join(pieces)
