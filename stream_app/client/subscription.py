"""A space's events as they are published."""

import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Generic, TypeVar

from stream_app.errors import DamagedLog
from stream_app.service.history.outcomes import Tail
from stream_app.service.ports import Event, Log

Item = TypeVar("Item")

_WAIT_SECONDS = 0.5


class Subscription(Generic[Item]):
    """Iterate, with `for` or `async for`, to wait for ever; or `poll`. It holds nothing open.

    After `Unavailable`, using it again goes on where it was. It never goes past `DamagedLog`.
    """

    def __init__(
        self, log: Log, key: bytes, offset: int, select: Callable[[Event], Item | None]
    ) -> None:
        self._log, self._partition, self._select = log, log.home(key), select
        self._tail = Tail(log, self._partition, offset, key)
        self._ready: deque[Item] = deque()
        self._damage: DamagedLog | None = None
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
        while self._ready or self._damage or self._tail.offset < end:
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
                for entry in () if self._damage else self._tail.poll(wait):
                    if (item := self._select(entry.outcome())) is not None:
                        self._ready.append(item)
            except DamagedLog as damage:
                self._damage = damage
            # What came before the damage is sound, so it is handed over first.
            if self._damage and not self._ready:
                raise self._damage
