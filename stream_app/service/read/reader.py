"""Reads that see every outcome published before they began, or else say "rebuilding".

NumPy and the engine are imported only by the reads that need them, so that `show` starts quickly.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from stream_app.contract.decisions import Decision
from stream_app.errors import DamagedLog, NotFound, Rebuilding, quoted
from stream_app.service.cache import graves
from stream_app.service.cache.layout import (
    IDS,
    INDEX,
    OBJECTS,
    SECTIONS,
    SETS,
    SUMMARY,
    Fetched,
    SetAside,
    Stored,
)
from stream_app.service.cache.reading import CacheReader
from stream_app.service.ports import Backend, Stale, key_of
from stream_app.service.read.horizon import Horizon
from stream_app.service.read.summary import (
    Listing,
    Provenance,
    Summary,
    listing,
    provenance,
    summarize,
)

if TYPE_CHECKING:
    from stream_app.service.read.snapshot import Snapshot
    from stream_app.service.versioned import VersionedSpace

Found = TypeVar("Found")

_WITH_SETS = *SUMMARY, OBJECTS, SETS
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.003, 0.2


class Reader:
    def __init__(self, backend: Backend, timeout: float) -> None:
        self._backend, self._log, self._timeout = backend, backend.log, timeout

    def spaces(self) -> list[Listing]:
        partitions = range(self._log.partitions)
        heads = [
            head for each in partitions for head in self._current(each, CacheReader.heads)[0] or ()
        ]
        return sorted(map(listing, heads), key=lambda entry: entry["space"])

    def summary(self, space: str) -> Summary:
        return _summary(self._space(space, lambda cache: cache.space(space, SUMMARY))[0])

    def provenance(self, space: str) -> Provenance:
        return provenance(self._space(space, lambda cache: cache.space(space, SUMMARY))[0])

    def last_deleted(self, space: str) -> int:
        """The version that deleted the last space of this name, or 0."""

        def read(cache: CacheReader) -> int:
            if stored := cache.space(space, ()):
                return stored.head["last_deleted"]
            grave = cache.grave(space)
            return graves.space_in(space, grave).version if grave else 0

        return self._current(self._log.home(key_of(space)), read)[0] or 0

    def snapshot(self, space: str) -> "Snapshot":
        return _snapshot(*self._space(space, lambda cache: cache.space(space, _WITH_SETS)))

    def decision(self, space: str, object: str | int, model: str | None) -> Decision:
        from stream_app.core.analysis.explanation import wanted_id
        from stream_app.service.cache.lookup import decision_of

        id = wanted_id(object)
        return self._space(space, lambda cache: decision_of(cache, space, id, model))[0]

    def unchecked(self, space: str) -> "tuple[Snapshot, Stored]":
        """A snapshot whose sets may have been altered, and the whole space as it is stored.

        Every other section of the space is held against its checksum.
        """
        stored, offset = self._space(
            space, lambda cache: cache.space(space, SECTIONS, raw_sets=True, with_parts=True)
        )
        return _snapshot(stored, offset), stored

    def snapshot_at(self, space: str, version: int) -> "Snapshot":
        from stream_app.service.cache.mapping import head_of
        from stream_app.service.read.snapshot import Snapshot

        past = self.whole(space, version)
        structures = {
            n: (each.description, each.sizes) for n, each in past.state.structures.items()
        }
        kinds = {name: column.kind for name, column in past.state.columns.items()}
        models = {name: each.definition.as_json() for name, each in past.state.models.items()}
        summary = summarize(head_of(past, {}, {}), structures, kinds, models)
        return Snapshot(summary, past.state.approximations, 0)

    def whole(
        self, space: str, version: int | None = None, with_granules: bool = True
    ) -> "VersionedSpace":
        """A private copy, without the used ids. An earlier version is replayed from the log."""
        from stream_app.service.cache.tracking import TrackedSpace

        if version is not None:
            from stream_app.service.history.past import space_at
            from stream_app.service.history.trail import along

            return along(self._log, space, lambda trail: space_at(trail, version))
        sections = [each for each in SECTIONS if each not in (IDS, INDEX)]
        stored, _ = self._space(space, lambda cache: cache.space(space, sections, with_parts=True))
        tracked = TrackedSpace.load(stored)
        tracked.take(tracked.parts.entries, Fetched(stored.fields, stored.sections), with_granules)
        return tracked.space

    def rebuild(self, space: str) -> None:
        """Have the partition's owner rebuild it. The next read waits for that."""
        cache_reader = CacheReader(self._backend.cache, self._log.home(key_of(space)))
        while cache_reader.read_stamp() is not None:
            with suppress(Stale):
                cache_reader.invalidate()
                return

    def _space(self, space: str, read: Callable[[CacheReader], Found | None]) -> tuple[Found, int]:
        found, offset = self._current(self._log.home(key_of(space)), read)
        if found is None:
            raise NotFound(f"there is no space {quoted(space)}")
        return found, offset

    def _current(
        self, partition: int, read: Callable[[CacheReader], Found]
    ) -> tuple[Found | None, int]:
        """What was read and the stamp's offset, or None for a partition without events."""
        horizon, deadline = Horizon(self._log, partition), time.monotonic() + self._timeout
        cache_reader, pause, fault = (
            CacheReader(self._backend.cache, partition),
            _SHORTEST_PAUSE,
            None,
        )
        while horizon.end:
            try:
                if horizon.offset_if_reached(cache_reader.read_stamp()) is not None:
                    outcome = _attempt(read, cache_reader)
                    # The stamp that came with the data is the one that counts.
                    if (offset := horizon.offset_if_reached(cache_reader.stamp)) is not None:
                        if isinstance(outcome, DamagedLog | NotFound):
                            raise outcome
                        return outcome, offset
            except Stale:
                pass
            except SetAside as latest:
                # One more rebuild is worth waiting for.
                fault = fault or latest
                late = latest.retry_at - time.time() > deadline - time.monotonic()
                if late or latest.retry_at != fault.retry_at:
                    raise Rebuilding(str(latest)) from None
            if time.monotonic() > deadline:
                raise Rebuilding(
                    f"the cache of partition {partition} is rebuilding, and did not catch up "
                    f"in {self._timeout:g} s. Try again, and check that a worker is running."
                )
            self._backend.await_cache(partition, pause)
            pause = min(1.2 * pause, _LONGEST_PAUSE)
        return None, 0


def _attempt(
    read: Callable[[CacheReader], Found], cache_reader: CacheReader
) -> Found | DamagedLog | NotFound:
    try:
        return read(cache_reader)
    except (DamagedLog, NotFound) as answer:
        return answer


def _snapshot(stored: Stored, offset: int) -> "Snapshot":
    from stream_app.service.cache.arrays import approximations_of, population_of
    from stream_app.service.read.snapshot import Snapshot

    return Snapshot(_summary(stored), approximations_of(stored, population_of(stored)), offset)


def _summary(stored: Stored) -> Summary:
    entries = stored.structures().items()
    structures = {name: (each["description"], each["sizes"]) for name, each in entries}
    return summarize(stored.head, structures, stored.columns(), stored.definitions())
