"""One partition's spaces, as its owner sees them: in memory if used lately, else in the cache."""

from stream_app.contract.commands import Command
from stream_app.core.change import Change
from stream_app.service.cache import layout
from stream_app.service.cache.budget import Budget
from stream_app.service.cache.layout import SECTIONS, Damage
from stream_app.service.cache.reading import CacheReader
from stream_app.service.cache.tracking import TrackedSpace
from stream_app.service.ports import Cache, Stale, Update
from stream_app.service.versioned import VersionedSpace, columns_needed


class Store:
    """After any error, `forget` must be called before the next use."""

    def __init__(self, cache: Cache, partition: int, budget: int) -> None:
        self.cache, self.partition, self.budget = cache, partition, Budget(budget)
        self.reader = CacheReader(cache, partition)
        self.identity: str | None = None
        # The cache holds the effect of the events below this offset.
        self.offset = 0
        self._spaces: dict[str, TrackedSpace] = {}
        self._unsaved: set[str] = set()
        self._staged: list[Update] = []

    @property
    def stamp(self) -> bytes:
        return layout.make_stamp(self.identity, self.offset)

    def adopt(self, identity: str | None, stamp: bytes | None, written: int) -> bool:
        """Start from what the cache holds. If that is of no use, empty it and return False."""
        self.forget()
        offset = layout.stamped_offset(stamp, identity)
        usable = offset is not None and offset <= written
        self.identity, self.offset = identity, (offset or 0) if usable else 0
        if not usable:
            self.cache.write(self.partition, stamp, [layout.stamping(self.stamp)], clear=True)
        self.reader.stamp = self.stamp
        return usable

    def resume(self, identity: str) -> None:
        """Start from what the cache holds, for work that will not be saved."""
        self.identity = identity
        self.offset = layout.stamped_offset(self.reader.read_stamp(), identity) or 0

    def check(self) -> None:
        if self.reader.read_stamp() != self.stamp:
            raise Stale

    def get(self, name: str) -> VersionedSpace | None:
        """It may lack its columns and granules."""
        if name not in self._spaces:
            try:
                stored = self.reader.space(name, SECTIONS)
            finally:
                # An empty or foreign cache is not an unknown or a damaged space.
                if self.reader.stamp != self.stamp:
                    raise Stale
            if stored is None:
                return None
            self._spaces[name] = TrackedSpace.load(stored)
            self.budget.touch(self._spaces[name])
        return self._spaces[name].space

    def stored_bytes(self, space: VersionedSpace) -> int:
        """About what its columns and counts take in memory."""
        return self._spaces[space.name].parts.stored_bytes

    def fetch_for(self, space: VersionedSpace, command: Command) -> None:
        tracked = self._spaces[space.name]
        if tracked.fetch(self.reader, columns_needed(space, command)):
            self.budget.touch(tracked)

    def changed(self, space: VersionedSpace, command: Command, change: Change) -> None:
        if space.name not in self._spaces:
            self._spaces[space.name] = TrackedSpace(space)
        self._spaces[space.name].note(command, change)
        self._unsaved.add(space.name)

    def quarantine(self, damage: Damage) -> None:
        """The caller must not ask for this space again before the next save."""
        self._drop(damage["space"])
        self._staged.append(layout.head_update(damage))

    def stage(self, name: str) -> None:
        """Work out what the next save will write of a changed space."""
        self._unsaved.remove(name)
        self._staged += [each for each in self._spaces[name].updates() if each.put or each.dropped]
        self.budget.touch(self._spaces[name])

    def save(self, offset: int) -> None:
        """Write what changed, which is the effect of the events below this offset."""
        for name in list(self._unsaved):
            self.stage(name)
        updates = [*self._staged, layout.stamping(layout.make_stamp(self.identity, offset))]
        self.cache.write(self.partition, self.stamp, updates)
        self.offset, self._staged = offset, []
        self.reader.stamp = self.stamp
        self.trim()

    def trim(self) -> None:
        """All must have been saved."""
        for name in self.budget.evictions():
            self._drop(name)

    def forget(self) -> None:
        self._spaces, self._unsaved, self._staged = {}, set(), []
        self.budget = Budget(self.budget.limit)

    def _drop(self, name: str) -> None:
        self._spaces.pop(name, None)
        self._unsaved.discard(name)
        self.budget.drop(name)
