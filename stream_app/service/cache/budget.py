"""Which spaces an owner keeps in memory between commands."""

import time
from collections.abc import Iterator

from stream_app.service.cache.tracking import TrackedSpace

_IDLE_SECONDS = 300
# About what one structure's description or one class costs in Python objects.
_ENTRY_BYTES = 500


class Budget:
    def __init__(self, limit: int) -> None:
        self.limit, self.nbytes = limit, 0
        # Each space, when it was last used and its size then, least recent first.
        self._usage: dict[str, tuple[TrackedSpace, float, int]] = {}

    def touch(self, tracked: TrackedSpace) -> None:
        self.drop(tracked.space.name)
        self._enter(tracked, time.monotonic())

    def drop(self, name: str) -> None:
        self.nbytes -= self._usage.pop(name)[2] if name in self._usage else 0

    def evictions(self) -> Iterator[str]:
        """Let go of columns, and then name spaces until the caller has dropped enough."""
        usage = list(self._usage.values()) if self.nbytes > self.limit else []
        # In a stream of records, each would have to fetch them all again.
        for tracked, used, size in usage[:-1] if usage and usage[-1][0].is_edited else usage:
            if self.nbytes > self.limit:
                tracked.release()
                self.nbytes -= size
                self._enter(tracked, used)
        while self._usage:
            name, (_, used, _) = next(iter(self._usage.items()))
            crowded = self.nbytes > self.limit and len(self._usage) > 1
            if not crowded and time.monotonic() - used < _IDLE_SECONDS:
                break
            yield name

    def _enter(self, tracked: TrackedSpace, used: float) -> None:
        space, state, ids = tracked.space, tracked.space.state, tracked.space.state.population.ids
        held = ids.text, ids.bounds, state.population.labels, space.used_ids.room
        folded = (a for each in state.models.values() for a in (each.fold.sets, each.fold.tally))
        entries = len(state.structures) + len(state.population.classes)
        index = tracked.index.arrays.values() if tracked.index else ()
        size = sum(array.nbytes for array in (*held, *folded, *index) if array is not None)
        size += tracked.held_bytes + _ENTRY_BYTES * entries
        self._usage[space.name] = tracked, used, size
        self.nbytes += size
