"""One partition's spaces, as its owner sees them: in memory if used lately, else in the cache."""

import time

from stream_app.service.cache.held import HeldSpace
from stream_app.service.cache.layout import (
    SECTIONS,
    Damage,
    head_update,
    make_stamp,
    stamped_offset,
)
from stream_app.service.cache.reading import CacheReader
from stream_app.service.ports import DIRECTORY, NO_SPACE, STAMP, Cache, Stale, Update

_IDLE_SECONDS = 300


class Store:
    """After any error, `forget` must be called before the next use."""

    def __init__(self, cache: Cache, partition: int, budget: int) -> None:
        self.cache, self.partition, self.budget = cache, partition, budget
        self.cache_reader = CacheReader(cache, partition)
        self.identity: str | None = None
        # The cache holds the effect of the events below this offset.
        self.offset = 0
        self._held: dict[str, HeldSpace] = {}
        # When each space was last saved and its size then, least recent first.
        self._usage: dict[str, tuple[float, int]] = {}
        self.nbytes = 0
        self._unsaved: dict[str, HeldSpace] = {}
        self._staged: list[Update] = []

    @property
    def stamp(self) -> bytes:
        return make_stamp(self.identity, self.offset)

    def adopt(self, identity: str | None, stamp: bytes | None, written: int) -> bool:
        """Start from what the cache holds. If that is of no use, empty it and return False."""
        self.forget()
        offset = stamped_offset(stamp, identity)
        usable = offset is not None and offset <= written
        self.identity, self.offset = identity, (offset or 0) if usable else 0
        if not usable:
            self.cache.write(self.partition, stamp, [self._stamping(self.stamp)], clear=True)
        self.cache_reader.stamp = self.stamp
        return usable

    def resume(self, identity: str) -> None:
        """Start from what the cache holds, for work that will not be saved."""
        self.identity = identity
        self.offset = stamped_offset(self.cache_reader.read_stamp(), identity) or 0

    def check(self) -> None:
        if self.cache_reader.read_stamp() != self.stamp:
            raise Stale

    def get(self, name: str) -> HeldSpace | None:
        if name not in self._held:
            try:
                stored = self.cache_reader.space(name, SECTIONS)
            finally:
                # An empty or foreign cache is not an unknown or a damaged space.
                if self.cache_reader.stamp != self.stamp:
                    raise Stale
            if stored is None:
                return None
            self._held[name] = HeldSpace.load(stored, self.cache_reader)
            self._touch(self._held[name])
        return self._held[name]

    def changed(self, held: HeldSpace) -> None:
        self._held[held.name] = self._unsaved[held.name] = held

    def quarantine(self, damage: Damage) -> None:
        """The caller must not ask for this space again before the next save."""
        self._drop(damage["space"])
        self._unsaved.pop(damage["space"], None)
        self._staged.append(head_update(damage))

    def stage(self, name: str) -> None:
        """Work out what the next save will write of a changed space."""
        held = self._unsaved.pop(name)
        self._staged += [each for each in held.updates() if each.put or each.dropped]
        self._touch(held)

    def save(self, offset: int) -> None:
        """Write what changed, which is the effect of the events below this offset."""
        for name in list(self._unsaved):
            self.stage(name)
        updates = [*self._staged, self._stamping(make_stamp(self.identity, offset))]
        self.cache.write(self.partition, self.stamp, updates)
        self.offset, self._staged = offset, []
        self.cache_reader.stamp = self.stamp
        self.trim()

    def trim(self) -> None:
        """Let go of granules and then of spaces, least recent first. All must have been saved."""
        for name in list(self._usage) if self.nbytes > self.budget else ():
            if self.nbytes > self.budget:
                self._held[name].release_granules()
                used, before = self._usage[name]
                self._usage[name] = used, self._held[name].nbytes
                self.nbytes += self._usage[name][1] - before
        while self._usage:
            name, (used, _) = next(iter(self._usage.items()))
            crowded = self.nbytes > self.budget and len(self._usage) > 1
            if not crowded and time.monotonic() - used < _IDLE_SECONDS:
                break
            self._drop(name)

    def forget(self) -> None:
        self._held, self._usage, self._unsaved, self._staged, self.nbytes = {}, {}, {}, [], 0

    def _touch(self, held: HeldSpace) -> None:
        self.nbytes += held.nbytes - self._usage.pop(held.name, (0, 0))[1]
        self._usage[held.name] = time.monotonic(), held.nbytes

    def _drop(self, name: str) -> None:
        self._held.pop(name, None)
        self.nbytes -= self._usage.pop(name, (0, 0))[1]

    @staticmethod
    def _stamping(stamp: bytes) -> Update:
        return Update(NO_SPACE, DIRECTORY, {STAMP: stamp})
