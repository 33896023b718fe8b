"""One space's way through its partition's log, found without reading its neighbours' events."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

from stream_app.errors import Gone, NotFound, quoted
from stream_app.service.history.archive import Archive
from stream_app.service.history.catalog import Link, Node, Saved, earliest, joined
from stream_app.service.history.outcomes import Entry, Tail, parsed, records_between
from stream_app.service.ports import Event, Log, Record, Span, Truncated, key_of

Found = TypeVar("Found")

_NODES_KEPT = 1024


def along(log: Log, space: str, read: Callable[["Trail"], Found]) -> Found:
    """A compaction may take the ground from under a read, which then starts again."""
    while True:
        trail = Trail(log, space)
        try:
            return read(trail)
        except Truncated:
            if log.root(trail.partition).base == trail.archive.root.base:
                raise


class Trail:
    """Up to the offset `end`. It begins at `floor`, which a compaction or a deletion has left."""

    def __init__(
        self, log: Log, space: str, end: int | None = None, archive: Archive | None = None
    ) -> None:
        self.log, self.space, self._key = log, space, key_of(space)
        self.partition = log.home(self._key)
        # In this order, at most a deletion can lie past the catalog, and no new space after it.
        published = log.committed(self.partition) if end is None else end
        self.archive = archive or Archive(log, self.partition)
        self.end = max(published, self.archive.root.indexed) if end is None else end
        self._nodes: dict[int, Node] = {}
        self._newest = self.archive.newest(space)
        grave = self._node(self._newest).grave if self._newest else None
        self.floor = self.archive.base.spaces.get(space)
        self.start = self.floor.end if self.floor else self.archive.cut
        if grave and grave.end > self.start:
            self.floor, self.start = grave, grave.end

    @property
    def last_deleted(self) -> int:
        """The version of the deletion that the trail ends or begins with, or 0."""
        buried = self.floor.version if self.floor and self.floor.is_deleted else 0
        return self._unindexed[1] or buried

    def require_undeleted(self) -> None:
        """Not for a deletion that the catalog knows, of which nothing is left to read."""
        if self._unindexed[1]:
            raise self.lack_of(1)

    def entries(self, start: int, stop: int | None = None) -> Iterator[Entry]:
        stop = self.end if stop is None else min(stop, self.end)
        return self.tail(start, stop).until(stop)

    def tail(self, start: int, stop: int | None = None) -> Tail:
        """It goes on past `end`."""
        runs = joined(reversed(list(self._runs_backwards(start, stop or self.end))))
        resume = self.end if stop is None else stop
        return Tail(self.log, self.partition, start, self._key, runs=runs, resume=resume)

    def resumed(self, offset: int) -> Tail:
        """For a consumer that has had the events below this offset."""
        if offset <= self.archive.base.last_events.get(self.space, -1):
            oldest = self.versions[0] if self.versions else None
            missed = f"versions of {quoted(self.space)} were compacted before they were read"
            advice = "start again from a snapshot, or after version 0 for the whole sets"
            left = f"the oldest is {oldest}" if oldest else "it has been deleted"
            raise Gone(f"{missed}, and {left}; {advice}", oldest)
        return self.tail(max(offset, self.archive.cut))

    def records_backwards(self, latest: int, oldest: int = 0) -> Iterator[Record]:
        """Those of these versions, and perhaps a few more."""
        first = self.start_of(oldest) if oldest else self.start
        for start, stop in self._runs_backwards(first, self.end_of(latest + 1)):
            records = records_between(self.log, self.partition, start, stop, self._key)
            yield from reversed(list(records))

    def start_of(self, version: int) -> int:
        """An offset that the event of this version does not lie before."""
        before = self._before(self._first(lambda link: link.version >= version))
        return before.end if before else self.start

    def end_of(self, version: int) -> int:
        link = self._first(lambda link: link.version >= version)
        return link.end if link else self.end

    def checkpoint_for(self, version: int) -> Saved | None:
        """The nearest one that is not later. None means that the trail begins with a creation."""
        return self._checkpoint(lambda each: each.version - version)

    def checkpoint_before(self, offset: int) -> Saved | None:
        return self._checkpoint(lambda each: each.end - offset)

    def checkpoints(self) -> list[Saved]:
        """Those after the floor, in order."""
        nodes = self._nodes_backwards(self._newest, self.start)
        found = {each.end: each for node in nodes if (each := node.checkpoint)}
        return [found[end] for end in sorted(found) if self.start < end <= self.end]

    def version_at(self, time: str) -> int | None:
        """The last one made by then. None if the first that is left, or has a time, is later."""
        later = self._first(lambda link: (link.time or "") > time)
        before = self._before(later) or self.floor
        known = before and before.time and before.time <= time
        version = before.version if before and known else None
        for event in self._heads(before.end if before else self.start, later and later.end):
            if event.get("time", "") > time:
                break
            version = event["version"] if "time" in event else None
        return version if version and version > self.last_deleted else None

    @cached_property
    def oldest(self) -> tuple[int, str | None] | None:
        """The first version that can be read, and its time. None if there is no such space."""
        if self._unindexed[1]:
            return None
        if self.floor and not self.floor.is_deleted:
            return self.floor.version, self.floor.time
        first = next(self._heads(self.start, self.end_of(self.last_deleted + 1)), None)
        return (first["version"], first.get("time")) if first else None

    @cached_property
    def versions(self) -> range:
        """All that can be read."""
        if not self.oldest:
            return range(0)
        recent = self._heads(max(self.start, self.archive.root.indexed))
        known = self.oldest[0], self._newest.version if self._newest else 0
        return range(self.oldest[0], max(*known, *(each["version"] for each in recent)) + 1)

    def lack_of(self, version: int) -> NotFound:
        name = quoted(self.space)
        if not self.versions:
            return NotFound(f"there is no space {name}")
        first, last = self.versions[0], self.versions[-1]
        if not 0 < version < first:
            return NotFound(f"{name} has versions {first} to {last}, and no version {version}")
        why = "was of a space that has been deleted" if version <= self.last_deleted else "is gone"
        return Gone(f"version {version} of {name} {why}; the oldest is {first}", first)

    @cached_property
    def _unindexed(self) -> tuple[list[Span], int]:
        """The runs that the catalog lacks, and the version of a deletion in them, or 0."""
        spans, deletion, place = [], 0, (self.partition, self.archive.root.indexed, self.end)
        for record in records_between(self.log, *place, self._key):
            spans.append((record.offset, record.offset + 1))
            if b'"deleted":true' in record.value and (event := parsed(record.value)).get("deleted"):
                deletion = event.get("version", 0)
        return joined(spans), deletion

    def _heads(self, start: int, stop: int | None = None) -> Iterator[Event]:
        heads = (entry.parts[0] for entry in self.entries(start, stop))
        return (e for e in heads if e.get("type") == "changed" and type(e.get("version")) is int)

    def _node(self, link: Link) -> Node:
        if link.number not in self._nodes:
            if len(self._nodes) > _NODES_KEPT:
                self._nodes.clear()
            self._nodes[link.number] = self.archive.entry(Node, link.address)
        return self._nodes[link.number]

    def _first(self, holds: Callable[[Link], bool]) -> Link | None:
        """Of the nodes after the floor."""
        return earliest(
            self._newest, lambda each: each.end > self.start and holds(each), self._node
        )

    def _before(self, link: Link | None) -> Link | None:
        """With None, the newest."""
        before = next(iter(self._node(link).earlier), None) if link else self._newest
        return before if before and before.end > self.start else None

    def _checkpoint(self, excess: Callable[[Link | Saved], int]) -> Saved | None:
        link = self._first(lambda each: excess(each) >= 0)
        for each in (link, self._before(link)):
            saved = self._node(each).checkpoint if each else None
            if saved and saved.end > self.start and excess(saved) <= 0:
                return saved
        return self.floor

    def _nodes_backwards(self, link: Link | None, start: int) -> Iterator[Node]:
        while link and link.end > start:
            yield (node := self._node(link))
            link = next(iter(node.earlier), None)

    def _runs_backwards(self, start: int, stop: int) -> Iterator[Span]:
        def within(runs: list[Span]) -> Iterator[Span]:
            clipped = ((max(low, start), min(high, stop)) for low, high in reversed(runs))
            return ((low, high) for low, high in clipped if low < high)

        if stop > self.archive.root.indexed:
            yield from within(self._unindexed[0])
        last = earliest(self._newest, lambda link: link.end >= max(stop, start + 1), self._node)
        for node in self._nodes_backwards(last or self._newest, start):
            yield from within(node.runs)
