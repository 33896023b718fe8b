"""Adds to a partition's index and checkpoints as its history grows. The owner calls it."""

import logging
from collections import defaultdict
from collections.abc import Iterable

from stream_app.errors import DamagedLog, RoughstreamError, quoted
from stream_app.service.cache.layout import SetAside
from stream_app.service.cache.store import Store
from stream_app.service.checkpoints import Checkpoint
from stream_app.service.history.archive import Archive, as_json, hashed, stored
from stream_app.service.history.catalog import (
    Base,
    Catalog,
    IdBlock,
    Link,
    Node,
    Saved,
    earliest,
    joined,
    links_after,
)
from stream_app.service.history.outcomes import records_between
from stream_app.service.ports import CHECKPOINTS, EVENTS, Address, Append, Log, Root, Span, Stale
from stream_app.service.versioned import VersionedSpace

logger = logging.getLogger(__name__)

# The fewest events between two catalogs, and versions between two checkpoints of a space.
_UNDER_LOAD, _AT_REST = 256, 32
# A checkpoint waits for this many times its size in work.
_WORK_FOR_A_BYTE = 2
_STRUCTURE_BYTES = 600


class Archivist:
    """The store must have been saved. Each method gives the root that its caller then commits."""

    def __init__(self, log: Log, store: Store, memory_bytes: int) -> None:
        self._log, self._store, self._memory_bytes = log, store, memory_bytes
        self._archive = Archive(log, store.partition, Root())
        self._newest: dict[str, tuple[Address, Node]] = {}
        # Spaces whose checkpoints wait for the partition to come to rest.
        self._put_off: set[str] = set()

    def is_due(self, root: Root, at_rest: bool, forced: bool = False) -> bool:
        """The catalog lists every space, so with many it waits longer."""
        events, least = self._store.offset - root.indexed, _AT_REST if at_rest else _UNDER_LOAD
        if (at_rest and self._put_off) or (forced and (events > 0 or not root.catalog)):
            return True
        return events >= least and 4 * _UNDER_LOAD * events >= least * len(
            self._open(root).catalog.spaces
        )

    def extended(self, root: Root, append: Append, at_rest: bool, saves: bool = True) -> Root:
        """Without `saves`, only a space that was deleted gets a checkpoint."""
        archive, end = self._open(root), self._store.offset
        runs = self._runs(root.indexed, end)
        if at_rest:
            runs, self._put_off = {name: [] for name in self._put_off} | runs, set()
        offsets: list[int] = []

        def noting(pieces: list[bytes]) -> list[int]:
            offsets.extend(own := append(pieces))
            return own

        least = (_AT_REST if at_rest else _UNDER_LOAD) if saves else None
        made = {name: self._node(name, own, noting, least) for name, own in runs.items()}
        addresses = stored(noting, [as_json(node) for _, node in made.values()])
        catalog, earlier = archive.catalog, []
        spaces = {name: link for name, link in catalog.spaces.items() if archive.is_left(link)}
        for (name, (link, node)), address in zip(made.items(), addresses, strict=True):
            spaces[hashed(name)] = link._replace(address=address)
            self._newest[name] = address, node
        if root.catalog:
            earlier = links_after(_link_to(archive), catalog.earlier)
        catalog = Catalog(catalog.number + 1, earlier, min(offsets, default=None), spaces)
        (address,) = stored(append, [as_json(catalog)])
        self._newest = self._newest if len(self._newest) <= len(spaces) else {}
        self._open(Root(address, end, root.base, root.starts)).catalog = catalog
        return self._archive.root

    def rebased(self, root: Root, address: Address) -> Root:
        """The same root if another compaction has come between, or if this is no base."""
        archive = self._open(root)
        try:
            base = archive.entry(Base, address)
        except (DamagedLog, ValueError):
            return root
        cut = base.starts[EVENTS]
        if base.previous != root.base or not root.catalog or cut > root.indexed:
            return root

        def read(link: Link) -> Catalog:
            return archive.entry(Catalog, link.address)

        first = earliest(_link_to(archive), lambda link: link.end > cut, read)
        start = read(first).start if first else None
        if start is None:
            start = (first.address if first else root.catalog)[1]
        return Root(root.catalog, root.indexed, address, base.starts | {CHECKPOINTS: start})

    def _open(self, root: Root) -> Archive:
        if root != self._archive.root:
            self._archive = Archive(self._log, self._store.partition, root)
        return self._archive

    def _runs(self, start: int, end: int) -> dict[str, list[Span]]:
        """From the log, so that even an event that no worker wrote is found by an audit."""
        spans = defaultdict[bytes | None, list[Span]](list)
        for record in records_between(self._log, self._store.partition, start, end):
            spans[record.key].append((record.offset, record.offset + 1))
        names = {key: key.decode(errors="replace") for key in spans if key}
        return {name: joined(spans[key]) for key, name in names.items() if name.encode() == key}

    def _node(
        self, name: str, runs: list[Span], append: Append, least: int | None
    ) -> tuple[Link, Node]:
        archive, end = self._archive, self._store.offset
        link, node = Link(1, end, 0, None, []), Node(name, [], runs, None, None)
        if previous := archive.newest(name):
            address, before = self._newest.get(name, (None, None))
            if before is None or address != previous.address:
                before = archive.entry(Node, previous.address)
            link = previous._replace(number=previous.number + 1, end=end)
            node = before._replace(earlier=links_after(previous, before.earlier), runs=runs)
        try:
            space = self._store.get(name)
        except (DamagedLog, SetAside):
            space = None
        if space is None:
            return link, node
        last = node.checkpoint
        last = last if last and archive.is_left(last) else archive.base.spaces.get(name)
        if space.is_deleted and not (last and last.version == space.version):
            grave = save(space, end, CHECKPOINTS, append)
            node = node._replace(checkpoint=grave, grave=grave)
        elif least and self._deserves_checkpoint(space, last, least):
            node = node._replace(checkpoint=self._try_to_save(space, last, append) or last)
        return link._replace(version=space.version, time=space.time), node

    def _deserves_checkpoint(self, space: VersionedSpace, last: Saved | None, least: int) -> bool:
        versions = space.version - (last.version if last else 0)
        if versions < _AT_REST:
            return False
        population, held = space.state.population, self._store.stored_bytes(space)
        size = (held + population.ids.text.nbytes) * population.count // population.room
        size += population.count + _STRUCTURE_BYTES * len(space.state.structures)
        work = space.work - (last.work if last else 0)
        if work < _WORK_FOR_A_BYTE * max(size, last.size if last else 0):
            return False
        if 3 * held > self._memory_bytes:
            return False
        if versions < least:
            self._put_off.add(space.name)
        return versions >= least

    def _try_to_save(
        self, space: VersionedSpace, last: Saved | None, append: Append
    ) -> Saved | None:
        """A space can do without, so a fault here must not hold its partition up."""
        try:
            self._store.fetch(space, list(space.state.readings))
            content = Checkpoint.of(space).encoded()
        except (Stale, RoughstreamError):
            raise
        except Exception:
            logger.exception("no checkpoint could be made of %s", quoted(space.name))
            return None
        blocks = last.blocks if last and last.stream == CHECKPOINTS else []
        earlier = filter(self._archive.is_left, blocks), last.used if last else 0
        return save(space, self._store.offset, CHECKPOINTS, append, content, *earlier)


def save(
    space: VersionedSpace,
    end: int,
    stream: str,
    append: Append,
    content: bytes | None = None,
    earlier: Iterable[IdBlock] = (),
    start: int = 0,
) -> Saved:
    """The used ids before row `start` have been saved already.

    The new ones swallow `earlier` blocks of about their size. So the blocks stay few, and an id is
    written only a logarithmic number of times.
    """
    content, used = content or Checkpoint.of(space).encoded(), space.used_ids
    blocks = list(earlier)
    while blocks and blocks[-1].stop - blocks[-1].start <= 2 * (used.count - start):
        start = blocks.pop().start
    new = [used.rows[start:].tobytes()] if used.count > start else []
    address, *others = stored(append, [content, *new])
    blocks += [IdBlock(end, start, used.count, each) for each in others]
    facts = space.version, space.time, space.cause, space.work, space.is_deleted
    return Saved(end, *facts, stream, address, len(content), used.count, blocks)


def _link_to(archive: Archive) -> Link:
    return Link(archive.catalog.number, archive.root.indexed, 0, None, archive.root.catalog or [])
