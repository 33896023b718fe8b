"""A space's events as they are published."""

import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Generic, TypeVar

from stream_app.errors import DamagedLog, Gone
from stream_app.service.history.outcomes import Entry, Tail
from stream_app.service.ports import Event, Log, Truncated, key_of

Item = TypeVar("Item")

_WAIT_SECONDS, _FILL_SECONDS = 0.5, 0.2


class Subscription(Generic[Item]):
    """Iterate, with `for` or `async for`, to wait for ever; or `poll`. It holds nothing open.

    After `Unavailable`, using it again goes on where it was. It never goes past `DamagedLog`,
    nor past `Gone`, which says that it fell behind a compaction.
    """

    def __init__(
        self,
        log: Log,
        space: str,
        tail: Tail,
        select: Callable[[Event], Iterable[Item]],
        first: Iterable[Item] = (),
    ) -> None:
        self._log, self._space, self._tail, self._select = log, space, tail, select
        self._partition = log.home(key_of(space))
        self._ready = deque(first)
        self._fetched = deque[Entry]()
        self._damage: DamagedLog | Gone | None = None
        # Opens the same subscription afresh, which is right until it has given anything.
        self.again: Callable[[], Subscription[Item]] | None = None
        # Whether outcomes that changed nothing may have been deleted from its start.
        self.is_abridged = False
        self._has_given = bool(self._ready)
        # A cancelled `async for` leaves its thread running, perhaps into the next use.
        self._filling = threading.Lock()

    def poll(self, wait: float = 0) -> list[Item]:
        """The next few, which may be none. It waits up to `wait` seconds at the log's end."""
        if not self._ready:
            self._fill(wait)
        return [self._ready.popleft() for _ in range(len(self._ready))]

    def drain(self) -> Iterator[Item]:
        """All that were published before this call, and perhaps a few more."""
        end = self._log.committed(self._partition)
        while self._ready or self._fetched or self._damage or self._tail.offset < end:
            if self._ready:
                yield self._ready.popleft()
            else:
                self._fill(_WAIT_SECONDS)

    def __iter__(self) -> Iterator[Item]:
        while True:
            while self._ready:
                yield self._ready.popleft()
            self._fill(_WAIT_SECONDS)

    async def __aiter__(self) -> AsyncIterator[Item]:
        import asyncio

        while True:
            while self._ready:
                yield self._ready.popleft()
            await asyncio.to_thread(self._fill, _WAIT_SECONDS)

    def _fill(self, wait: float) -> None:
        with self._filling:
            try:
                if not self._damage:
                    self._select_some(wait)
            except (DamagedLog, Gone) as damage:
                self._damage = damage
            # What came before the damage is sound, so it is handed over first.
            if self._damage and not self._ready:
                raise self._damage

    def _select_some(self, wait: float) -> None:
        if not self._fetched:
            self._fetched.extend(self._entries(wait))
        # A page of short events can stand for more decisions than fit in memory.
        deadline = time.monotonic() + _FILL_SECONDS
        while self._fetched and not (self._ready and time.monotonic() > deadline):
            self._ready.extend(self._select(self._fetched.popleft().outcome()))
            self._has_given |= bool(self._ready)

    def _entries(self, wait: float) -> Iterator[Entry]:
        try:
            yield from self._tail.poll(wait)
        except Truncated:
            from stream_app.service.history.trail import Trail

            trail = Trail(self._log, self._space)
            if self._tail.offset >= trail.archive.cut:
                raise
            try:
                self._tail = trail.resumed(self._tail.offset)
            except Gone:
                if self._has_given or not self.again:
                    raise
                fresh = self.again()
                self._tail, self._select, self._ready = fresh._tail, fresh._select, fresh._ready
                self._has_given = bool(self._ready)
