"""One partition's spaces, as its owner sees them: in memory if used lately, else in the cache."""

from uuid import uuid4

from stream_app.contract import BEGINNINGS
from stream_app.contract.commands import Command
from stream_app.core.change import Change
from stream_app.service.applying import columns_needed
from stream_app.service.cache import graves, layout
from stream_app.service.cache.budget import Budget
from stream_app.service.cache.layout import DIRECTORY, NO_SPACE, SECTIONS, Damage
from stream_app.service.cache.reading import CacheReader
from stream_app.service.cache.tracking import TrackedSpace
from stream_app.service.ports import EVERY_SECTION, Cache, Stale, Update
from stream_app.service.versioned import VersionedSpace


class Store:
    """After any error, `forget` must be called before the next use."""

    def __init__(self, cache: Cache, partition: int, budget: int) -> None:
        self.cache, self.partition, self.budget = cache, partition, Budget(budget)
        self.reader = CacheReader(cache, partition)
        self.identity: str | None = None
        # The cache holds the effect of the events below this offset.
        self.offset = 0
        # The stamp that the cache has while it is being filled from checkpoints.
        self._unfinished: bytes | None = None
        self._spaces: dict[str, TrackedSpace] = {}
        self._deleted: dict[str, VersionedSpace] = {}
        self._unsaved: set[str] = set()
        self._staged: list[Update] = []

    @property
    def stamp(self) -> bytes:
        return self._unfinished or layout.make_stamp(self.identity, self.offset)

    def adopt(self, identity: str | None, stamp: bytes | None, offsets: range) -> bool:
        """Start from what the cache holds, if it has come to one of these offsets.

        Otherwise empty it and return False. Nobody reads it then until a save with an offset.
        """
        self.forget()
        offset = layout.stamped_offset(stamp, identity)
        usable = offset is not None and offset in offsets
        self.identity, self.offset = identity, (offset or 0) if usable else 0
        self._unfinished = None if usable else layout.SAVING + uuid4().hex.encode()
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
        """The last space of this name, which may be deleted. It may lack columns and granules."""
        if name not in self._spaces and name not in self._deleted:
            try:
                stored = self.reader.space(name, SECTIONS)
                grave = None if stored else self.reader.grave(name)
            finally:
                # An empty or foreign cache is not an unknown or a damaged space.
                if self.reader.stamp != self.stamp:
                    raise Stale
            if grave:
                self._deleted[name] = graves.space_in(name, grave)
            elif stored:
                self._spaces[name] = TrackedSpace.load(stored)
                self.budget.touch(self._spaces[name])
        return self._spaces[name].space if name in self._spaces else self._deleted.get(name)

    def stored_bytes(self, space: VersionedSpace) -> int:
        """About what its columns and counts take in memory."""
        return 0 if space.is_deleted else self._spaces[space.name].parts.stored_bytes

    def fetch_for(self, space: VersionedSpace, command: Command) -> None:
        self.fetch(space, columns_needed(space, command))

    def fetch(self, space: VersionedSpace, columns: list[str] | None) -> None:
        if (tracked := self._spaces.get(space.name)) and tracked.fetch(self.reader, columns):
            self.budget.touch(tracked)

    def changed(self, space: VersionedSpace, command: Command, change: Change) -> None:
        if command.type in BEGINNINGS:
            self.put(space)
        elif space.is_deleted:
            self.replace(space)
        else:
            self._spaces[space.name].note(command, change)
            self._unsaved.add(space.name)

    def put(self, space: VersionedSpace) -> None:
        """A whole space, of which the cache has at most a grave."""
        if self._deleted.pop(space.name, None):
            self._staged += graves.dropping(space.name)
        if space.is_deleted:
            self._deleted[space.name] = space
            self._staged += graves.burying(space)
        else:
            self._spaces[space.name] = TrackedSpace(space)
            self._unsaved.add(space.name)

    def replace(self, space: VersionedSpace) -> None:
        """Nothing stays of what the cache has of it."""
        name = space.name
        self._drop(name)
        self._staged = [update for update in self._staged if update.space != name]
        head = Update(NO_SPACE, DIRECTORY, {}, [layout.HEAD + name, layout.CHECKSUM + name])
        self._staged += [Update(name, EVERY_SECTION, {}), head]
        self.put(space)

    def quarantine(self, damage: Damage) -> None:
        """The caller must not ask for this space again before the next save."""
        self._drop(damage["space"])
        self._staged.append(layout.head_update(damage))

    def stage(self, name: str) -> None:
        """Work out what the next save will write of a changed space."""
        if name in self._unsaved:
            self._unsaved.remove(name)
            updates = self._spaces[name].updates()
            self._staged += [each for each in updates if each.put or each.dropped]
            self.budget.touch(self._spaces[name])

    def save(self, offset: int | None) -> None:
        """Write what changed, which is the effect of the events below this offset, if of any."""
        for name in list(self._unsaved):
            self.stage(name)
        stamp = self.stamp if offset is None else layout.make_stamp(self.identity, offset)
        self.cache.write(self.partition, self.stamp, [*self._staged, layout.stamping(stamp)])
        if offset is not None:
            self.offset, self._unfinished = offset, None
        self.reader.stamp, self._staged = stamp, []
        self.trim()

    def trim(self) -> None:
        """All must have been saved."""
        for name in self.budget.evictions():
            self._drop(name)
        # A producer may go on sending to a deleted space.
        self._deleted = dict(list(self._deleted.items())[-1:])

    def forget(self) -> None:
        self._deleted = {}
        self._spaces, self._unsaved, self._staged = {}, set(), []
        self.budget = Budget(self.budget.limit)

    def _drop(self, name: str) -> None:
        self._spaces.pop(name, None)
        self._unsaved.discard(name)
        self.budget.drop(name)
