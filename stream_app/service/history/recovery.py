"""Brings the cache up to the log by applying what was accepted. Nothing is decided or published."""

import logging
import time
from collections.abc import Callable

from stream_app.errors import DamagedLog, RoughstreamError, quoted
from stream_app.service.cache import incidents
from stream_app.service.cache.layout import Damage, SetAside
from stream_app.service.cache.store import Store
from stream_app.service.history import past, replay
from stream_app.service.history.archive import Archive
from stream_app.service.history.commands import CommandFinder
from stream_app.service.history.outcomes import Entry, Tail, require_next
from stream_app.service.history.salvage import salvaged
from stream_app.service.history.trail import Trail
from stream_app.service.ports import Log, Root, Stale

logger = logging.getLogger(__name__)

# Saving now and then bounds the memory, and lets an interrupted catching up go on where it was.
_SAVE_SECONDS = 1.0
# A space that our code fails on is tried again by rebuilding its partition. The pause between
# tries grows with the time that one takes, so that the other spaces keep most of the time.
_RETRY_SECONDS, _RETRY_FACTOR = 0.5, 4
_INTERRUPTED_RETRY_SECONDS = 600


def catch_up(
    log: Log,
    store: Store,
    identity: str,
    root: Root,
    on_saved: Callable[[], object],
    stopped: Callable[[], bool] = bool,
) -> bool:
    """Return whether the cache had to be rebuilt, as it is if it has not reached the catalog."""
    partition, began = store.partition, time.monotonic()
    # The stamp comes first, or one that a successor writes meanwhile would seem ahead of the log.
    stamp = store.reader.read_stamp()
    end = log.written(partition)
    kept, recovery = (
        store.adopt(identity, stamp, range(root.indexed, end + 1)),
        _Recovery(log, store),
    )
    if not kept:
        incidents.log_new(store.cache, partition)
        recovery.restore(Archive(log, partition, root), stopped)
    for entry in () if stopped() else Tail(log, partition, store.offset).until(end):
        if stopped():
            break
        recovery.take(entry)
        end = max(end, entry.next)
        if recovery.save_now_and_then(entry.next):
            on_saved()
    if stopped():
        store.forget()
        return not kept
    retry_at = time.time() + _RETRY_SECONDS + _RETRY_FACTOR * (time.monotonic() - began)
    for damage in recovery.stuck.values():
        store.quarantine({**damage, "retry_at": damage["retry_at"] and retry_at})
    if end > store.offset or recovery.stuck:
        store.save(end)
    return not kept and end > 0


class _Recovery:
    """One space's trouble must not block the others in its partition, so it joins `stuck`."""

    def __init__(self, log: Log, store: Store) -> None:
        self._log, self._store, self._finder = log, store, CommandFinder(log)
        self._saved = time.monotonic()
        self.stuck: dict[str, Damage] = {}

    def restore(self, archive: Archive, stopped: Callable[[], bool]) -> None:
        """Each space from its latest checkpoint, up to the end of the catalog."""
        end = archive.root.indexed
        for name in archive.names:
            try:
                trail = Trail(self._log, name, end, archive)
                start, space = past.restored(trail, trail.checkpoint_before(end), with_ids=True)
                entries = trail.entries(start.end if start else trail.start)
            except Exception as error:
                self._set_aside(name, 0, error)
                continue
            if space:
                self._store.put(space)
            self.save_now_and_then(None)
            for entry in entries:
                self.take(entry)
                self.save_now_and_then(None)
            if stopped():
                return
        self._store.save(end)

    def save_now_and_then(self, offset: int | None) -> bool:
        if time.monotonic() - self._saved < _SAVE_SECONDS:
            return False
        self._store.save(offset)
        self._saved = time.monotonic()
        return True

    def take(self, entry: Entry) -> None:
        name, head, store = (entry.key or b"").decode(errors="replace"), entry.parts[0], self._store
        if not name or head.get("type") in ("duplicate", "rejected"):
            return
        try:
            is_sound, held = name not in self.stuck, None if name in self.stuck else store.get(name)
        except (DamagedLog, SetAside):
            is_sound, held = False, None
        if not is_sound:
            if not head.get("deleted"):
                return
            held = salvaged(self._log, name, entry.offset)
        version = held.version if held else 0
        try:
            event = entry.outcome()
            require_next(event, name, version)
            if event["type"] == "checkpoint":
                if held and past.renumbers(event, held):
                    store.fetch(held, list(held.state.readings))
                    store.replace(past.renumber_as(event, held))
                return
            previous = held.cause if held else -1
            command = replay.cause_of(event, self._finder, store.partition, previous)
            if held:
                store.fetch_for(held, command)
            held, change = past.redo(held, event, command)
            store.changed(held, command, change)
            self.stuck.pop(name, None)
        except Exception as error:
            if is_sound or not isinstance(error, DamagedLog):
                self._set_aside(name, version, error)

    def _set_aside(self, space: str, version: int, error: Exception) -> None:
        name, retry_at = quoted(space), None
        if isinstance(error, DamagedLog):
            message = f"the log of {name} is damaged after version {version}: {error}"
            logger.error(message)
        elif isinstance(error, Stale | RoughstreamError):
            raise error
        else:
            kind = type(error).__name__
            failed = f"Roughstream failed ({kind}) on version {version + 1} of {name}"
            message = f"{failed} in a rebuild. The log is whole, and a later use will try again"
            retry_at = time.time() + _INTERRUPTED_RETRY_SECONDS
            logger.error(message, exc_info=error)
        self.stuck[space] = Damage(space=space, version=version, damaged=message, retry_at=retry_at)
        self._store.quarantine(self.stuck[space])
