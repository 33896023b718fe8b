"""Embedded mode: whoever holds the file's write lock is the owner, for one transaction."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from stream_app.backends.deployment import Deployment
from stream_app.backends.sqlite.cache import SqliteCache
from stream_app.backends.sqlite.database import Database
from stream_app.backends.sqlite.log import SqliteLog
from stream_app.backends.windows import windows
from stream_app.errors import NotFound
from stream_app.service.history.outcomes import outcomes_in
from stream_app.service.ports import (
    BASES,
    CHECKPOINTS,
    COMMANDS,
    EVENTS,
    Address,
    Event,
    Message,
    Record,
    Stale,
)

if TYPE_CHECKING:
    from stream_app.service.cache.store import Store
    from stream_app.service.history.archivist import Archivist


class Embedded:
    """The engine is imported by the first write, since most reads do without it.

    It is its own `Pruner`.
    """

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

    def pruner(self) -> "Embedded":
        return self

    def require_rights(self) -> None:
        """Whoever can open the file has them. In a mistyped folder, it must not seem to succeed."""
        if not self._database.path.exists():
            raise NotFound(f"there is nothing to compact: {self._database.path} does not exist")

    def order(self, partition: int, base: Address | None) -> int:
        with self._owning():
            self._catch_up()
            self._index_or_rebuild(forced=True)
            if base:
                self.log.set_root(self._archivist.rebased(self.log.root(0), base))
            return self.log.end(COMMANDS)

    def unanswered(self, partition: int) -> int:
        return self.log.end(COMMANDS)

    def origins(self, partition: int, start: int) -> Iterator[tuple[int, int]]:
        return iter(())

    def base_end(self, partition: int) -> int:
        return self.log.end(BASES)

    def append_base(self, partition: int, pieces: list[bytes]) -> list[int]:
        return self.log.append_pieces(BASES, pieces)

    def erase(self, starts: Mapping[int, Mapping[str, int]]) -> None:
        self.log.delete_before(starts[0])
        self._database.scrub()

    @cached_property
    def _store(self) -> "Store":
        from stream_app.service.cache.store import Store

        return Store(self.cache, 0, self._deployment.memory_mb << 20)

    @cached_property
    def _archivist(self) -> "Archivist":
        from stream_app.service.history.archivist import Archivist

        return Archivist(self.log, self._store, self._deployment.limits.memory_bytes)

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
        numbered = enumerate(commands, self.log.end(COMMANDS))
        records = [Record(0, offset, *command) for offset, command in numbered]
        batch = Processor(self.log, self._store, self._deployment.limits).process(
            records, Uploads()
        )
        self._store.save(self._store.offset + len(batch.events))
        self.log.append(COMMANDS, records[: batch.consumed])
        self.log.append(EVENTS, batch.events)
        self._index_or_rebuild(batch.ends_in_deletion, batch.consumed == len(records))
        return outcomes_in(batch.events)

    def _index_or_rebuild(self, forced: bool, at_rest: bool = False) -> None:
        try:
            self._index(forced, at_rest)
        except Stale:
            self._catch_up()
            self._index(forced=True)

    def _index(self, forced: bool = False, at_rest: bool = False) -> None:
        root = self.log.root(0)
        if self._archivist.is_due(root, at_rest, forced):
            append = partial(self.log.append_pieces, CHECKPOINTS)
            self.log.set_root(self._archivist.extended(root, append, at_rest))

    def _catch_up(self) -> bool:
        """Return whether there was anything to do."""
        from stream_app.service.history.recovery import catch_up

        store = self._store
        if store.reader.read_stamp() == store.stamp and store.offset == self.log.committed(0):
            return False
        try:
            catch_up(self.log, store, self.log.identity(0), self.log.root(0), self._index)
        except Stale:
            catch_up(self.log, store, self.log.identity(0), self.log.root(0), self._index)
        self._index()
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
                vars(self).pop("_archivist", None)
                raise
