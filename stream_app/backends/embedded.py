"""Embedded mode: whoever holds the file's write lock is the owner, for one transaction."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from stream_app.backends.deployment import Deployment
from stream_app.backends.sqlite import Database, SqliteCache, SqliteLog
from stream_app.backends.windows import windows
from stream_app.service.history.outcomes import outcomes_in
from stream_app.service.ports import Event, Message, Record, Stale

if TYPE_CHECKING:
    from stream_app.service.cache.store import Store


class Embedded:
    """The engine is imported by the first write, since most reads do without it."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._database = deployment, Database(deployment.data)
        self.log, self.cache = SqliteLog(self._database), SqliteCache(self._database)
        self._lock = threading.Lock()

    def submit(self, commands: Iterable[Message]) -> Iterator[Event]:
        for window in windows(commands):
            yield from self._commit_all(window)

    def await_cache(self, partition: int, patience: float) -> None:
        with self._owning():
            behind = self._catch_up()
        if not behind:
            time.sleep(patience)

    def close(self) -> None:
        self._database.close()

    @cached_property
    def _store(self) -> "Store":
        from stream_app.service.cache.store import Store

        return Store(self.cache, 0, self._deployment.memory_mb << 20)

    def _commit_all(self, commands: list[Message]) -> Iterator[Event]:
        while commands:
            with self._owning():
                try:
                    outcomes = self._commit(commands)
                except Stale:
                    # The read that found the fault removed the stamp, so this rebuilds first.
                    outcomes = self._commit(commands)
            commands = commands[len(outcomes) :]
            yield from outcomes

    def _commit(self, commands: list[Message]) -> list[Event]:
        from stream_app.service.write.processor import Processor
        from stream_app.service.write.uploads import Uploads

        self._catch_up()
        numbered = enumerate(commands, self.log.end("commands"))
        records = [Record(0, offset, *command) for offset, command in numbered]
        batch = Processor(self.log, self._store, self._deployment.limits).process(
            records, Uploads()
        )
        self._store.save(self._store.offset + len(batch.events))
        self.log.append("commands", records[: batch.consumed])
        self.log.append("events", batch.events)
        return outcomes_in(batch.events)

    def _catch_up(self) -> bool:
        """Return whether there was anything to do."""
        from stream_app.service.history.recovery import catch_up

        store = self._store
        if store.reader.read_stamp() == store.stamp and store.offset == self.log.committed(0):
            return False
        try:
            catch_up(self.log, store, self.log.identity(0))
        except Stale:
            catch_up(self.log, store, self.log.identity(0))
        return True

    @contextmanager
    def _owning(self) -> Iterator[None]:
        with self._lock:
            try:
                with self._database.transaction(writing=True):
                    yield
            except BaseException:
                # The state in memory may hold what was rolled back.
                vars(self).pop("_store", None)
                raise
